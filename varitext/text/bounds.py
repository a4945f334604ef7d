"""Where the tagged spans of a batch of texts lie, and where they come to lie in edited copies."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from varitext.text.jit import compiled, inner
from varitext.text.ranges import ranges, running_total
from varitext.text.texts import Texts

LOST = -1  # The start of a span that an edit has torn, or made ambiguous.
# In bytes from the text's start. `kind` hashes the type. Mentions of one `entity` change alike, and those of -1 stay.
BOUND = np.dtype([("start", np.int32), ("end", np.int32), ("kind", np.uint64), ("entity", np.int64)])


class Bounds(NamedTuple):
    """Text i has the spans items[first[i]:first[i + 1]], in any order. A copy has its original's, in the same order."""

    first: np.ndarray
    items: np.ndarray

    @staticmethod
    def of(texts: Texts, spans: Sequence[Sequence[tuple[int, int]]]) -> "Bounds":
        """From spans in characters."""
        first = running_total(np.fromiter(map(len, spans), np.int32, len(spans)))
        edges = np.array([span for of_text in spans for span in of_text], np.int64).reshape(-1, 2)
        starts, base = _characters(texts), texts.offsets[:-1].repeat(np.diff(first))[:, None]
        items = np.zeros(len(edges), BOUND)
        items["start"], items["end"] = (starts[starts.searchsorted(base) + edges] - base).T
        items["entity"] = -1
        return Bounds(first, items)

    @staticmethod
    def concatenate(parts: Sequence["Bounds"]) -> "Bounds":
        sizes = np.concatenate([np.diff(part.first) for part in parts])
        return Bounds(running_total(sizes), np.concatenate([part.items for part in parts]))

    def take(self, rows: np.ndarray) -> "Bounds":
        return self.stretches(self.first[rows], np.diff(self.first)[rows])

    def stretches(self, starts: np.ndarray, sizes: np.ndarray) -> "Bounds":
        """For each new text, so many spans from its start on."""
        return Bounds(running_total(sizes), self.items[ranges(starts, sizes)])

    def owners(self) -> np.ndarray:
        return np.arange(len(self.first) - 1).repeat(np.diff(self.first))

    def sound(self) -> np.ndarray:
        """The texts that have lost no span."""
        return np.bincount(self.owners()[self.items["start"] == LOST], minlength=len(self.first) - 1) == 0

    def in_characters(self, texts: Texts) -> list[list[list[int]]]:
        starts, base = _characters(texts), texts.offsets[self.owners()][:, None]
        edges = base + np.column_stack([self.items["start"], self.items["end"]])
        spans = (starts.searchsorted(edges) - starts.searchsorted(base)).tolist()
        return [spans[start:end] for start, end in zip(self.first.tolist(), self.first[1:].tolist(), strict=False)]

    def phrases(self, texts: Texts) -> list[tuple[str, ...]]:
        both = zip(texts.to_list(), self.in_characters(texts), strict=True)
        return [tuple(text[start:end] for start, end in spans if 0 <= start < end) for text, spans in both]

    def found_in(self, copies: Texts, texts: Texts, rows: np.ndarray) -> "Bounds":
        """These spans, of the texts at `rows`, after an edit that kept every occurrence of their phrases in order."""
        items = self.items.copy()
        _find(self.first, items, *texts, rows, *copies)
        return Bounds(self.first, items)


def _characters(texts: Texts) -> np.ndarray:
    """The byte at which each character begins, and the last one ends."""
    return np.flatnonzero(np.append(texts.data[: texts.offsets[-1]] & 0xC0 != 0x80, True))


@inner
def _fill(index: tuple) -> None:
    """The text's byte b stands at places[first[b]:first[b + 1]], so that a search need not read all of a long one."""
    data, start, end, first, places = index
    for byte in range(len(first)):
        first[byte] = 0
    for at in range(start, end):
        first[data[at] + 2] += 1
    for byte in range(1, len(first)):
        first[byte] += first[byte - 1]
    for at in range(start, end):
        places[first[data[at] + 1]] = at
        first[data[at] + 1] += 1


@inner
def _occurrences(index: tuple, source: np.ndarray, at: int, size: int, nth: int) -> tuple:
    """How often source[at : at + size] stands in the text, how often before `at`, and where for the nth time."""
    data, start, end, first, places = index
    rarest, fewest, count, before, found = 0, end - start + 1, 0, 0, LOST
    for step in range(size):
        if first[source[at + step] + 1] - first[source[at + step]] < fewest:
            rarest, fewest = step, first[source[at + step] + 1] - first[source[at + step]]
    for number in range(first[source[at + rarest]], first[source[at + rarest] + 1]):
        place, same = places[number] - rarest, 0
        while start <= place <= end - size and same < size and data[place + same] == source[at + same]:
            same += 1
        if same == size:
            found = place - start if count == nth else found
            count, before = count + 1, before + (place < at)
    return count, before, found


@compiled
def _find(
    first: np.ndarray,
    items: np.ndarray,
    data: np.ndarray,
    offsets: np.ndarray,
    rows: np.ndarray,
    new: np.ndarray,
    new_offsets: np.ndarray,
) -> None:
    tables = np.empty(258, np.int32), np.empty(len(data), np.int32)
    new_tables = np.empty(258, np.int32), np.empty(len(new), np.int32)
    for copy, row in enumerate(rows):
        text = (data, offsets[row], offsets[row + 1], *tables)
        edited = (new, new_offsets[copy], new_offsets[copy + 1], *new_tables)
        _fill(text)
        _fill(edited)
        for span in items[first[copy] : first[copy + 1]]:
            if span.start != LOST:
                at, size = offsets[row] + span.start, span.end - span.start
                wanted, before, _ = _occurrences(text, data, at, size, 0)
                count, _, start = _occurrences(edited, data, at, size, before)
                span.start, span.end = start if count == wanted else LOST, start + size
