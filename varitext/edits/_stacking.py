"""One edit on top of another, for `a+b` and for a policy."""

import numpy as np

from varitext.text import words as w
from varitext.text.chance import derive_all
from varitext.text.reader import Reader
from varitext.text.texts import Texts


class Stack:
    """What was guarded or a name in an original stays so, even when an edit takes away the context that showed it."""

    def __init__(self, reader: Reader, originals: w.Words) -> None:
        self._reader, self._labels = reader, originals.labels
        marks, flags = word_marks(originals, np.arange(originals.texts.size)), originals.items["flags"]
        self._known = {kind: marks[flags & kind == kind] for kind in (w.GUARDED, w.GUARDED | w.TIED, w.NAME)}

    def read(self, texts: Texts, rows: np.ndarray) -> w.Words:
        """The words of what has become of these rows, ready for the next edit."""
        words = self._reader.read(texts, self._labels and self._labels.take(rows))
        marks, flags = word_marks(words, rows), words.items["flags"]
        for kind, known in self._known.items():
            flags[np.isin(marks, known)] |= kind
        flags[flags & w.NAME != 0] &= ~w.COMMON
        words.items["synonyms"][flags & (w.GUARDED | w.NAME) != 0] = -1
        return words


def word_marks(words: w.Words, rows: np.ndarray) -> np.ndarray:
    """A hash of each word and its text's entry in `rows`."""
    return words.items["key"] ^ derive_all(rows.astype(np.uint64), 0).repeat(np.diff(words.first))
