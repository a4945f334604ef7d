"""Guards the quoted passages that a text is about: a sentence to translate, a title, a word."""

import numpy as np

from varitext.text import words as w
from varitext.text.characters import DIGIT, MARK, SPACE, STOP, read
from varitext.text.jit import inner
from varitext.text.technical import BACKTICK, COLON, LESS, tag_end
from varitext.text.vocabulary import EMPTY_KEY, extend_key_by, find

# Marks pair up within their family. Languages differ on which one opens, so the spaces around a mark tell that.
_DOUBLE, _SINGLE, _ANGLED = _FAMILIES = 1, 2, 4
_DOUBLES, _SINGLES, _ANGLES = (tuple(map(ord, marks)) for marks in ('"“”„＂', "'‘’‚", "«»‹›「」『』《》"))
_APOSTROPHE, _COMMA, _S = b"',s"
_FEWEST_TURNS = 3  # Two quoted sentences may be a pair to compare.
_FEWEST_SPOKEN_WORDS = 4  # A comma after fewer may be that of a list of titles.


@inner
def quote_at(data: np.ndarray, at: int, end: int) -> tuple[int, int]:
    """The family of the quotation mark here, or 0, and its width. The Penn Treebank writes `` so '' and ` so '."""
    code, width = read(data, at)
    if code in (BACKTICK, _APOSTROPHE) and at + 1 < end and data[at + 1] == code:
        return _DOUBLE, 2
    single = code in _SINGLES or (code == BACKTICK and data[at + 1] == 32)
    return _DOUBLE if code in _DOUBLES else _SINGLE if single else _ANGLED if code in _ANGLES else 0, width


@inner
def _next_mark(data: np.ndarray, at: int, end: int, family: int, characters: np.ndarray) -> tuple[int, int, bool]:
    """Before the next letter or digit: where a mark is, its width or 0, and whether a blank or tag lies on the way."""
    blank = False
    while at < end:
        code, width = read(data, at)
        kind = characters[np.uint64(code)].kind
        if kind < MARK or kind == DIGIT:
            break
        if kind < SPACE:
            found, width = quote_at(data, at, end)
            if found == family:
                return at, width, blank
        after = tag_end(data, at, end) if code == LESS else 0
        blank |= kind >= SPACE or after > 0
        at = after or at + width
    return at, 0, blank


@inner
def _passages(text: tuple, family: int, characters: np.ndarray, table: np.ndarray, flags: int) -> bool:
    """Give these flags to the words between pairs of marks. Returns whether the rest of the text is about them.

    It is not if there is no rest, or if most of the text is speech: turn upon turn, or "this," she said.
    """
    data, start, end, words, notable, first, stop = text
    opened, quoted, turns, introduced, attributed = -1, 0, 0, 0, False
    possessive = -1  # Where a passage seemed to end, as in 'the dogs' bowl is empty'.
    for index in notable:
        if index < stop and not words[index].flags & (w.OPENS_CLAUSE | w.TECHNICAL):
            continue
        gap = at = np.int64(words[index - 1].end) if index > first else start
        limit = end if index == stop else words[index].end  # A technical token includes the marks before it.
        if index < stop and not words[index].flags & w.TECHNICAL:
            limit = words[index].start
        parted = index == first
        while True:
            mark, width, blank = _next_mark(data, at, limit, family, characters)
            if not width:
                break
            at, parted = mark + width, parted or blank
            loose = index == stop or _next_mark(data, at, min(limit, at + 8), -1, characters)[2]
            opens, closes = data[mark] == BACKTICK or (parted and not loose), loose and not parted
            if family == _SINGLE and opens and data[mark] != BACKTICK:
                key = extend_key_by(EMPTY_KEY, data, mark, words[index].end, characters)
                if words[index].flags & w.NUMBER or table[find(table, key)].flags:  # As in '90s and 'em.
                    continue
            after_s = family == _SINGLE and data[mark - 1] == _S
            opened = possessive if opened < 0 and closes and not after_s else opened
            possessive = index if opened >= 0 and after_s else -1
            if opens or (opened < 0 and not closes and family != _SINGLE and data[mark] != _APOSTROPHE):
                opened = index
                introduced += mark > gap and data[gap] == COLON
            elif opened >= 0:
                for member in range(opened, index if flags else 0):
                    words[member].flags |= flags
                ending = read(data, gap + (data[gap] == 32))[0]
                quoted += index - opened
                turns += mark > gap and (ending == _COMMA or characters[ending].kind == STOP)
                attributed |= mark > gap and ending == _COMMA and index - opened >= _FEWEST_SPOKEN_WORDS
                opened = -1
        if index == stop:
            break
    speech = 2 * quoted > stop - first and (turns >= _FEWEST_TURNS or attributed) and introduced != 1
    return 0 < quoted < stop - first and not speech


@inner
def guard_quotes(text: tuple, families: int, characters: np.ndarray, table: np.ndarray) -> None:
    """`text` is data, start, end, words, notable, first and stop. `families` are those of the marks that it holds."""
    for family in _FAMILIES:
        for flags in (0, w.GUARDED | w.TIED):
            if not (families & family and _passages(text, family, characters, table, flags)):
                break
