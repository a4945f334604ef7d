"""Logistic regression on frozen features. All weights and penalties that share their copies train together."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import torch

from varitext.classifier.features import head_inputs
from varitext.classifier.softmax import BIAS, Consistency, Design, fit_softmax
from varitext.encoder.model import Encoder
from varitext.evaluation.arms import Arm
from varitext.evaluation.cache import CachedEncoder
from varitext.evaluation.examples import Row
from varitext.evaluation.experiment import Problem
from varitext.evaluation.families import Families

UPDATES = 40
_MOST_LOGITS = 1 << 22  # In one lane at once.
_COPIES_OF_A_WEIGHT = 16  # That L-BFGS keeps.


class Logistic:
    """A subclass gives the features, and the lanes to train on."""

    tuned = "C"
    tunings: Sequence[float] = (0.3, 1, 3, 10, 30, 100, 1000)
    search_tunings: Sequence[float] = (1, 10, 100)
    search_trials = 3
    uses_seed = False  # The problem is convex.
    described: dict[str, object]
    _updates: int

    def fit(self, problem: Problem, arms: Sequence[Arm], tunings: Sequence[float]) -> np.ndarray:
        families, classes = problem[:2]
        train, held = self._designs(problem)

        def predict(models: list[tuple[Arm, float]]) -> np.ndarray:
            weights = fit_arms(train, families, classes, models, self._updates)
            scores = held.scores(weights.flatten(0, 1)).view(len(models), classes, -1)
            return scores.log_softmax(dim=1).transpose(1, 2).cpu().numpy()

        # On lanes, since threads that share many small products stall on a busy machine.
        models = [(arm, tuning) for arm in arms for tuning in tunings]
        size = classes * (len(train.dense) + _COPIES_OF_A_WEIGHT * train.terms)
        step = max(1, min(-(-len(models) // self._lanes()), _MOST_LOGITS // size))
        scores = self._map(predict, [models[first : first + step] for first in range(0, len(models), step)])
        return np.concatenate(list(scores)).reshape(len(arms), len(tunings), -1, classes)

    def _designs(self, problem: Problem) -> tuple[Design, Design]:
        """Of the training rows, and of those that are asked for."""
        raise NotImplementedError

    def _lanes(self) -> int:
        return 1

    def _map(self, work: Callable, parts: Sequence) -> Iterable:
        raise NotImplementedError


class OnVectors(Logistic):
    """A subclass gives the encoder, and the features that it makes of some rows."""

    def _designs(self, problem: Problem) -> tuple[Design, Design]:
        families, _, asked, _ = problem
        features = self._features(families.texts + asked)
        device = self._model().devices[0]  # The lanes would call MPS without taking turns.
        return dense_designs(features, families, device if device.type == "cuda" else torch.device("cpu"))

    def _lanes(self) -> int:
        return self._model().lanes.count

    def _map(self, work: Callable, parts: Sequence) -> Iterable:
        return self._model().lanes.map(work, parts)

    def _model(self) -> Encoder:
        raise NotImplementedError

    def _features(self, rows: list[Row]) -> np.ndarray:
        raise NotImplementedError


class LinearLearner(OnVectors):
    def __init__(self, encoder: CachedEncoder, updates: int | None = None) -> None:
        self._encoder, self._updates = encoder, updates or UPDATES
        self.described = {"name": "linear", "updates": self._updates, "features": encoder.identity}

    def _model(self) -> Encoder:
        return self._encoder.model

    def _features(self, rows: list[Row]) -> np.ndarray:
        return head_inputs(np.stack([self._encoder.embed(side) for side in zip(*rows, strict=True)], axis=1))


def dense_designs(features: np.ndarray, families: Families, device: torch.device) -> tuple[Design, Design]:
    """`features` has those of the families' targets, and then those that are asked for."""
    rows = families.of_targets(np.arange(len(families.texts)))
    heads = features[: rows.searchsorted(families.heads)]
    features -= heads.mean(axis=0)
    # With a spread of 1, the same values of C suit every encoder.
    features /= max(np.linalg.norm(heads, axis=1).mean(), 1e-3)
    both = torch.from_numpy(np.pad(features, ((0, 0), (0, 1)), constant_values=BIAS)).to(device)
    return Design(both[: len(rows)]), Design(both[len(rows) :])


def fit_arms(
    design: Design, families: Families, classes: int, models: Sequence[tuple[Arm, float]], updates: int
) -> torch.Tensor:
    """[model, class, feature], for each arm and value of C."""
    weights = [families.of_targets(families.weights(arm.original_weight)) for arm, _ in models]
    pulls = [arm.consistency * families.weights(0)[families.heads :] for arm, _ in models]
    consistency = Consistency(families.parents[families.heads :], pulls) if np.any(pulls) else None
    return fit_softmax(design, families.targets(classes), weights, [1 / c for _, c in models], updates, consistency)
