"""A word becomes one of its synonyms."""

import numpy as np

from varitext.edits import KEEPS_GUARDS, Draws, Edit
from varitext.edits._room import room_for_changes, scratch, work
from varitext.text.chance import fraction, take_next
from varitext.text.jit import compiled
from varitext.text.render import REPLACE, Changes, note
from varitext.text.vocabulary import count_synonyms, synonym
from varitext.text.words import Words

_MOST_COUNTED = 8  # A text with more words to replace seldom runs out of copies.


class Substitute(Edit, name="substitute"):
    needs_lexicon = True
    skips = KEEPS_GUARDS

    def propose(self, words: Words, draws: Draws) -> Changes:
        _, shares, choices, pool = self.editor.vocabulary
        changes = room_for_changes(draws, pool.data)
        _substitute(work(words, draws, changes), scratch(words, 2), shares, choices, pool.offsets)
        return changes

    def variety(self, words: Words, counts: np.ndarray) -> np.ndarray:
        variety, ways = np.empty(len(counts)), np.empty(_MOST_COUNTED + 1)
        _count_ways(words.first, words.items, counts, self.editor.vocabulary.shares, ways, variety)
        return variety


@compiled
def _substitute(arrays: tuple, lists: tuple, shares: np.ndarray, choices: np.ndarray, pool: np.ndarray) -> None:
    first, words, rows, keys, counts, first_change, changes = arrays
    listed, free = lists
    made = size = 0
    for copy in range(len(rows)):
        if copy == 0 or rows[copy] != rows[copy - 1]:
            size = 0
            for index in range(first[rows[copy]], first[rows[copy] + 1]):
                listed[np.uint64(size)] = index
                size += words[np.uint64(index)].synonyms >= 0
        for place in range(size):
            free[place] = listed[place]
        for turn in range(min(counts[copy], size)):
            index = take_next(free, turn, size, keys[copy])
            new = synonym(shares, choices, words[np.uint64(index)].synonyms, fraction(keys[copy], size + turn))
            made = note(changes, made, index, REPLACE, pool[np.uint64(new)], pool[np.uint64(new + 1)])
        first_change[copy + 1] = made


@compiled
def _count_ways(
    first: np.ndarray, words: np.ndarray, counts: np.ndarray, shares: np.ndarray, ways: np.ndarray, variety: np.ndarray
) -> None:
    """ways[n] is the number of ways to replace n of the text's words so far."""
    for row in range(len(counts)):
        ways[0], size = 1, 0
        for index in range(first[row], first[row + 1]):
            if words[index].synonyms >= 0 and size < _MOST_COUNTED:
                options, size = count_synonyms(shares, words[index].synonyms), size + 1
                ways[size] = 0
                for n in range(size, 0, -1):
                    ways[np.uint64(n)] += options * ways[np.uint64(n - 1)]
        variety[row] = ways[min(counts[row], size)] if size < _MOST_COUNTED else np.inf
