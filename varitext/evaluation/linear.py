"""Logistic regression on frozen features. All weights and penalties that share their copies train together."""

from collections.abc import Sequence

import numpy as np
import torch

from varitext.classifier.features import head_inputs
from varitext.classifier.softmax import BIAS, Consistency, Design, fit_softmax
from varitext.evaluation.arms import Arm
from varitext.evaluation.cache import CachedEncoder
from varitext.evaluation.copies import Families
from varitext.evaluation.examples import Row
from varitext.evaluation.experiment import Problem

UPDATES = 40
_MOST_LOGITS = 1 << 22  # In one lane at once.


class LinearLearner:
    tuned = "C"
    tunings: Sequence[float] = (0.3, 1, 3, 10, 30, 100, 1000)
    search_tunings: Sequence[float] = (1, 10, 100)
    search_trials = 3

    def __init__(self, encoder: CachedEncoder, updates: int | None = None) -> None:
        self._encoder, self._updates = encoder, updates or UPDATES
        self.described: dict[str, object] = {"name": "linear", "updates": self._updates, "features": encoder.identity}

    def fit(self, problem: Problem, arms: Sequence[Arm], tunings: Sequence[float]) -> np.ndarray:
        """The problem is convex, so the seed plays no part."""
        families, classes, asked, _ = problem
        features = self._features(families.texts + asked)
        features -= features[: families.originals].mean(axis=0)
        # With a spread of 1, the same values of C suit every encoder.
        features /= max(np.linalg.norm(features[: families.originals], axis=1).mean(), 1e-3)
        features = np.pad(features, ((0, 0), (0, 1)), constant_values=BIAS)
        train, held = torch.from_numpy(features).to(self._encoder.devices[0]).split([len(families.texts), len(asked)])

        def predict(models: list[tuple[Arm, float]]) -> np.ndarray:
            weights = fit_arms(train, families, classes, models, self._updates)
            return (weights @ held.T).log_softmax(dim=1).transpose(1, 2).cpu().numpy()

        # On the encoder's lanes, since threads that share many small products stall on a busy machine.
        models, lanes = [(arm, tuning) for arm in arms for tuning in tunings], self._encoder.lanes
        step = max(1, min(-(-len(models) // lanes.count), _MOST_LOGITS // (len(train) * classes)))
        scores = lanes.map(predict, [models[first : first + step] for first in range(0, len(models), step)])
        return np.concatenate(list(scores)).reshape(len(arms), len(tunings), len(asked), classes)

    def _features(self, rows: list[Row]) -> np.ndarray:
        return head_inputs(np.stack([self._encoder.embed(side) for side in zip(*rows, strict=True)], axis=1))


def fit_arms(
    features: torch.Tensor, families: Families, classes: int, models: Sequence[tuple[Arm, float]], updates: int
) -> torch.Tensor:
    """[model, class, feature], for each arm and value of C."""
    weights = [families.weights(arm.original_weight) for arm, _ in models]
    pulls = [arm.consistency * families.weights(0)[families.originals :] for arm, _ in models]
    consistency = Consistency(families.parents[families.originals :], pulls) if np.any(pulls) else None
    targets = np.eye(classes, dtype=np.float32)[families.labels]
    return fit_softmax(Design(features), targets, weights, [1 / c for _, c in models], updates, consistency)
