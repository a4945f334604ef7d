"""Words and phrases get their chat spelling or their abbreviation: u, pls, 2, btw, Feb."""

import numpy as np

from varitext.edits._offers import Offering, Offers, close
from varitext.edits._spellings import in_case, spellings, spellings_of
from varitext.edits._splicing import may_join, may_respell
from varitext.text import words as w
from varitext.text.jit import compiled, inner
from varitext.text.splices import put
from varitext.text.vocabulary import extend_key, extend_key_by, find


class Abbreviate(Offering, name="abbreviate"):
    """The table turns no word into a negation, and a number only into itself."""

    version = 2
    languages = ("en",)

    def offer(self, words: w.Words, work: tuple) -> Offers:
        table = spellings("abbreviations")
        offers = Offers.room(words, 4 * len(words.texts.data), table.pool)
        _offer(work, tuple(table), *offers[:3])
        return offers


@inner
def _has_digit(pool: np.ndarray, start: int, end: int) -> bool:
    return 48 <= pool[start] <= 57 or 48 <= pool[end - 1] <= 57


@compiled
def _offer(work: tuple, table: tuple, first_place: np.ndarray, ends: np.ndarray, items: np.ndarray) -> None:
    wanted, data, _, first, words, marks, characters, checks = work
    places, made, keep = 0, 0, checks[0] & ~w.NUMBER
    for row in range(len(wanted)):
        for index in range(first[row], first[row + 1] if wanted[row] else 0):
            word, last = words[np.uint64(index)], index
            key = word.key
            if table[0][find(table[0], key)].key != key or not may_respell(words, index, marks, keep):
                continue
            while True:
                # A digit beside a number would make another of it: "for 100" is not "4 100".
                beside = words[index - 1].flags if index > first[row] else 0
                beside |= words[last + 1].flags if last + 1 < first[row + 1] else 0
                spelling, count = spellings_of(key, table)
                flags = word.flags if word.end - word.start > 1 or word.flags & w.IN_CAPITALS else 0
                for other in range(spelling, spelling + count):
                    start, end = in_case(other, flags, table)
                    if not (beside & checks[0] & w.NUMBER and _has_digit(table[2], start, end)):
                        made = put(items, made, word.start, words[last].end, start, end)
                goes_on = table[0][find(table[0], key)].flags & w.IN_PHRASE and last + 1 < first[row + 1]
                if not (goes_on and may_join(data, words, last, marks, keep)):
                    break
                last += 1
                key = extend_key_by(extend_key(key, 32), data, np.int64(words[last].start), words[last].end, characters)
            places = close(ends, places, made)
        first_place[row + 1] = places
