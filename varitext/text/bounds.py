"""Where the tagged spans of a batch of texts lie, and where they come to lie in edited copies."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from varitext.text.ranges import ranges, running_total
from varitext.text.search import Matches, Phrases, cuts_a_word, search
from varitext.text.texts import Texts

LOST = -1  # The start of a span that an edit has torn, or made ambiguous.
# In bytes from the text's start. `kind` hashes the type. Mentions of one `entity` change alike, and those of -1 stay.
BOUND = np.dtype([("start", np.int32), ("end", np.int32), ("kind", np.uint64), ("entity", np.int64)])
_PLACE = (1 << 32) - 1


class Bounds(NamedTuple):
    """Text i has the spans items[first[i]:first[i + 1]], in any order. A copy has its original's, in the same order."""

    first: np.ndarray
    items: np.ndarray

    @staticmethod
    def of(texts: Texts, spans: Sequence[Sequence[tuple[int, int]]]) -> "Bounds":
        """From spans in characters."""
        first = running_total(np.fromiter(map(len, spans), np.int32, len(spans)))
        edges = np.array([span for of_text in spans for span in of_text], np.int64).reshape(-1, 2)
        starts, base = texts.characters(), texts.offsets[:-1].repeat(np.diff(first))[:, None]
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
        starts, base = texts.characters(), texts.offsets[self.owners()][:, None]
        edges = base + np.column_stack([self.items["start"], self.items["end"]])
        spans = (starts.searchsorted(edges) - starts.searchsorted(base)).tolist()
        return [spans[start:end] for start, end in zip(self.first.tolist(), self.first[1:].tolist(), strict=False)]

    def phrases(self, texts: Texts) -> list[tuple[str, ...]]:
        both = zip(texts.to_list(), self.in_characters(texts), strict=True)
        return [tuple(text[start:end] for start, end in spans if 0 <= start < end) for text, spans in both]

    def found_in(self, copies: Texts, texts: Texts, rows: np.ndarray) -> "Bounds":
        """These spans, of the texts at `rows`, after an edit that kept every occurrence of their phrases in order.

        An occurrence inside a word is not counted with the whole words, so a new "some" does not unsettle "me".
        """
        texts, items, owners = texts.take(rows), self.items.copy(), self.owners()
        sizes = (items["end"] - items["start"]) * (items["start"] != LOST)
        starts = texts.offsets[owners].astype(np.int64) + items["start"]
        phrases = Phrases(self.first, texts.data, starts, starts + sizes)
        matches = search(texts, phrases)
        before, after = np.sort(_keys(texts, owners, matches)), np.sort(_keys(copies, owners, search(copies, phrases)))
        wanted = _keys(texts, owners, matches._replace(phrases=matches.same, starts=starts, ends=phrases.ends))
        old, new = (keys.searchsorted([wanted & ~_PLACE, wanted | _PLACE]) for keys in (before, after))
        kept = np.flatnonzero((sizes > 0) & (old[1] - old[0] == new[1] - new[0]))
        found = after[(new[0] + before.searchsorted(wanted) - old[0])[kept]] & _PLACE
        items["start"] = LOST
        items["start"][kept] = found - copies.offsets[owners[kept]]
        items["end"] = items["start"] + sizes
        return Bounds(self.first, items)


def _keys(texts: Texts, owners: np.ndarray, matches: Matches) -> np.ndarray:
    """They sort by the phrase, then by the edges at which it cuts a word, then by its place."""
    left, right = (cuts_a_word(texts, owners[matches.phrases], edge) for edge in (matches.starts, matches.ends))
    return (4 * matches.phrases + 2 * left + right) << 32 | matches.starts & _PLACE
