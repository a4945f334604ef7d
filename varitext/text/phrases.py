"""Finds the negations that are written as several words, such as "far from"."""

import numpy as np

from varitext.text import words as w
from varitext.text.jit import inner
from varitext.text.vocabulary import extend_key, extend_key_by, find


@inner
def flag_phrases(
    data: np.ndarray, words: np.ndarray, notable: np.ndarray, stop: int, characters: np.ndarray, table: np.ndarray
) -> None:
    """Make each word of a phrase a negation, and leave IN_PHRASE on all but its last. The longest phrase counts."""
    inside = 0
    for index in notable:
        if index == stop:
            break
        word = words[np.uint64(index)]
        if not word.flags & w.IN_PHRASE:
            continue
        key, last, matched = word.key, index + 1, index
        while last < stop and not words[last].flags & w.OPENS_CLAUSE:
            key = extend_key_by(extend_key(key, 32), data, np.int64(words[last].start), words[last].end, characters)
            listed = table[find(table, key)].flags
            matched = last if listed & w.NEGATION else matched
            if not listed & w.IN_PHRASE:
                break
            last += 1
        for member in range(index, matched):
            words[member].flags |= w.NEGATION | w.IN_PHRASE
            words[member + 1].flags |= w.NEGATION
        inside = max(inside, matched)
        if index >= inside:
            word.flags &= ~w.IN_PHRASE
