"""The simple way to write an edit: a word at a time, in plain Python."""

import random

import numpy as np

from varitext.edits import Draws, Edit
from varitext.edits._room import replacements
from varitext.text.render import Changes
from varitext.text.words import GUARDED, NAME, Words


class WordEdit(Edit):
    """Define `class Mine(WordEdit, name="mine")` with `replace`. Guards, case, a/an and seeding are seen to."""

    skips = ("order",)

    def replace(self, word: str, rng: random.Random) -> str | None:
        """What the lower-cased word becomes, or None. Take all randomness from `rng`."""
        raise NotImplementedError

    def propose(self, words: Words, draws: Draws) -> Changes:
        first, places, new = [0], [], []
        for row, key, count in zip(*(values.tolist() for values in draws), strict=True):
            rng, indices = random.Random(key), np.arange(words.first[row], words.first[row + 1])
            free = indices[words.items["flags"][indices] & (GUARDED | NAME) == 0].tolist()
            rng.shuffle(free)
            for index in free:
                word = words.spelling(index).lower()
                if (replacement := self.replace(word, rng)) and replacement != word:
                    places.append(index)
                    new.append(replacement)
                    if len(places) - first[-1] == count:
                        break
            first.append(len(places))
        return replacements(first, places, new)
