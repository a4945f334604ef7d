"""The simple way to write an edit: a word at a time, in plain Python."""

import random

import numpy as np

from varitext.edits import Draws, Edit
from varitext.edits._room import replacements
from varitext.text.render import Changes
from varitext.text.words import GUARDED, NAME, Words


class WordEdit(Edit):
    """Define `class Mine(WordEdit, name="mine")` with `replace`. Guards, case, a/an and seeding are seen to."""

    def replace(self, word: str, chance: random.Random) -> str | None:
        """What the lower-cased word becomes, or None. Take all randomness from `chance`."""
        raise NotImplementedError

    def propose(self, words: Words, draws: Draws) -> Changes:
        first, places, new = [0], [], []
        for row, key, count in zip(*(values.tolist() for values in draws), strict=True):
            chance, own = random.Random(key), np.arange(words.first[row], words.first[row + 1])
            free = own[words.items["flags"][own] & (GUARDED | NAME) == 0].tolist()
            chance.shuffle(free)
            for index in free:
                word = words.spelling(index).lower()
                if (replacement := self.replace(word, chance)) and replacement != word:
                    places.append(index)
                    new.append(replacement)
                    if len(places) - first[-1] == count:
                        break
            first.append(len(places))
        return replacements(first, places, new)
