"""Logistic regression on frozen features. All weights and penalties that share their copies train together."""

from collections.abc import Sequence

import numpy as np
import torch

from varitext.encoder.features import head_inputs
from varitext.evaluation.arms import Arm
from varitext.evaluation.cache import CachedEncoder
from varitext.evaluation.copies import Families
from varitext.evaluation.examples import Row
from varitext.evaluation.experiment import Problem
from varitext.evaluation.lbfgs import minimise

UPDATES = 40
_BIAS = 0.2  # A constant feature about as large as the strongest real one, so that it converges with them.
_MOST_LOGITS = 1 << 22  # In one lane at once.
_LEAST_LOG = -30  # Smaller shares change nothing, and would lead to subnormal numbers, which are slow.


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
        features = np.pad(features, ((0, 0), (0, 1)), constant_values=_BIAS)
        train, held = torch.from_numpy(features).to(self._encoder.devices[0]).split([len(families.texts), len(asked)])

        def predict(models: list[tuple[Arm, float]]) -> np.ndarray:
            weights = fit_softmax(train, families, classes, models, self._updates)
            return (weights @ held.T).log_softmax(dim=1).transpose(1, 2).cpu().numpy()

        # On the encoder's lanes, since threads that share many small products stall on a busy machine.
        models, lanes = [(arm, tuning) for arm in arms for tuning in tunings], self._encoder.lanes
        step = max(1, min(-(-len(models) // lanes.count), _MOST_LOGITS // (len(train) * classes)))
        scores = lanes.map(predict, [models[first : first + step] for first in range(0, len(models), step)])
        return np.concatenate(list(scores)).reshape(len(arms), len(tunings), len(asked), classes)

    def _features(self, rows: list[Row]) -> np.ndarray:
        return head_inputs(np.stack([self._encoder.embed(side) for side in zip(*rows, strict=True)], axis=1))


def fit_softmax(
    features: torch.Tensor, families: Families, classes: int, models: Sequence[tuple[Arm, float]], updates: int
) -> torch.Tensor:
    """[model, class, feature]. Each minimises its weighted loss plus |W|² / 2C; the last feature is not penalised."""

    def tensor(values: object) -> torch.Tensor:
        return torch.tensor(np.array(values), dtype=features.dtype, device=features.device)

    count, originals, width = len(models), families.originals, features.shape[1]
    weights = tensor([families.weights(arm.original_weight) for arm, _ in models]) / originals
    agreement = tensor([arm.consistency * families.weights(0)[originals:] for arm, _ in models]) / originals
    penalty = tensor([[[1 / (c * originals)]] for _, c in models]) * tensor([1] * (width - 1) + [0])
    labels = torch.from_numpy(families.labels).to(features.device).expand(count, 1, -1)
    parents = torch.from_numpy(families.parents[originals:]).to(features.device)

    def objective(point: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        matrix = point.view(count, classes, width)
        logs = (matrix.view(-1, width) @ features.T).view(count, classes, -1).log_softmax(dim=1)
        values = (penalty * matrix.square()).sum(dim=(1, 2)) / 2 - (weights * logs.gather(1, labels)[:, 0]).sum(dim=1)
        shares = logs.clamp_(min=_LEAST_LOG).exp()
        slopes = (shares * weights[:, None]).scatter_add_(1, labels, -weights[:, None])
        if agreement.any():
            # Jensen-Shannon, as in varitext.training, with its gradient written out: autograd takes far longer.
            sides = (parents, torch.arange(originals, len(features), device=features.device))
            both = [shares.gather(2, rows.expand(count, classes, -1)) for rows in sides]
            middle = (both[0] + both[1]).div_(2)
            for rows, own in zip(sides, both, strict=True):
                terms = (own / middle).log_().mul_(own)
                total = terms.sum(dim=1, keepdim=True)
                values += (agreement * total[:, 0]).sum(dim=1) / 2
                terms.addcmul_(own, total, value=-1).mul_(agreement[:, None] / 2)
                slopes.scatter_add_(2, rows.expand_as(terms), terms)
        return values, ((slopes.view(-1, len(features)) @ features).view_as(matrix) + penalty * matrix).flatten(1)

    return minimise(objective, features.new_zeros(count, classes * width), updates).view(count, classes, width)
