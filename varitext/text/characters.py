"""What each Unicode character is to the scanner, and its other case."""

import functools
import unicodedata

import numpy as np

from varitext.text.jit import inner

# The order matters: kinds up to IDEOGRAPH start a word, those up to MARK continue one, those from SPACE are blank.
LETTER, CAPITAL, IDEOGRAPH, MARK, DIGIT, JOINER, SIGIL, STOP, PUNCTUATION, SPACE, BREAK = range(11)

CHARACTER = np.dtype([("kind", np.int32), ("lower", np.int32), ("upper", np.int32)])
_TABLED = 0x20000
_UNSPACED_SCRIPTS = [
    (0x0E00, 0x0EFF),
    (0x3005, 0x3007),
    (0x3040, 0x30FF),
    (0x3400, 0x9FFF),
    (0xF900, 0xFAFF),
    (0xFF66, 0xFF9F),
]
_APOSTROPHES = "'’‘ʼ´`"  # All that people type for one.
_LISTED = {
    MARK: "\u200c\u200d\u00ad\u2060",
    JOINER: f"{_APOSTROPHES}-‐‑",
    SIGIL: "@#$%&_/\\=+|*^~",
    STOP: ".!?…。！？؟।",
    BREAK: "\t\n\v\f\r\x1c\x1d\x1e\x85\u2028\u2029",
}


@functools.cache
def character_table() -> np.ndarray:
    characters = np.arange(_TABLED, dtype=np.uint32).view("U1")
    table = np.empty(_TABLED, CHARACTER)
    table["lower"] = table["upper"] = np.arange(_TABLED)
    kind, letters, capitals = table["kind"], np.strings.isalpha(characters), np.strings.isupper(characters)
    kind[:] = PUNCTUATION
    kind[np.strings.isnumeric(characters)] = DIGIT
    kind[np.strings.isspace(characters)] = SPACE
    kind[letters] = LETTER
    kind[letters & capitals] = CAPITAL
    for first, last in _UNSPACED_SCRIPTS:
        kind[first : last + 1][letters[first : last + 1]] = IDEOGRAPH
    others = np.flatnonzero(kind[:0x12000] == PUNCTUATION)
    others = others[(others < 0xD800) | (others >= 0xF900)].tolist()  # Surrogates and private use are half of them.
    kind[[code for code in others if unicodedata.category(chr(code))[0] == "M"]] = MARK
    for listed_kind, listed in _LISTED.items():
        kind[[ord(character) for character in listed]] = listed_kind
    cased = np.flatnonzero(letters & (capitals | np.strings.islower(characters))).tolist()
    table["lower"][cased] = [ord(chr(code).lower()[0]) for code in cased]
    table["upper"][cased] = [ord(upper) if len(upper := chr(code).upper()) == 1 else code for code in cased]
    table["lower"][[ord(character) for character in _APOSTROPHES]] = ord("'")
    return table


@inner
def read(data: np.ndarray, at: int) -> tuple[int, int]:
    """The character at this byte, as an index into the table, and its width in bytes."""
    lead = np.int64(data[np.uint64(at)])
    if lead < 0xC0:
        return int(lead), 1
    width = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    code = lead & (0x7F >> width)
    for step in range(1, width):
        code = (code << 6) | (data[at + step] & 0x3F)
    if code >= _TABLED:  # Only rare ideographs and symbols lie beyond the table.
        code = np.int64(0x9FA5 if code < 0x40000 else 0x2603)
    return int(code), width


@inner
def recase(data: np.ndarray, start: int, end: int, characters: np.ndarray, upper: bool) -> None:
    """Change the case of the characters that begin in data[start:end], where their width stays the same."""
    while start < end:
        code, width = read(data, start)
        other = np.int64(characters[code].upper if upper else characters[code].lower)
        if other != code and width == 1 + (other >= 0x80) + (other >= 0x800) + (other >= 0x10000):
            for step in range(width - 1, 0, -1):
                data[start + step] = 0x80 | (other & 0x3F)
                other >>= 6
            data[start] = other if width == 1 else ((0xFF00 >> width) & 0xFF) | other
        start += width
