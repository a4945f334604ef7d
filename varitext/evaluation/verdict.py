"""Gain, no gain, or too little data to tell."""

from collections.abc import Sequence

import numpy as np

from varitext.evaluation.intervals import Interval, Pair, end_to_end, paired_interval

GAIN, NO_GAIN, UNSURE = "gain", "no gain", "too little data to tell"
WORTHWHILE = 2.0  # Points. An interval that holds both 0 and this settles nothing.
FEWEST_ROWS = 30


def beats_chance(pairs: Sequence[Pair]) -> bool:
    """Whether the rival is right more often than its own predictions are on other rows."""
    rng = np.random.default_rng(0)
    against = [pair._replace(baseline=rng.permutation(pair.rival)) for pair in pairs]
    return paired_interval("accuracy", [end_to_end(against)]).low > 0


def decide(interval: Interval, learned: bool, rows: int) -> tuple[str, str]:
    """The verdict and its reason. `rows` is the number of different test texts."""
    if rows < FEWEST_ROWS:
        return UNSURE, f"There are only {rows} different test texts."
    if not learned:
        # One model that knows nothing can still beat another, by guessing the largest class more often.
        return NO_GAIN, "The augmented model does not clearly beat chance. Check the labels, or try another --model."
    if interval.low > 0:
        return GAIN, "The whole interval lies above zero."
    if interval.high < 0:
        return NO_GAIN, "The whole interval lies below zero: augmentation does harm here."
    if interval.high < WORTHWHILE:
        return NO_GAIN, f"The interval holds zero, and rules out a gain of {WORTHWHILE:g} points."
    return UNSURE, f"The interval holds both zero and a gain of {WORTHWHILE:g} points."
