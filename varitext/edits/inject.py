"""A synonym of a random word goes in at a random place of the same sentence."""

import numpy as np

from varitext.edits import KEEPS_GUARDS, Draws, Edit
from varitext.edits._room import room_for_changes, scratch, work
from varitext.text.chance import below, fraction, take_next
from varitext.text.jit import compiled
from varitext.text.render import INSERT_AFTER, INSERT_BEFORE, Changes, note
from varitext.text.vocabulary import synonym
from varitext.text.words import GUARDED, NAME, OPENS_CLAUSE, OPENS_SENTENCE, TIED, Words


class Inject(Edit, name="inject"):
    needs_lexicon = True
    skips = KEEPS_GUARDS

    def propose(self, words: Words, draws: Draws) -> Changes:
        _, shares, choices, pool = self.editor.vocabulary
        changes = room_for_changes(draws, pool.data)
        _inject(work(words, draws, changes), scratch(words, 4), shares, choices, pool.offsets)
        return changes


@compiled
def _inject(arrays: tuple, lists: tuple, shares: np.ndarray, choices: np.ndarray, pool: np.ndarray) -> None:
    first, words, rows, keys, counts, first_change, changes = arrays
    places, sources, begins, ends = lists
    made = 0
    for copy in range(len(rows)):
        # The sentence of word i has the sources from begins[i] up to ends[begins[i]].
        size = settled = found = begin = previous = 0
        last = first[rows[copy] + 1] - 1
        for index in range(first[rows[copy]], last + 1):
            flags = words[index].flags
            sources[found], begins[index], places[size] = words[index].synonyms, begin, index
            found += words[index].synonyms >= 0
            # A guarded first word could not give up its capital, and a name of two words stays one name.
            size += not (
                flags & TIED
                or flags & (GUARDED | OPENS_SENTENCE) == GUARDED | OPENS_SENTENCE
                or (flags & previous & NAME and not flags & OPENS_CLAUSE)
            )
            previous = flags
            if index == last or words[index + 1].flags & OPENS_SENTENCE:
                size = settled = size if found > begin else settled
                ends[begin], begin = found, found
        for turn in range(min(counts[copy], size)):
            index, counter = take_next(places, turn, size, keys[copy]), size + 3 * turn
            source = sources[begins[index] + below(keys[copy], counter, ends[begins[index]] - begins[index])]
            new = synonym(shares, choices, source, fraction(keys[copy], counter + 1))
            closes = index == last or words[index + 1].flags & (OPENS_SENTENCE | TIED) == OPENS_SENTENCE
            after = closes and not words[index].flags & GUARDED and below(keys[copy], counter + 2, 2)
            made = note(changes, made, index, INSERT_AFTER if after else INSERT_BEFORE, pool[new], pool[new + 1])
        first_change[copy + 1] = made
