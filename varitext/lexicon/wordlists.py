"""The English antonyms and offensive words that ship beside the lexicon."""

import functools
from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa

from varitext.lexicon import DATA

ANTONYMS = DATA / "antonyms.txt.zst"
OFFENSIVE_WORDS = DATA / "offensive.txt.zst"
OFFENSIVE_SENSES = DATA / "offensive_senses.txt.zst"


@functools.cache
def antonyms() -> Mapping[str, frozenset[str]]:
    """The opposites of English words, by lower-case surface form."""
    return {word: frozenset(opposites) for word, *opposites in map(str.split, _lines(ANTONYMS))}


@functools.cache
def offensive_words() -> frozenset[str]:
    return frozenset(_lines(OFFENSIVE_WORDS))


def is_offensive(word: str) -> bool:
    """Whether an English word, in any case or inflection, can be a slur or an obscenity."""
    return word.lower() in offensive_words()


def offensive_senses() -> frozenset[str]:
    """The WordNet 3.0 senses that are slurs or obscenities, as offset and part of speech: `06611376-n`."""
    return frozenset(_lines(OFFENSIVE_SENSES))


def _lines(path: Path) -> list[str]:
    with pa.input_stream(path) as stream:
        return stream.read().decode().splitlines()
