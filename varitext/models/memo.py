"""Remembers what a model made of the texts that it saw lately."""

import threading
from collections.abc import Callable
from itertools import repeat

import numpy as np

from varitext.text.texts import Texts, row_digests

Model = Callable[[list[Texts]], np.ndarray]  # From the sides of some rows, an array with a row for each.
_REMEMBERED_BYTES = 128 << 20


class Memo:
    """A model that gives one row for each text, and is not asked again for the texts that it saw lately."""

    def __init__(self, model: Model) -> None:
        self._model, self._lock = model, threading.Lock()
        # A row is never overwritten, so a caller may read an array that has been replaced since.
        self._places, self._rows, self._used = dict[int, int](), np.zeros(0), 0

    def remember(self, sides: list[Texts], rows: np.ndarray) -> None:
        if len(rows):
            self._keep(row_digests(sides), rows, np.arange(len(rows)))

    def __call__(self, sides: list[Texts]) -> np.ndarray:
        digests = row_digests(sides)
        with self._lock:
            known, places = self._rows, np.fromiter(map(self._places.get, digests.tolist(), repeat(-1)), np.int64)
        if not len(missing := np.flatnonzero(places < 0)):
            return known[places]
        first, inverse = distinct(digests[missing])
        new = missing[first]
        rows = self._model([side.take(new) for side in sides])
        if len(new) < len(digests):
            sources = np.zeros(len(digests), np.int64)
            sources[missing] = inverse
            rows = rows[sources]
            if len(found := np.flatnonzero(places >= 0)):
                rows[found] = known[places[found]]
        self._keep(digests, rows, new)
        return rows

    def _keep(self, digests: np.ndarray, rows: np.ndarray, new: np.ndarray) -> None:
        """When it is full, it begins again with these rows."""
        with self._lock:
            if self._used + len(new) > len(self._rows):
                room = _REMEMBERED_BYTES // rows[0].nbytes  # Pages that are not written cost nothing.
                new = np.unique(digests, return_index=True)[1][:room]
                self._places, self._rows, self._used = {}, np.empty((room, *rows.shape[1:]), rows.dtype), 0
            start, self._used = self._used, self._used + len(new)
            rows.take(new, axis=0, out=self._rows[start : self._used], mode="clip")
            self._places.update(zip(digests[new].tolist(), range(start, self._used), strict=True))


def distinct(digests: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each value first stands, in that order, and which of those each digest is."""
    _, first, inverse = np.unique(digests, return_index=True, return_inverse=True)
    order = first.argsort()
    return first[order], order.argsort()[inverse]


def embedded(embed: Model, parts: list[Texts]) -> list[np.ndarray]:
    """The vectors of each part, from one call."""
    return np.split(embed([Texts.concatenate(parts)]), np.cumsum([part.size for part in parts[:-1]], dtype=int))


def cosines(embed: Model, originals: Texts, parents: np.ndarray, copies: Texts) -> np.ndarray:
    """Of each copy with the original that `parents` names by its row."""
    used, parents = np.unique(parents, return_inverse=True)
    of_originals, of_copies = embedded(embed, [originals.take(used), copies])
    return np.einsum("nd,nd->n", of_originals[parents], of_copies).clip(-1, 1)
