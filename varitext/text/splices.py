"""Replaces stretches of bytes, for the edits that may touch a tagged span, and says where the spans go."""

from typing import NamedTuple

import numpy as np

from varitext.text.bounds import LOST, Bounds
from varitext.text.jit import PADDING, append, compiled, inner
from varitext.text.texts import MOST_BYTES, Texts
from varitext.text.verdicts import NOTHING_TO_EDIT

# data[start:end] becomes pool[new_start:new_end].
SPLICE = np.dtype([(name, np.int32) for name in ("start", "end", "new_start", "new_end")])


class Splices(NamedTuple):
    """Copy i has the splices items[first[i]:first[i + 1]], in order and without overlap."""

    first: np.ndarray
    items: np.ndarray
    pool: np.ndarray

    @staticmethod
    def room(copies: int, most: int, pool: np.ndarray) -> "Splices":
        return Splices(np.zeros(copies + 1, np.int64), np.empty(most + 1, SPLICE), pool)

    def render(self, texts: Texts, rows: np.ndarray) -> tuple[Texts, np.ndarray]:
        """The copies, and their verdicts."""
        *copies, verdicts = _render(*texts, rows, *self)
        return Texts(*copies), verdicts

    def move(self, bounds: Bounds, texts: Texts, rows: np.ndarray) -> Bounds:
        """A span grows and shrinks with the splices inside it, and is lost to one that crosses its edge."""
        items = bounds.items.copy()
        _move(bounds.first, items, texts.offsets, rows, self.first, self.items)
        return Bounds(bounds.first, items)


@inner
def put(items: np.ndarray, count: int, start: int, end: int, new_start: int, new_end: int) -> int:
    """Write a splice after the `count` that there are, and return the new count."""
    item = items[np.uint64(count)]
    item.start, item.end, item.new_start, item.new_end = start, end, new_start, new_end
    return count + 1


@compiled
def _render(
    data: np.ndarray, offsets: np.ndarray, rows: np.ndarray, first: np.ndarray, items: np.ndarray, pool: np.ndarray
) -> tuple:
    size = 0
    for row in rows:
        size += offsets[row + 1] - offsets[row]
    for item in items[: first[-1]]:
        size += item.new_end - item.new_start - (item.end - item.start)
    if size > MOST_BYTES:
        raise OverflowError("a batch of copies is over 2 GiB")
    out, out_offsets = np.empty(size + PADDING, np.uint8), np.empty(len(rows) + 1, np.int32)
    verdicts = np.empty(len(rows), np.int64)
    out_offsets[0] = end = 0
    for copy, row in enumerate(rows):
        copied = offsets[row]
        for index in range(first[copy], first[copy + 1]):
            item = items[np.uint64(index)]
            end = append(out, append(out, end, data, copied, item.start), pool, item.new_start, item.new_end)
            copied = item.end
        out_offsets[copy + 1] = end = append(out, end, data, copied, offsets[row + 1])
        verdicts[copy] = NOTHING_TO_EDIT * (first[copy] == first[copy + 1])
    return out, out_offsets, verdicts


@compiled
def _move(
    first_span: np.ndarray,
    spans: np.ndarray,
    offsets: np.ndarray,
    rows: np.ndarray,
    first: np.ndarray,
    items: np.ndarray,
) -> None:
    grown = np.zeros(first[-1] + 1, np.int64)  # By all splices before this one.
    for index, item in enumerate(items[: first[-1]]):
        grown[index + 1] = grown[index] + item.new_end - item.new_start - (item.end - item.start)
    for copy, row in enumerate(rows):
        low, high = first[copy], first[copy + 1]
        for span in spans[first_span[copy] : first_span[copy + 1]]:
            start, end, sound = offsets[row] + span.start, offsets[row] + span.end, span.start != LOST
            before = after = low + np.searchsorted(items["end"][low:high], start, "right")
            while after < high and items[after].start < end:
                sound &= start <= items[after].start and items[after].end <= end
                after += 1
            span.start += grown[before] - grown[low]
            span.end += grown[after] - grown[low]
            span.start = span.start if sound and span.start < span.end else LOST
