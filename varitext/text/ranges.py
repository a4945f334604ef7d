"""Index arithmetic for pieces that are laid end to end. It needs no compiled code."""

import math
from collections.abc import Iterator, Sequence

import numpy as np


def running_total(sizes: np.ndarray, dtype: type = np.int32) -> np.ndarray:
    """The offsets of pieces of these sizes."""
    offsets: np.ndarray = np.zeros(len(sizes) + 1, dtype)
    np.add.accumulate(sizes, out=offsets[1:])
    return offsets


def ranges(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """So many numbers from each start on, laid end to end."""
    return np.arange(sizes.sum()) + (starts - sizes.cumsum() + sizes).repeat(sizes)


def spans(sizes: Sequence[int] | np.ndarray, limit: float) -> Iterator[slice]:
    """Cuts a sequence into stretches that each end with the item that brings their size to the limit."""
    ends, start = np.cumsum(sizes), 0
    while start < len(ends):
        end = start + 1 + int(ends[start:-1].searchsorted(ends[start] - sizes[start] + math.ceil(limit)))
        yield slice(start, end)
        start = end
