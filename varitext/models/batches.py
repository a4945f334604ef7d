"""Windows of token ids, in batches without padding."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

Window = tuple[int, ...]


@dataclass(frozen=True)
class Batch:
    """Windows laid end to end. Neighbours of equal length form a run, which can be viewed as one matrix."""

    ids: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, windows: Sequence[Window]) -> "Batch":
        lengths = np.fromiter(map(len, windows), np.int64, len(windows))
        return cls(np.fromiter(itertools.chain.from_iterable(windows), np.int64, lengths.sum()), lengths)

    def runs(self) -> list[tuple[slice, int]]:
        """Each run's tokens, and the length of its windows."""
        runs, start = [], 0
        for length, group in itertools.groupby(self.lengths.tolist()):
            runs.append((slice(start, start := start + length * len(list(group))), length))
        return runs

    def positions(self) -> np.ndarray:
        return np.arange(len(self.ids)) - np.repeat(np.cumsum(self.lengths) - self.lengths, self.lengths)

    def padded(self, padding: int) -> tuple[np.ndarray, np.ndarray]:
        """The ids with a row for each window, and which of them are no padding."""
        real = np.arange(self.lengths.max()) < self.lengths[:, None]
        ids = np.full(real.shape, padding, np.int64)
        ids[real] = self.ids
        return ids, real

    def halves(self) -> tuple["Batch", "Batch"]:
        middle = len(self.lengths) // 2
        cut = self.lengths[:middle].sum()
        return Batch(self.ids[:cut], self.lengths[:middle]), Batch(self.ids[cut:], self.lengths[middle:])


def spans(sizes: Sequence[int], limit: float) -> Iterator[slice]:
    """Cuts a sequence into stretches that each end with the item that brings their size to the limit."""
    start = total = 0
    for end, size in enumerate(sizes, 1):
        total += size
        if total >= limit or end == len(sizes):
            yield slice(start, end)
            start, total = end, 0
