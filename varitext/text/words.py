"""The words of a batch of texts, and what an edit may do with each."""

from typing import NamedTuple

import numpy as np

from varitext.text.labels import Labels
from varitext.text.texts import Texts

# What edits must respect.
GUARDED = 1 << 0  # Stays as and where it is.
PINNED = 1 << 1  # May be replaced, but neither dropped nor moved.
TIED = 1 << 2  # Nothing may come between it and the word before.
NAME = 1 << 3  # Is not replaced.

# How the word is written, and where it stands.
CAPITALISED = 1 << 4
UPPER_CASE = 1 << 5
MIXED_CASE = 1 << 6
TECHNICAL = 1 << 7  # A number, address, placeholder or the like.
UNSPACED = 1 << 8  # In a script that has no spaces.
JOINED = 1 << 9  # Holds an apostrophe or a hyphen.
OPENS_SENTENCE = 1 << 10
OPENS_CLAUSE = 1 << 11  # More than spaces part it from the word before.

# What the vocabulary knows of it.
NEGATION = 1 << 12
TELLING = 1 << 13  # A question, contrast or number word.
CLITIC = 1 << 14  # The second half of a contraction that a tokeniser split.
FUNCTION_WORD = 1 << 15
COMMON = 1 << 16  # Loses its capital when it no longer opens the sentence.
ALSO_NAME = 1 << 17
ARTICLE = 1 << 18  # The English a or an.
ABBREVIATION = 1 << 19
DETERMINER = 1 << 20
SUBJECT = 1 << 21
HAS_SYNONYMS = 1 << 22  # And the two bits above it: one for each of the lexicon's contexts.
NUMBER = 1 << 25  # In digits or in words.
ADVERB = 1 << 26
AUXILIARY = 1 << 27  # With a negation after it, a verb follows.
IN_PHRASE = 1 << 28  # More of a negating phrase follows. In the vocabulary: more may follow.
UNIT = 1 << 29

# The case of its sentence, which a new word takes.
IN_CAPITALS = 1 << 30
IN_TITLE = -1 << 31  # The last bit of the 32.

SHORTEST_SHOUT = 4  # A shorter word in capitals is taken for an acronym.

FIXED = PINNED  # In a `Words`' marks: not even noise may change this byte.
BEGINS = OPENS_SENTENCE  # In marks: a tagged or protected phrase begins with this byte.
NO_MARKS = np.zeros(0, np.int16)

# `key` hashes the lower-cased word. `synonyms` is where its choices begin in the vocabulary, or -1.
WORD = np.dtype(
    [("key", np.uint64), ("start", np.int32), ("end", np.int32), ("flags", np.int32), ("synonyms", np.int32)]
)


class Words(NamedTuple):
    """Text i has the words items[first[i]:first[i + 1]]. Spaces, punctuation and markup lie between them."""

    texts: Texts
    first: np.ndarray
    items: np.ndarray
    labels: Labels | None = None  # Of the texts' rows.
    marks: np.ndarray = NO_MARKS  # For each byte, whether --protect or an annotation makes it GUARDED, and FIXED.

    def spelling(self, index: int) -> str:
        word = self.items[index]
        return self.texts.data[word["start"] : word["end"]].tobytes().decode()
