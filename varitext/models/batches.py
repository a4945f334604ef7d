"""Windows of token ids, in batches without padding."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from varitext.text.ranges import ranges, running_total

Window = tuple[int, ...]


@dataclass(frozen=True)
class Batch:
    """Windows laid end to end. Neighbours of equal length form a run, which can be viewed as one matrix."""

    ids: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, windows: Sequence[Sequence[int]]) -> "Batch":
        lengths = np.fromiter(map(len, windows), np.int64, len(windows))
        return cls(np.fromiter(itertools.chain.from_iterable(windows), np.int64, lengths.sum()), lengths)

    @functools.cached_property
    def runs(self) -> list[tuple[slice, int]]:
        """Each run's tokens, and the length of its windows."""
        firsts = np.flatnonzero(np.diff(self.lengths, prepend=-1))
        edges = [*self.offsets[firsts].tolist(), len(self.ids)]
        return list(zip(map(slice, edges, edges[1:]), self.lengths[firsts].tolist(), strict=True))

    @functools.cached_property
    def offsets(self) -> np.ndarray:
        """Where each window begins, and where the last ends."""
        return running_total(self.lengths, np.int64)

    def positions(self) -> np.ndarray:
        return ranges(np.zeros_like(self.lengths), self.lengths)

    def take(self, rows: np.ndarray) -> "Batch":
        return Batch(self.ids[ranges(self.offsets[rows], self.lengths[rows])], self.lengths[rows])

    def distinct(self) -> tuple["Batch", np.ndarray]:
        """The different windows, longest first, and where among them each of these is."""
        buffers = [None, pa.py_buffer(self.offsets * self.ids.itemsize), pa.py_buffer(self.ids)]
        encoded = pa.Array.from_buffers(pa.large_binary(), len(self.lengths), buffers).dictionary_encode()
        numbers: np.ndarray = np.from_dlpack(encoded.indices)
        examples = np.empty(len(encoded.dictionary), np.int64)
        examples[numbers] = np.arange(len(numbers))
        order = np.argsort(-self.lengths[examples], kind="stable")
        return self.take(examples[order]), order.argsort()[numbers]

    def split(self, cuts: Sequence[int]) -> list["Batch"]:
        """Before each of these windows."""
        return list(map(Batch, np.split(self.ids, self.offsets[list(cuts)]), np.split(self.lengths, cuts)))

    def padded(self, padding: int) -> tuple[np.ndarray, np.ndarray]:
        """The ids with a row for each window, and which of them are no padding."""
        real = np.arange(self.lengths.max()) < self.lengths[:, None]
        ids = np.full(real.shape, padding, np.int64)
        ids[real] = self.ids
        return ids, real

    def halves(self) -> tuple["Batch", "Batch"]:
        left, right = self.split([len(self.lengths) // 2])
        return left, right
