"""The whole text goes into lower case, or into capitals. Addresses, placeholders and other technical tokens stay."""

import dataclasses

import numpy as np

from varitext.config.options import Options, option
from varitext.edits import Draws
from varitext.edits._splicing import Noise, count_flagged, is_fixed
from varitext.tables.mentions import Mentions
from varitext.text import words as w
from varitext.text.bounds import Bounds
from varitext.text.chance import below
from varitext.text.characters import character_table, recase
from varitext.text.characters import read as read_character
from varitext.text.jit import PADDING, append, compiled, inner
from varitext.text.splices import Splices, put

_CAPITAL = w.CAPITALISED | w.UPPER_CASE | w.MIXED_CASE | w.TECHNICAL  # What may hold one.
_UNITS = tuple(b"bwv")  # Bits and bytes, watts and volts, after a prefix.
_LOWER, _UPPER, _MIXED = range(3)


@dataclasses.dataclass(frozen=True)
class CaseOptions(Options):
    mixed: bool = option(False, "let a third of the copies capitalise the first word and some others instead")


class Case(Noise, name="case"):
    """--strength has no effect. In a chain, half of a lower-case text's copies stay so."""

    version = 2
    option_class = CaseOptions
    _must_change = True

    def in_a_chain(self) -> "Case":
        lenient = Case(self.editor)
        lenient._must_change = False
        return lenient

    def splice(self, words: w.Words, draws: Draws, mentions: Mentions | None) -> Splices:
        size = words.texts.bytes_at(draws.rows)
        splices = Splices.room(len(draws.rows), len(draws.rows), np.empty(2 * size + PADDING, np.uint8))
        read = *words.texts, words.first, words.items, words.marks, character_table(), self.checks[0]
        _recase(read, draws.rows, draws.keys, self._must_change, self.options.mixed, *splices)
        return splices

    def move(self, splices: Splices, bounds: Bounds, words: w.Words, draws: Draws) -> Bounds:
        return bounds  # Each letter keeps its width.

    def variety(self, words: w.Words, counts: np.ndarray) -> np.ndarray | None:
        return None if self.options.mixed else 1 + (count_flagged(words, _CAPITAL) > 0)


@inner
def _write(pool: np.ndarray, to: int, read: tuple, row: int, case: int, key: np.uint64) -> bool:
    """Write the text in that case at pool[to], and say whether it has changed."""
    data, offsets, first, words, marks, characters, keep = read
    upper = case != _LOWER
    shift, letters, changed = to - offsets[row], 97 if upper else 65, 0
    append(pool, to, data, offsets[row], offsets[row + 1])
    for index in range(first[row], first[row + 1]):
        word = words[np.uint64(index)]
        has_capital = word.flags & _CAPITAL
        # The case of a unit such as mW, MB or Mbps is part of the number.
        follows_digits = index > first[row] and 48 <= data[words[index - 1].end - 1] <= 57
        is_unit = follows_digits and has_capital and word.end - word.start < 5 and data[word.start + 1] | 32 in _UNITS
        if not (upper or has_capital) or word.flags & keep & w.TECHNICAL or (keep and is_unit):
            continue
        if is_fixed(marks, word.start, word.end):
            continue
        end = word.end
        if case == _MIXED:
            is_chosen = index == first[row] or not below(key, index - first[row] + 2, 3)
            end = word.start + is_chosen * read_character(data, word.start)[1]
        for at in range(word.start, end):
            byte = data[np.uint64(at)]
            if byte >= 0xC0:
                recase(pool, at + shift, at + shift + 1, characters, upper)
            elif np.uint8(byte - letters) < 26:
                pool[np.uint64(at + shift)] = byte ^ 32
            changed |= pool[np.uint64(at + shift)] ^ byte
    return changed != 0


@compiled
def _recase(
    read: tuple,
    rows: np.ndarray,
    keys: np.ndarray,
    must_change: bool,
    mixes: bool,
    first: np.ndarray,
    items: np.ndarray,
    pool: np.ndarray,
) -> None:
    """A row's draws take the two cases in turn."""
    offsets, made, used, start, tried = read[1], 0, 0, 0, 0
    for copy, row in enumerate(rows):
        if not copy or row != rows[copy - 1]:
            start, tried = below(keys[copy], 0, 2), 0
        changed = mixes and not below(keys[copy], 1, 3) and _write(pool, used, read, row, _MIXED, keys[copy])
        while tried < 2 and not changed:
            tried += 1
            changed = _write(pool, used, read, row, (start + tried) % 2, keys[copy])
            if not must_change:
                break
        if changed:
            size = offsets[row + 1] - offsets[row]
            made, used = put(items, made, offsets[row], offsets[row + 1], used, used + size), used + size
        tried *= must_change or tried < 2
        first[copy + 1] = made
