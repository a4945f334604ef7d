"""Tables of other spellings, from the files in `data/`: for whole words and phrases, and for letters inside a word."""

import functools
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from varitext.text import words as w
from varitext.text.jit import inner
from varitext.text.ranges import running_total
from varitext.text.texts import Texts
from varitext.text.vocabulary import find, hash_table, word_keys

DATA = Path(__file__).parent / "data"
LONGEST_WORD = 64  # Bytes. Each new spelling of a word is hashed whole.


class Spellings(NamedTuple):
    """An entry's `synonyms` s leads to the spellings from first[s] up to first[s + 1], each in three cases."""

    table: np.ndarray
    first: np.ndarray
    pool: np.ndarray
    offsets: np.ndarray


class Confusions(NamedTuple):
    """The byte b may begin the pairs from first[b] up to first[b + 1]. Pair i is the texts 2i and 2i + 1."""

    first: np.ndarray
    pool: np.ndarray
    offsets: np.ndarray


def listed(*names: str) -> dict[str, list[str]]:
    """A file has entries such as `please: pls, plz`, with a semicolon or a line break after each."""
    found = defaultdict[str, list[str]](list)
    for line in (line for name in names for line in (DATA / f"{name}.txt").read_text(encoding="utf-8").splitlines()):
        for entry in () if line.startswith("#") else filter(None, line.split(";")):
            old, new = entry.split(":")
            found[old.strip()] += map(str.strip, new.split(","))
    return found


@functools.cache
def spellings(*names: str) -> Spellings:
    found = listed(*names)
    starts = [phrase.rsplit(" ", cut + 1)[0] for phrase in found for cut in range(phrase.count(" "))]
    flags = np.array([w.IN_PHRASE] * len(starts) + [0] * len(found), np.int32)
    numbers = np.array([0] * len(starts) + list(range(1, len(found) + 1)), np.int32)
    cased = [case(new) for news in found.values() for new in news for case in (str, str.capitalize, str.upper)]
    table = hash_table(word_keys(Texts.from_list([*starts, *found])), flags, numbers)
    return Spellings(table, running_total(np.array([0, *map(len, found.values())])), *Texts.from_list(cased))


@functools.cache
def confusions(*names: str) -> Confusions:
    pairs = sorted((old, new) for old, news in listed(*names).items() for new in news)
    initials = np.array([old.encode()[0] for old, _ in pairs], np.int64)
    return Confusions(
        initials.searchsorted(np.arange(257)), *Texts.from_list([text for pair in pairs for text in pair])
    )


@inner
def spellings_of(key: np.uint64, table: tuple) -> tuple[int, int]:
    """The first of a word's spellings, and their number."""
    number = table[0][find(table[0], key)].synonyms
    return table[1][number], table[1][number + 1] - table[1][number]


@inner
def in_case(spelling: int, flags: int, table: tuple) -> tuple[int, int]:
    """Where it lies in the pool, in the case of a word with these flags."""
    at = 3 * spelling + (2 if flags & (w.UPPER_CASE | w.IN_CAPITALS) else flags & w.CAPITALISED != 0)
    return table[3][at], table[3][at + 1]


@inner
def match_end(data: np.ndarray, at: int, end: int, pair: int, table: tuple) -> int:
    """Where the pair's first text ends, if data[at:end] begins with it, or else 0."""
    _, pool, offsets = table
    for place in range(offsets[np.uint64(2 * pair)], offsets[np.uint64(2 * pair + 1)]):
        if at == end or data[np.uint64(at)] != pool[np.uint64(place)]:
            return 0
        at += 1
    return at
