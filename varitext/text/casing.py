"""Tells a sentence in capitals or in Title Case from ordinary ones."""

import numpy as np

from varitext.text import words as w
from varitext.text.jit import inner

_FEWEST_TITLE_WORDS = 3
_CAPITALS_PER_EXCEPTION = 3


@inner
def flag_case(words: np.ndarray, first: int, stop: int, capitalises_nouns: bool) -> None:
    """Set IN_CAPITALS or IN_TITLE on the sentence, and let its first word keep a capital that the others have too."""
    upper = capitalised = letters = minor = lower = 0
    for index in range(first, stop):
        word = words[index]
        if word.flags & w.UPPER_CASE:
            upper += 1
        elif word.flags & w.CAPITALISED:
            capitalised += 1
            letters += word.end - word.start <= 2  # A lone capital, which is two bytes in Greek or Cyrillic.
        elif not word.flags & (w.TECHNICAL | w.MIXED_CASE | w.UNSPACED):
            minor += word.flags & w.FUNCTION_WORD != 0
            lower += 1
    if upper > _CAPITALS_PER_EXCEPTION * (lower + capitalised - letters):
        case = w.IN_CAPITALS
    elif capitalised >= _FEWEST_TITLE_WORDS and lower == minor and not capitalises_nouns:
        case = w.IN_TITLE
    else:
        return
    for index in range(first, stop):
        words[index].flags |= case
    if case == w.IN_CAPITALS or not (minor and words[first].flags & w.FUNCTION_WORD):
        words[first].flags &= ~w.COMMON
