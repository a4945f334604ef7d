"""The sentences of a text, for an edit that rewrites them one by one."""

import re
from typing import NamedTuple

import numpy as np

from varitext.text import words as w

MOST_WORDS = 60  # Translation models skip parts of longer sentences.
_OPENING = re.compile(rb"(?:[\"(\[]|\xe2\x80[\x9c\x9e]|\xc2[\xab\xbf\xa1])*\Z")  # And “ „ « ¿ ¡
_CLOSING = re.compile(r"(?: ?[.!?…。！？؟।\")\]”»])*")


class Sentence(NamedTuple):
    """The words items[first:last], at data[start:end]. `source` has its quotes and its stop as well."""

    first: int
    last: int
    start: int
    end: int
    source: str


def sentences(words: w.Words, row: int) -> list[Sentence]:
    """Those of a text that have a word to change. A long one is cut at a clause's start, where it has one."""
    items, (data, offsets) = words.items, words.texts
    first, stop = words.first[row : row + 2].tolist()
    found = []
    while first < stop:
        ahead = items["flags"][first + 1 : min(stop, first + MOST_WORDS + 1)]
        if len(cuts := np.flatnonzero(ahead & w.OPENS_SENTENCE)):
            last = first + 1 + int(cuts[0])
        elif stop - first <= MOST_WORDS:
            last = stop
        else:
            fitness = 2 * (ahead & w.TIED == 0) + (ahead & w.OPENS_CLAUSE != 0)
            last = first + MOST_WORDS - int(fitness[::-1].argmax())
        if (items["flags"][first:last] & (w.GUARDED | w.NAME) == 0).any():
            start, end = int(items["start"][first]), int(items["end"][last - 1])
            before = data[max(offsets[row], start - 8) : start].tobytes()
            after = data[end : min(offsets[row + 1], end + 12)].tobytes().decode(errors="ignore")
            opening, closing = _OPENING.search(before), _CLOSING.match(after)
            assert opening and closing
            source = (opening[0] + data[start:end].tobytes()).decode() + closing[0]
            found.append(Sentence(first, last, start, end, source))
        first = last
    return found
