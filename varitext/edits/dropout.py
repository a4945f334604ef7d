"""A word is removed. Each clause keeps one, so no punctuation is left dangling and no text is emptied."""

import numpy as np

from varitext.edits import KEEPS_GUARDS, Draws, Edit
from varitext.edits._room import room_for_changes, scratch, work
from varitext.text.chance import take_next
from varitext.text.jit import compiled
from varitext.text.render import DROP, Changes, note
from varitext.text.words import (
    CAPITALISED,
    GUARDED,
    OPENS_CLAUSE,
    OPENS_SENTENCE,
    PINNED,
    TECHNICAL,
    UPPER_CASE,
    Words,
)

_CAPITAL = CAPITALISED | UPPER_CASE
_MAY_OPEN = _CAPITAL | TECHNICAL


class Dropout(Edit, name="dropout"):
    skips = KEEPS_GUARDS

    def propose(self, words: Words, draws: Draws) -> Changes:
        changes = room_for_changes(draws, words.texts.data)
        _dropout(work(words, draws, changes), scratch(words, 3))
        return changes


@compiled
def _dropout(arrays: tuple, lists: tuple) -> None:
    first, words, rows, keys, counts, first_change, changes = arrays
    free, clause_of, left = lists
    made = 0
    for copy in range(len(rows)):
        size, clause = 0, 0
        for index in range(first[rows[copy]], first[rows[copy] + 1]):
            flags = words[np.uint64(index)].flags
            # A guarded word could not take over the sentence's capital, so one of the words before it stays as well.
            if flags & (GUARDED | _MAY_OPEN) == GUARDED:
                opening = words[np.uint64(clause)].flags
                clause = index if opening & OPENS_SENTENCE and opening & _CAPITAL else clause
            clause = index if flags & OPENS_CLAUSE else clause
            clause_of[np.uint64(index)], left[np.uint64(clause)] = clause, index - clause + 1
            free[np.uint64(size)] = index
            size += not flags & (GUARDED | PINNED)
        turn, goal = 0, made + counts[copy]
        while turn < size and made < goal:
            index = take_next(free, turn, size, keys[copy])
            if left[clause_of[index]] > 1:
                left[clause_of[index]] -= 1
                made = note(changes, made, index, DROP, 0, 0)
            turn += 1
        first_change[copy + 1] = made
