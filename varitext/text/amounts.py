"""Keeps a number together with its magnitude, unit or currency.

No list holds every unit of every language, so the place decides: they are the words that follow a number in digits.
"""

from typing import Any

import numpy as np

from varitext.text import words as w
from varitext.text.characters import DIGIT, MARK, SPACE, read
from varitext.text.jit import inner
from varitext.text.technical import DOT

_MOST_WORDS = 2  # A magnitude and a unit, as in "72 Mrd. Dollar", or a unit of two words, as in "20 square metres".
_LONGEST_ABBREVIATION = 4
_LONGEST_CURRENCY_CODE = 3
_SIGNS = tuple(map(ord, "$£¥€₹₽₩₺%#"))
_BEFORE_UNIT = tuple(map(ord, "°º-–"))  # As in "20 °C" and "5,- Euro".
_COMMA, _DASH = b",-"
_NONE, _BARE, _SIGNED = range(3)


@inner
def _written(data: np.ndarray, at: int, end: int, characters: np.ndarray) -> int:
    """How a token holds its number: as in 3.5, with a sign or suffix as in $3 and 3k, or not at all as in mp3."""
    digits = signed = False
    while at < end:
        code, width = read(data, at)
        kind = characters[code].kind
        if kind <= MARK:
            return _SIGNED if digits else _NONE
        digits |= kind == DIGIT
        signed |= code in _SIGNS
        at += width
    return _SIGNED if signed else _BARE


@inner
def _is_short(data: np.ndarray, word: Any, most: int) -> bool:
    return word.end - word.start <= most * read(data, word.start)[1]


@inner
def _is_abbreviated(data: np.ndarray, word: Any) -> bool:
    unknown = not word.flags & (w.COMMON | w.TECHNICAL) and _is_short(data, word, _LONGEST_ABBREVIATION)
    return data[word.end] == DOT and (unknown or word.flags & w.ABBREVIATION != 0)


@inner
def _adjoins(data: np.ndarray, word: Any, following: Any, characters: np.ndarray) -> bool:
    """Whether the two are parted only by what may stand inside an amount."""
    if not following.flags & w.OPENS_CLAUSE:
        return True
    at = np.int64(word.end) + (
        _is_abbreviated(data, word) or (data[word.end] == _COMMA and data[word.end + 1] == _DASH)
    )
    while at < following.start:
        code, width = read(data, at)
        touches = at + width == following.start or data[at - 1] == _COMMA
        if characters[code].kind != SPACE and not (touches and code in _BEFORE_UNIT):
            return False
        at += width
    return True


@inner
def _is_currency(data: np.ndarray, word: Any) -> bool:
    """Of the word before a number: USD, R$, Rp or Rs."""
    if word.flags & (w.FUNCTION_WORD | w.UNSPACED):
        return False
    coded = word.flags & (w.UPPER_CASE | w.TECHNICAL) != 0 and _is_short(data, word, _LONGEST_CURRENCY_CODE)
    return coded or (not word.flags & w.COMMON and (word.flags & w.UNIT != 0 or _is_short(data, word, 2)))


@inner
def guard_amounts(
    data: np.ndarray, words: np.ndarray, notable: np.ndarray, first: int, stop: int, characters: np.ndarray
) -> None:
    for index in notable:
        if index == stop:
            break
        number = words[np.uint64(index)]
        if not number.flags & w.NUMBER:
            continue
        # A lone number word mostly counts things, as in "one day" or "the first film", so it holds only listed units.
        written = _NONE
        if number.flags & w.TECHNICAL:
            written = _written(data, np.int64(number.start), number.end, characters)
        room = _MOST_WORDS if written == _BARE else 0
        if index > first and _adjoins(data, words[index - 1], number, characters):
            if written != _NONE and _is_currency(data, words[index - 1]):
                words[index - 1].flags |= w.GUARDED
                number.flags |= w.TIED
            elif not number.flags & w.TECHNICAL and words[index - 1].flags & w.NUMBER:
                room = 1  # It is a magnitude.
        last = index + 1
        while last < stop and _adjoins(data, words[last - 1], words[last], characters):
            flags = words[last].flags
            if flags & w.NUMBER:
                words[last].flags |= w.TIED if last == index + 1 else 0
                break
            if flags & (w.FUNCTION_WORD | w.UNIT) == w.FUNCTION_WORD:
                # It may link the two parts, as in "10 per cent" and "5 millones de pesos".
                beyond = words[last + 1].flags if last + 1 < stop else w.OPENS_CLAUSE
                scaled = last == index + 1 and room == 1 and not beyond & w.FUNCTION_WORD
                if (flags | beyond) & w.OPENS_CLAUSE or not (scaled or (room and beyond & w.UNIT)):
                    break
                words[last + 1].flags |= w.TIED
            elif room:
                room -= 1
            elif not (flags & w.UNIT or (written == _SIGNED and last == index + 1 and not flags & w.COMMON)):
                break
            words[last].flags |= w.GUARDED | w.TIED
            last += 1
