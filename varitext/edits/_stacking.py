"""One edit on top of another, for `a+b` and for a policy."""

import functools

import numpy as np

from varitext.tables.folding import KeySet
from varitext.text import words as w
from varitext.text.bounds import Bounds
from varitext.text.chance import derive_all
from varitext.text.labels import Labels
from varitext.text.reader import Reader
from varitext.text.texts import Texts

_KEPT = (w.GUARDED, w.GUARDED | w.TIED, w.NAME)


class Stack:
    """What was guarded or a name in an original stays so, even when an edit takes away the context that showed it."""

    def __init__(self, reader: Reader, originals: w.Words) -> None:
        self._reader, self._labels = reader, originals.labels
        marks, flags = word_marks(originals, np.arange(originals.texts.size)), originals.items["flags"]
        self._marks = functools.cache(lambda: KeySet([marks]))  # Only a word edit after noise needs them all.
        self._known = {kind: KeySet([marks[flags & kind == kind]]) for kind in _KEPT}

    def read(self, texts: Texts, rows: np.ndarray, bounds: Bounds | None = None, guard_new: bool = False) -> w.Words:
        """The words of what has become of these rows, ready for the next edit.

        After noise, `bounds` show the tagged phrases as they are now, and `guard_new` holds the words that it wrote.
        """
        labels = self._labels and self._labels.take(rows)
        if labels and labels.phrases and bounds:
            both = zip(labels.index.tolist(), bounds.phrases(texts), strict=True)
            phrases = [dict.fromkeys(now, False) | labels.phrases[at] for at, now in both]
            labels = Labels(np.arange(len(rows), dtype=np.int32), [labels.names[at] for at in labels.index], phrases)
        words = self._reader.read(texts, labels)
        marks, flags = word_marks(words, rows), words.items["flags"]
        for kind, known in self._known.items():
            flags[known.has(marks)] |= kind
        if guard_new:
            flags[~self._marks().has(marks)] |= w.GUARDED
        flags[flags & w.NAME != 0] &= ~w.COMMON
        words.items["synonyms"][flags & (w.GUARDED | w.NAME) != 0] = -1
        return words


def word_marks(words: w.Words, rows: np.ndarray) -> np.ndarray:
    """A hash of each word and its text's entry in `rows`."""
    return words.items["key"] ^ derive_all(rows.astype(np.uint64), 0).repeat(np.diff(words.first))


def with_guards_fixed(words: w.Words) -> w.Words:
    """So that noise too leaves guarded words, names and tagged phrases alone."""
    guarded, edges = (
        words.items[words.items["flags"] & (w.GUARDED | w.NAME) != 0],
        np.zeros(len(words.texts.data), np.int16),
    )
    edges[guarded["start"]] += 1
    edges[guarded["end"]] -= 1
    marks = edges.cumsum(dtype=np.int16) * w.GUARDED | (words.marks if len(words.marks) else 0)
    return words._replace(marks=marks | (marks & w.GUARDED) * np.int16(w.FIXED))
