"""The edits that may change names and tagged spans: noise, and `entity`."""

import functools

import numpy as np

from varitext.edits import KEEPS_GUARDS, Draws, Edit
from varitext.lexicon.wordlists import offensive_words
from varitext.tables.mentions import Mentions
from varitext.text import words as w
from varitext.text.bounds import Bounds
from varitext.text.jit import inner
from varitext.text.splices import Splices
from varitext.text.texts import Texts
from varitext.text.verdicts import verdict
from varitext.text.vocabulary import find, hash_table, word_keys

FACT = w.NEGATION | w.NUMBER | w.TECHNICAL
_SIEVE_SHIFT = np.uint64(43)


class SpliceEdit(Edit):
    """It changes no FIXED byte. It is meant to move a text's vector, and says nothing new about its label."""

    skips = (*KEEPS_GUARDS, "cosine", "label")

    def splice(self, words: w.Words, draws: Draws, mentions: Mentions | None) -> Splices:
        raise NotImplementedError

    def move(self, splices: Splices, bounds: Bounds, words: w.Words, draws: Draws) -> Bounds:
        return splices.move(bounds, words.texts, draws.rows)

    def render(self, splices: Splices, words: w.Words, draws: Draws) -> tuple[Texts, np.ndarray]:
        return splices.render(words.texts, draws.rows)

    def apply(self, words: w.Words, draws: Draws) -> tuple[Texts, np.ndarray]:
        return self.render(self.splice(words, draws, None), words, draws)


class Noise(SpliceEdit):
    """It may touch any word, but turns no negation, number or placeholder into something else."""

    reasons = {"changed_negation": "The noise made or lost a negating affix."}  # noqa: RUF012

    @functools.cached_property
    def checks(self) -> tuple:
        """For the functions below: the flags of the words to keep, the vocabulary, the offensive words, and a sieve."""
        tables = self.editor.vocabulary.table, _offensive_table()
        return 0 if self.editor.settings.no_guards else FACT, *tables, _sieve(*tables)

    def render(self, splices: Splices, words: w.Words, draws: Draws) -> tuple[Texts, np.ndarray]:
        texts, verdicts = super().render(splices, words, draws)
        # Where negation is an affix, no list of words holds it, so the copies are read again.
        if self.editor.language.negation_pattern and not self.editor.settings.no_guards:
            before, after = (count_flagged(each, w.NEGATION) for each in (words, self.editor.read(texts)))
            verdicts[after != before[draws.rows]] = verdict("changed_negation")
        return texts, verdicts


def count_flagged(words: w.Words, flags: int) -> np.ndarray:
    """How many words of each text have any of these flags."""
    return np.diff(np.append(0, np.cumsum(words.items["flags"] & flags != 0))[words.first])


@functools.cache
def _offensive_table() -> np.ndarray:
    keys = word_keys(Texts.from_list(list(offensive_words())))
    return hash_table(keys, *np.zeros((2, len(keys)), np.int32))


def _sieve(*tables: np.ndarray) -> np.ndarray:
    """A bit at the top of each key. It fits the processor's cache, and spares most look-ups in the tables."""
    bits = np.zeros(1 << (64 - int(_SIEVE_SHIFT)), bool)
    bits[np.concatenate([table["key"][table["key"] != 0] for table in tables]) >> _SIEVE_SHIFT] = True
    return np.packbits(bits, bitorder="little")


@inner
def is_fixed(marks: np.ndarray, start: int, end: int) -> bool:
    for at in range(start, end if len(marks) else start):  # noqa: SIM110
        if marks[np.uint64(at)] & w.FIXED:
            return True
    return False


@inner
def may_respell(words: np.ndarray, index: int, marks: np.ndarray, keep: int) -> bool:
    """Not a fact, nor the unit after a number."""
    word = words[np.uint64(index)]
    if word.flags & (keep | w.UNSPACED) or (keep and word.flags & w.UNIT and word.flags & w.TIED):
        return False
    return not is_fixed(marks, word.start, word.end)


@inner
def may_join(data: np.ndarray, words: np.ndarray, index: int, marks: np.ndarray, keep: int) -> bool:
    """Whether the next word follows after one space, on the same side of every span's edge, and may change too."""
    space = words[np.uint64(index)].end
    if words[np.uint64(index + 1)].start != space + 1 or data[space] != 32 or is_fixed(marks, space, space + 1):
        return False
    if len(marks) and (marks[space - 1] & ~marks[space] & w.GUARDED or marks[space + 1] & w.BEGINS):
        return False
    return may_respell(words, index + 1, marks, keep)


@inner
def is_offensive(key: np.uint64, checks: tuple) -> bool:
    return checks[2][find(checks[2], key)].key == key


@inner
def is_taken(key: np.uint64, checks: tuple) -> bool:
    """Whether a new spelling is a word that varitext knows."""
    bit = key >> _SIEVE_SHIFT
    if not checks[3][bit >> np.uint64(3)] >> (bit & np.uint64(7)) & np.uint64(1):
        return False
    return is_offensive(key, checks) or checks[1][find(checks[1], key)].key == key
