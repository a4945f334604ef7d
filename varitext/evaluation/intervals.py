"""The confidence interval of a gain, which allows both for the sample of test rows and for the luck of training."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from varitext.evaluation.metrics import from_tally, tally

CONFIDENCE = 0.95
_BLOCKS = 200


class Pair(NamedTuple):
    """What two models predict for the same rows. Rows of one group are duplicates, and count as one draw."""

    truth: np.ndarray
    groups: np.ndarray
    baseline: np.ndarray
    rival: np.ndarray


class Interval(NamedTuple):
    gain: float
    low: float
    high: float


def end_to_end(pairs: Sequence[Pair]) -> Pair:
    """A row that stands in several of the pairs still counts as one draw."""
    return Pair(*map(np.concatenate, zip(*pairs, strict=True)))


def paired_interval(metric: str, pairs: Sequence[Pair], overlap: float = 0.0) -> Interval:
    """The rival's mean gain in points.

    With `overlap` 0, the pairs are seeds on the same test rows, and the two variances add. Otherwise they are folds
    of a cross-validation and `overlap` is a fold's test rows per training row: the variance among them, corrected
    for their shared training rows (Nadeau and Bengio), already holds that of the rows, so the larger one counts.
    """
    groups = np.unique(np.concatenate([pair.groups for pair in pairs]))
    count = min(_BLOCKS, len(groups))
    block_of = np.random.default_rng(0).permutation(len(groups)) % count
    classes = 1 + int(max(labels.max() for pair in pairs for labels in (pair.truth, pair.baseline, pair.rival)))

    def scores(pair: Pair, predicted: np.ndarray) -> np.ndarray:
        """Without each block in turn, and last with all."""
        counts = tally(pair.truth, predicted, classes, block_of[np.searchsorted(groups, pair.groups)], count + 1)
        return from_tally(metric, counts.sum(axis=0) - counts)

    gains = np.array([scores(pair, pair.rival) - scores(pair, pair.baseline) for pair in pairs])
    whole, jackknife = gains[:, -1], gains[:, :-1].mean(axis=0)
    # As if one more row went each way: a handful of disagreements, all in one direction, proves nothing.
    of_rows = (count - 1) * jackknife.var() + 2 * (100 / len(groups)) ** 2
    of_seeds = whole.var(ddof=1) * (1 / len(pairs) + overlap) if len(pairs) > 1 else 0.0
    parts = [(of_rows, max(count - 1, 1)), (of_seeds, max(len(pairs) - 1, 1))]
    margin = max(_margin([part]) for part in parts) if overlap else _margin(parts)
    gain = float(whole.mean())
    return Interval(gain, max(gain - margin, -100.0), min(gain + margin, 100.0))


def _margin(parts: list[tuple[float, int]]) -> float:
    """Of a sum of variances, each with its degrees of freedom (Welch and Satterthwaite)."""
    if not (variance := sum(part for part, _ in parts)):
        return 0.0
    freedom = variance**2 / sum(part**2 / degrees for part, degrees in parts)
    return float(stdtrit(freedom, (1 + CONFIDENCE) / 2) * np.sqrt(variance))
