"""Recognises what is not prose: numbers, addresses, mentions, placeholders, code and markup."""

import numpy as np

from varitext.text.characters import DIGIT, IDEOGRAPH, JOINER, MARK, SIGIL, SPACE, read
from varitext.text.jit import inner

LONGEST_PLACEHOLDER = 256
LESS, MORE, DOT, COLON, SLASH, AT, HASH, BACKTICK, BRACE, BRACKET, EQUALS, BANG, DASH = b"<>.:/@#`{[=!-"
_QUOTES = tuple(b"\"'")


@inner
def tag_end(data: np.ndarray, at: int, end: int) -> int:
    """Where the tag that opens here ends, or 0. A search stops at the next <, which keeps the scan linear."""
    if at + 2 >= end or data[at + 1] <= 32 or 48 <= data[at + 1] <= 57 or data[at + 1] == EQUALS:  # a < b, <3, <=
        return 0
    comment = data[at + 1] == BANG and data[at + 2] == DASH
    quote = nearest = 0  # A > in a quoted value or a comment ends the tag only if no other does.
    at += 1
    while at < end and data[at] != LESS:
        if data[at] == MORE:
            if not quote and (not comment or data[at - 1] == DASH):
                return at + 1
            nearest = nearest or at + 1
        elif quote and data[at] == quote:
            quote = 0
        elif not quote and data[at - 1] == EQUALS and data[at] in _QUOTES:
            quote = int(data[at])
        at += 1
    return nearest


@inner
def _placeholder_end(data: np.ndarray, at: int, end: int) -> int:
    opening = data[at]
    closing = BACKTICK if opening == BACKTICK else opening + 2
    depth = 1
    for inside in range(at + 1, min(end, at + LONGEST_PLACEHOLDER)):
        depth += -1 if data[inside] == closing else 1 if data[inside] == opening else 0
        if depth == 0:
            return inside + 1
    return 0


@inner
def inspect(data: np.ndarray, at: int, end: int, characters: np.ndarray) -> tuple[int, int, int]:
    """Look at the run of characters from here to the next blank or tag.

    Returns where the run ends; where its technical token ends, before any closing punctuation, or 0 if it is
    prose; and where its last word begins.
    """
    start = last_word = token_end = at
    technical = written = linked = False
    previous = SPACE
    while at < end:
        code, width = read(data, at)
        kind = characters[code].kind
        if kind >= SPACE or (code == LESS and at > start and tag_end(data, at, end)):
            break
        # Scripts without spaces end the run, unless they stand inside an address, mention or hashtag.
        if (kind == IDEOGRAPH and not linked) or (kind > DIGIT and 0x3000 <= code < 0xFFF0):
            break
        if code in (BRACE, BRACKET, BACKTICK):
            closed = _placeholder_end(data, at, end)
            if closed:
                at = token_end = closed
                technical = written = True
                continue
        if kind <= IDEOGRAPH or kind == DIGIT:
            if at > start and data[at - 1] in (DOT, COLON) and not (at > start + 1 and data[at - 2] == DOT):
                technical = True
            if MARK < previous != JOINER:
                last_word = at
            written = True
        if kind <= DIGIT or kind == SIGIL:
            token_end = at + width
        technical |= kind in (DIGIT, SIGIL)
        linked |= code in (SLASH, AT, HASH)
        previous = kind
        at += width
    return at, token_end if technical and written else 0, last_word
