"""Text augmentation as a data pipeline. This package is the library, and never imports Beam."""

import importlib
from typing import Any

__version__ = "0.3.0"
ALGORITHM_VERSION = 5  # Raise it with any change that gives other rows for the same command.

_HOMES = {
    "Augmenter": "kernel.augmenter",
    "Edit": "edits",
    "Settings": "config.settings",
    "TextEdit": "edits._texts",
    "UserError": "errors",
    "WordEdit": "edits._words",
    "load": "dataset",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `varitext --help` waits for neither Arrow nor numba.
    if name not in _HOMES:
        raise AttributeError(f"module 'varitext' has no attribute {name!r}")
    return getattr(importlib.import_module(f"varitext.{_HOMES[name]}"), name)
