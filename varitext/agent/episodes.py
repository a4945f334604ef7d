"""The record of a batch of episodes."""

import enum
from typing import NamedTuple

import numpy as np


class Outcome(enum.IntEnum):
    """Of one step. All but KEPT end the episode."""

    NONE = 0
    KEPT = 1
    STOPPED = 2
    BELOW_THRESHOLD = 3
    LABEL_CHANGED = 4


class Episodes(NamedTuple):
    """All are [episode, step]. The measures are those of the text that an episode holds after that step.

    A failed edit is discarded, so the last column describes the copy.
    """

    actions: np.ndarray  # An index into the edits, their number for a stop, and -1 after the end.
    outcomes: np.ndarray
    divergence: np.ndarray
    similarity: np.ndarray
    flipped: np.ndarray

    @staticmethod
    def blank(count: int, steps: int) -> "Episodes":
        shape = count, steps
        return Episodes(
            np.full(shape, -1), np.zeros(shape, np.int8), np.zeros(shape), np.ones(shape), np.zeros(shape, bool)
        )

    @property
    def taken(self) -> np.ndarray:
        return self.outcomes != Outcome.NONE

    @property
    def kept(self) -> np.ndarray:
        return self.outcomes == Outcome.KEPT

    @property
    def stopped(self) -> np.ndarray:
        return self.outcomes == Outcome.STOPPED

    @property
    def failed(self) -> np.ndarray:
        return self.outcomes >= Outcome.BELOW_THRESHOLD

    def stopped_after(self, edits: int, stop: int) -> "Episodes":
        """What these episodes would have been, had each taken the action `stop` after so many edits."""
        cut = Episodes(*(array.copy() for array in self))
        if edits < self.actions.shape[1]:
            cut.actions[:, edits:], cut.outcomes[:, edits:] = -1, Outcome.NONE
            going = self.kept[:, edits - 1]
            cut.actions[going, edits], cut.outcomes[going, edits] = stop, Outcome.STOPPED
            for measure in (cut.divergence, cut.similarity, cut.flipped):
                measure[:, edits:] = measure[:, edits - 1, None]
        return cut
