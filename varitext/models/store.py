"""A model's results by the content of its input, in files that later runs and other workers read."""

import contextlib
import hashlib
import re
import threading

import numpy as np

from varitext import storage
from varitext.models.memo import Model, distinct
from varitext.output.folder import Folder
from varitext.text.texts import Texts, row_digests

_BLOCK = re.compile(r".*-(\d+)x(\d+)")
_ROWS_A_BLOCK = 2048  # What a stop can lose.


def block_size(path: str) -> int:
    """A block holds its rows' 64-bit keys and then their float32 results. Its name ends in their shape."""
    rows, width = map(int, shape.groups()) if (shape := _BLOCK.fullmatch(path)) else (0, 0)
    return rows * (8 + 4 * width)


class Store:
    """`name` stands for the model and its precision. It holds digests of texts, never the texts."""

    def __init__(self, folder: Folder, place: str, name: str, model: Model) -> None:
        self._folder, self._prefix, self._model, self._lock = folder, f"{place}/{name}-", model, threading.Lock()
        self.used: set[str] = set()  # The blocks that were read or written.
        entries = folder.entries(place).items()
        self._blocks = [
            path for path, entry in entries if path.startswith(self._prefix) and entry.size == block_size(path)
        ]
        keys = folder.each(lambda path: np.frombuffer(self._read(path, 0, 8 * _shape(path)[0]), "<u8"), self._blocks)
        places = [(block << 32) + np.arange(len(some)) for block, some in enumerate(keys)]
        every = np.concatenate([np.zeros(0, np.uint64), *keys])
        self._keys, first = np.unique(every, return_index=True)
        self._places = np.concatenate([np.zeros(0, np.int64), *places])[first]

    def __call__(self, sides: list[Texts], keep: bool = True) -> np.ndarray:
        first, inverse = distinct(digests := row_digests(sides))
        keys = digests[first]  # In the input's order, so that a block holds rows that are asked for together again.
        with self._lock:
            known, places = self._keys, self._places
        at = known.searchsorted(keys).clip(max=len(known) - 1)
        found = np.flatnonzero(known[at] == keys) if len(known) else at[:0]
        parts = self._stored(found, places[at[found]])
        missing = np.setdiff1d(np.arange(len(keys)), np.concatenate([found[:0], *(rows for rows, _ in parts)]))
        for start in range(0, len(missing), step := _ROWS_A_BLOCK if keep else len(keys)):
            rows = missing[start : start + step]
            parts.append((rows, self._model([side.take(first[rows]) for side in sides])))
            if keep:
                self._write(keys[rows], parts[-1][1])
        order, results = map(np.concatenate, zip(*parts, strict=True))
        return results[order.argsort()[inverse]]

    def _stored(self, wanted: np.ndarray, places: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        parts = []
        for block in np.unique(places >> 32).tolist():
            path, here = self._blocks[block], places >> 32 == block
            (count, width), rows = _shape(path), places[here] & 0xFFFFFFFF
            with contextlib.suppress(FileNotFoundError):  # The cache may be deleted at any time.
                data = self._read(path, 8 * count + 4 * width * rows.min(), 4 * width * (np.ptp(rows) + 1))
                parts.append((wanted[here], np.frombuffer(data, "<f4").reshape(-1, width)[rows - rows.min()]))
                self.used.add(path)
        return parts

    def _write(self, keys: np.ndarray, results: np.ndarray) -> None:
        written = keys.astype("<u8").tobytes()
        path = "{}{}-{}x{}".format(self._prefix, hashlib.sha256(written).hexdigest()[:20], *results.shape)
        self._folder.write(path, written + results.astype("<f4").tobytes())
        with self._lock:
            order = keys.argsort()
            at = self._keys.searchsorted(keys[order])
            self._keys = np.insert(self._keys, at, keys[order])
            self._places = np.insert(self._places, at, (len(self._blocks) << 32) + order)
            self._blocks.append(path)
            self.used.add(path)

    def _read(self, path: str, start: int, size: int) -> bytes:
        return storage.read(self._folder.url_of(path), int(start), int(start + size))


def _shape(path: str) -> tuple[int, int]:
    rows, _, width = path.rpartition("-")[2].partition("x")
    return int(rows), int(width)
