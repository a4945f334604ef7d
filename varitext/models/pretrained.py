"""Loads what transformers has saved: from a folder alone, without foreign code or pickles, and without chatter."""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.utils import logging

_SAFELY = {"local_files_only": True, "trust_remote_code": False}


def load_config(folder: Path) -> Any:
    with _quietly():
        return transformers.AutoConfig.from_pretrained(folder, **_SAFELY)


def load_tokenizer(folder: Path) -> Any:
    with _quietly(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*sacremoses")  # Marian's tokenizer asks for it and never calls it.
        return transformers.AutoTokenizer.from_pretrained(folder, **_SAFELY)


def load_network(kind: str, folder: Path, dtype: torch.dtype | str = torch.float32, unused: str | None = None) -> Any:
    """`kind` names a transformers class. Only weights with `unused` in their name may be absent."""
    with _quietly():  # Kernels are code from the hub, and chosen for the device that the model is loaded on.
        network, report = getattr(transformers, kind).from_pretrained(
            folder, use_safetensors=True, use_kernels=False, dtype=dtype, output_loading_info=True, **_SAFELY
        )
    if missing := [key for key in report["missing_keys"] if not (unused and unused in key)]:
        raise ValueError(f"its weights lack {min(missing)}")  # transformers has filled them with random numbers.
    return network.eval()


def cache_argument(network: Any) -> str:
    """transformers has renamed it."""
    return "cache" if "cache" in inspect.signature(network.forward).parameters else "past_key_values"


@contextmanager
def _quietly() -> Iterator[None]:
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
