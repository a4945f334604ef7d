"""A word gets one slip of the fingers: a neighbouring key, or a swapped, doubled or missing letter."""

import dataclasses
import functools
from typing import Any

import numpy as np

from varitext.config.options import Options, option
from varitext.config.settings import Settings
from varitext.edits import KEEPS_GUARDS, Draws, Edit
from varitext.edits._editor import Editor
from varitext.edits._keyboards import KEYBOARDS, keyboard_of, neighbours
from varitext.edits._room import room_for_changes, scratch, work
from varitext.errors import UserError
from varitext.languages import get_language
from varitext.lexicon.wordlists import offensive_words
from varitext.text import words as w
from varitext.text.chance import below, derive, take_next
from varitext.text.characters import CAPITAL, JOINER, MARK, character_table, read, recase
from varitext.text.jit import PADDING, append, compiled, inner
from varitext.text.render import KEEP, RESPELL, Changes, note
from varitext.text.texts import Texts
from varitext.text.vocabulary import EMPTY_KEY, extend_key_by, find, word_keys

NEIGHBOUR, SWAPPED, DOUBLED, MISSING = range(4)
FEWEST_LETTERS = 3
TRIES = 6  # For one word, before the next is taken.
_SIEVE_SHIFT = np.uint64(46)


@dataclasses.dataclass(frozen=True)
class TypoOptions(Options):
    keyboard: str | None = option(None, "the layout (default: the language's)", choices=tuple(KEYBOARDS))


class Typo(Edit, name="typo"):
    """The first letter stays, and the result is no word that varitext knows: "now" never becomes "not"."""

    option_class = TypoOptions
    skips = KEEPS_GUARDS

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self.fingerprint(editor.settings)
        self._neighbours = neighbours(self.options.keyboard or keyboard_of(editor.language.code))

    @classmethod
    def fingerprint(cls, settings: Settings) -> dict[str, Any]:
        language = get_language(settings.language or "en")
        if not language.spaced:
            raise UserError(f"The edit typo is for languages with spaces, not {language.name}. Choose other --edits.")
        return super().fingerprint(settings)

    def propose(self, words: w.Words, draws: Draws) -> Changes:
        data, offsets = words.texts
        size = int((offsets[draws.rows + 1] - offsets[draws.rows]).sum())
        changes = room_for_changes(draws, np.empty(2 * size + PADDING, np.uint8))
        spelling = character_table(), self._neighbours, self.editor.vocabulary.table, _offensive_sieve()
        _mistype(work(words, draws, changes), data, changes.pool, *scratch(words, 1), spelling)
        if self.editor.language.negation_pattern:
            self._undo_negations(changes)
        return changes

    def _undo_negations(self, changes: Changes) -> None:
        """Where negation is an affix, no list of words holds it, so the new spellings are read again."""
        made = changes.items[: changes.first[-1]]
        read = self.editor.read(Texts(changes.pool, np.concatenate((np.zeros(1, np.int32), made["end"]))))
        owners = np.arange(len(made)).repeat(np.diff(read.first))
        made["kind"][owners[read.items["flags"] & w.NEGATION != 0]] = KEEP


@functools.cache
def _offensive_sieve() -> np.ndarray:
    """True at the top bits of each offensive word's key. A harmless spelling that shares them only costs a try."""
    sieve = np.zeros(1 << (64 - int(_SIEVE_SHIFT)), bool)
    sieve[word_keys(Texts.from_list(list(offensive_words()))) >> _SIEVE_SHIFT] = True
    return sieve


@inner
def _longest_part(data: np.ndarray, at: int, end: int, characters: np.ndarray) -> tuple[int, int, int]:
    """Of a word's parts between hyphens and apostrophes: its start, its end and its number of letters."""
    best, start, letters = (at, at, 0), at, 0
    while at < end:
        code, width = read(data, at)
        kind = characters[np.uint64(code)].kind
        at += width
        if kind == JOINER:
            start, letters = at, 0
        else:
            letters += kind != MARK
            if letters > best[2] or start == best[0]:
                best = (start, at, letters)
    return best


@inner
def _skip(data: np.ndarray, at: int, end: int, letters: int, characters: np.ndarray) -> int:
    """Where this many letters end, each with its accents."""
    while at < end:
        code, width = read(data, at)
        letters -= characters[np.uint64(code)].kind != MARK
        if letters < 0:
            break
        at += width
    return at


@inner
def _slip(
    out: np.ndarray,
    to: int,
    data: np.ndarray,
    part: tuple[int, int, int],
    key: np.uint64,
    characters: np.ndarray,
    near: np.ndarray,
) -> int:
    """Write the part with one slip at out[to], and return its end. A letter that is on no key stays as it is."""
    start, end, letters = part
    kind = below(key, 0, 4)
    at = _skip(data, start, end, 1 + below(key, 1, letters - 1 - (kind == SWAPPED)), characters)
    after = _skip(data, at, end, 1, characters)
    to = append(out, to, data, start, at)
    if kind == SWAPPED:
        second = _skip(data, after, end, 1, characters)
        to = append(out, append(out, to, data, after, second), data, at, after)
        after = second
    elif kind == DOUBLED:
        to, after = append(out, to, data, at, after), at
    elif kind == NEIGHBOUR:
        code, width = read(data, at)
        lower = characters[np.uint64(code)].lower
        if after > at + width or lower >= len(near) or not near[lower, 0]:
            after = at
        else:
            other = near[lower, 1 + below(key, 2, near[lower, 0])]
            size = 1 + (other >= 0x80)
            out[to], out[to + 1] = other if size == 1 else 0xC0 | (other >> 6), 0x80 | (other & 0x3F)
            if characters[np.uint64(code)].kind == CAPITAL:
                recase(out, to, to + size, characters, True)
            to += size
    return append(out, to, data, after, end)


@compiled
def _mistype(arrays: tuple, data: np.ndarray, pool: np.ndarray, free: np.ndarray, spelling: tuple) -> None:
    first, words, rows, keys, counts, first_change, changes = arrays
    characters, near, known, offensive = spelling
    made = used = 0
    for copy in range(len(rows)):
        size = 0
        for index in range(first[rows[copy]], first[rows[copy] + 1]):
            word = words[index]
            free[size] = index
            size += (word.flags & (w.GUARDED | w.NAME) == 0) & (word.end - word.start >= FEWEST_LETTERS)
        for turn in range(size):
            if made - first_change[copy] == counts[copy]:
                break
            index = take_next(free, turn, size, keys[copy])
            word = words[index]
            part = _longest_part(data, np.int64(word.start), word.end, characters)
            for attempt in range(TRIES if part[2] >= FEWEST_LETTERS else 0):
                begin = append(pool, used, data, word.start, part[0])
                key = derive(keys[copy], size + TRIES * turn + attempt)
                middle = _slip(pool, begin, data, part, key, characters, near)
                end = append(pool, middle, data, part[1], word.end)
                new = whole = extend_key_by(EMPTY_KEY, pool, begin, middle, characters)
                taken = offensive[new >> _SIEVE_SHIFT] or known[find(known, new)].key == new
                if word.flags & w.JOINED:
                    whole = extend_key_by(EMPTY_KEY, pool, used, end, characters)
                    taken = taken or offensive[whole >> _SIEVE_SHIFT] or known[find(known, whole)].key == whole
                if not taken and whole != word.key:
                    made, used = note(changes, made, index, RESPELL, used, end), end
                    break
        first_change[copy + 1] = made
