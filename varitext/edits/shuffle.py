"""Two words of one sentence change places."""

import numpy as np

from varitext.edits import KEEPS_GUARDS, Draws, Edit
from varitext.edits._room import room_for_changes, scratch, work
from varitext.text.chance import below
from varitext.text.jit import compiled
from varitext.text.render import MOVE, Changes, note
from varitext.text.words import GUARDED, OPENS_SENTENCE, PINNED, Words


class Shuffle(Edit, name="shuffle"):
    skips = KEEPS_GUARDS

    def propose(self, words: Words, draws: Draws) -> Changes:
        changes = room_for_changes(draws, words.texts.data, per_perturbation=2)
        _shuffle(work(words, draws, changes), scratch(words, 4))
        return changes


@compiled
def _shuffle(arrays: tuple, lists: tuple) -> None:
    first, words, rows, keys, counts, first_change, changes = arrays
    free, holder, begins, ends = lists
    made = size = 0
    for copy in range(len(rows)):
        if copy == 0 or rows[copy] != rows[copy - 1]:
            # Place p is the word free[p]; its sentence's places run from begins[p] up to ends[begins[p]].
            size = begin = 0
            last = first[rows[copy] + 1] - 1
            for index in range(first[rows[copy]], last + 1):
                free[size], begins[size] = index, begin
                size += not words[index].flags & (GUARDED | PINNED)
                if index == last or words[index + 1].flags & OPENS_SENTENCE:
                    size -= size - begin == 1  # A lone word has no partner.
                    ends[begin], begin = size, size
        for place in range(size):
            holder[place] = free[place]
        for turn in range(counts[copy] if size else 0):
            one = np.uint64(below(keys[copy], 2 * turn, size))
            start = np.uint64(begins[one])
            other = start + np.uint64(below(keys[copy], 2 * turn + 1, ends[start] - begins[one] - 1))
            other += np.uint64(other >= one)
            holder[one], holder[other] = holder[other], holder[one]
        before = made
        for place in range(size):
            word, new = free[place], holder[place]
            note(changes, made, word, MOVE, new, 0)
            made += new != word  # Else it is overwritten, which is cheaper than a branch.
        if size and made == before:  # The swaps undid each other, which is no proof that there is nothing to edit.
            made = note(changes, made, free[0], MOVE, free[0], 0)
        first_change[copy + 1] = made
