"""The process's one copy of each model, which any number of threads may call at once."""

import threading
from collections.abc import Callable, Hashable
from typing import Any

from varitext.models.hub import Found

_loaded: dict[Hashable, Any] = {}
_loading = threading.Lock()


def loaded[T](kind: Callable[..., T], files: Found, *options: Hashable) -> T:
    """`kind(files, *options)`. The same files in another place are the same model."""
    key = (kind, files.revision, options)
    with _loading:
        if key not in _loaded:
            _loaded[key] = kind(files, *options)
        return _loaded[key]
