"""Sentence embeddings and cosine scores. Importing this package does not import torch."""

import threading
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from varitext.encoder.model import Encoder

_loaded: dict[tuple[str, str, str], "Encoder"] = {}
_loading = threading.Lock()


def load_encoder(name_or_dir: str, device: str = "auto", precision: str = "auto") -> "Encoder":
    """The process's one copy of an encoder, which any number of threads may call at once."""
    from varitext.encoder.files import resolve_encoder

    with _loading:
        files = resolve_encoder(name_or_dir)
        key = (files.revision, device, precision)
        if key not in _loaded:
            from varitext.encoder.model import Encoder

            _loaded[key] = Encoder(files.folder, device, precision)
        return _loaded[key]
