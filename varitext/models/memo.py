"""Remembers what a model made of the texts that it saw lately."""

import threading
from collections import OrderedDict
from collections.abc import Callable

import numpy as np

from varitext.text.texts import Texts, row_digests

Model = Callable[[list[Texts]], np.ndarray]  # From the sides of some rows, an array with a row for each.
_REMEMBERED_BYTES = 128 << 20


class Memo:
    """A model that gives one row for each text, and is not asked again for the texts that it saw lately."""

    def __init__(self, model: Model) -> None:
        self._model, self._lock = model, threading.Lock()
        self._rows: OrderedDict[int, np.ndarray] = OrderedDict()

    def remember(self, sides: list[Texts], rows: np.ndarray) -> None:
        with self._lock:
            self._rows.update(zip(row_digests(sides).tolist(), rows, strict=True))

    def __call__(self, sides: list[Texts]) -> np.ndarray:
        digests = row_digests(sides).tolist()
        with self._lock:
            found = {digest: self._rows[digest] for digest in digests if digest in self._rows}
        if new := {digest: row for row, digest in enumerate(digests) if digest not in found}:
            rows = np.array(list(new.values()))
            found.update(zip(new, map(np.copy, self._model([side.take(rows) for side in sides])), strict=True))
        with self._lock:
            for digest, row in found.items():
                self._rows[digest] = row
                self._rows.move_to_end(digest)
            while len(self._rows) * row.nbytes > _REMEMBERED_BYTES:
                self._rows.popitem(last=False)
        return np.stack([found[digest] for digest in digests])


def embedded(embed: Model, parts: list[Texts]) -> list[np.ndarray]:
    """The vectors of each part, from one call."""
    return np.split(embed([Texts.concatenate(parts)]), np.cumsum([part.size for part in parts[:-1]], dtype=int))


def cosines(embed: Model, texts: Texts, others: Texts) -> np.ndarray:
    """Of each text with the other one in its row."""
    return np.einsum("nd,nd->n", *embedded(embed, [texts, others])).clip(-1, 1)
