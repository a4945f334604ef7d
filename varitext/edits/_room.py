"""The arrays that a compiled edit fills."""

import numpy as np

from varitext.edits import Draws
from varitext.jit import compiled
from varitext.text.render import CHANGE, Changes
from varitext.text.words import Words


def room_for_changes(draws: Draws, pool: np.ndarray, per_perturbation: int = 1) -> Changes:
    most = per_perturbation * _total(draws.counts) + 1
    return Changes(np.zeros(len(draws.rows) + 1, np.int64), np.empty(most, CHANGE), pool)


def scratch(words: Words, lists: int) -> list[np.ndarray]:
    """Room for lists of word indices, each as long as any text's."""
    return [np.empty(len(words.items) + 1, np.int32) for _ in range(lists)]


@compiled
def _total(counts: np.ndarray) -> int:
    """A tenth of the time of NumPy's sum, for the one text of a data loader."""
    total = 0
    for index in range(len(counts)):
        total += counts[index]
    return total
