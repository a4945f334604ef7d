"""The arrays in which an edit hands over its changes."""

import numpy as np

from varitext.edits import Draws
from varitext.text.jit import compiled
from varitext.text.render import CHANGE, REPLACE, Changes
from varitext.text.texts import Texts
from varitext.text.words import Words


def room_for_changes(draws: Draws, pool: np.ndarray, per_perturbation: int = 1) -> Changes:
    most = per_perturbation * _total(draws.counts) + 1
    return Changes(np.zeros(len(draws.rows) + 1, np.int64), np.empty(most, CHANGE), pool)


def replacements(first: list[int], words: list[int], spellings: list[str]) -> Changes:
    """For an edit in plain Python. Copy i replaces the words from `first[i]` up to `first[i + 1]` of these."""
    pool, changes = Texts.from_list(spellings), np.empty(len(words), CHANGE)
    changes["word"], changes["kind"] = words, REPLACE
    changes["start"], changes["end"] = pool.offsets[:-1], pool.offsets[1:]
    return Changes(np.array(first, np.int64), changes, pool.data)


def work(words: Words, draws: Draws, changes: Changes) -> tuple:
    """What every compiled edit works from and on: first, words, rows, keys, counts, first_change, changes."""
    return words.first, words.items, *draws, *changes[:2]


def scratch(words: Words, lists: int) -> tuple[np.ndarray, ...]:
    """Room for lists of word indices, each as long as any text's."""
    return tuple([np.empty(len(words.items) + 1, np.int32) for _ in range(lists)])


@compiled
def _total(counts: np.ndarray) -> int:
    """NumPy's sum costs microseconds a call, which shows with the one text of a data loader."""
    total = 0
    for index in range(len(counts)):
        total += counts[index]
    return total
