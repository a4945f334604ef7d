"""The MTV paper's classifier: scikit-learn's LinearSVC problem on standardised features, solved by Newton's method.

LinearSVC needs minutes at C = 1 on these features, and this needs seconds. The tests compare the two.
"""

from collections.abc import Sequence

import numpy as np
import torch

from varitext.evaluation.arms import Arm
from varitext.evaluation.cache import CachedEncoder
from varitext.evaluation.experiment import Problem


class Svm:
    """With `repeated`, rows weigh as in the authors' experiment, which repeats them in place of weighting them: the
    rarer kind of row counts once each, so two copies under MTV make a training set four times the size."""

    tuned = "C"
    search_trials = 1
    uses_seed = False

    def __init__(self, encoder: CachedEncoder, tunings: Sequence[float], repeated: bool = False) -> None:
        self._encoder, self._repeated = encoder, repeated
        self.tunings = self.search_tunings = tunings
        self.described: dict[str, object] = {"name": "svm", "repeated": repeated, "features": encoder.identity}

    def fit(self, problem: Problem, arms: Sequence[Arm], tunings: Sequence[float]) -> np.ndarray:
        families, classes, asked, _ = problem
        features = torch.from_numpy(self._encoder.embed([text for (text,) in families.texts + asked]))
        results = []
        for arm in arms:
            weights = torch.tensor(families.weights(arm.original_weight), dtype=torch.float32)
            if self._repeated and arm.settings:
                weights *= arm.settings.copies / (1 - arm.original_weight)
            train, held = standardised(features, weights).split([len(weights), len(asked)])
            scores = solve(train, torch.from_numpy(families.labels), weights, classes, tunings) @ held.T
            results.append(scores.log_softmax(dim=1).transpose(1, 2).numpy())
        return np.array(results)


def standardised(features: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """By the first rows, which have weights. A constant last feature stands for the intercept."""
    shares = weights / weights.sum()
    features = features - shares @ features[: len(shares)]
    spread = (shares @ features[: len(shares)].square()).sqrt().clamp(min=1e-9)
    return torch.nn.functional.pad(features / spread, (0, 1), value=1)


def solve(
    x: torch.Tensor, labels: torch.Tensor, weights: torch.Tensor, classes: int, cs: Sequence[float]
) -> torch.Tensor:
    """[C, class, feature], each class against the rest. Each C starts from the solution of the one before."""
    x, labels, weights = (array[weights > 0] for array in (x, labels, weights))
    whole = _gram(x, weights)
    solutions = torch.zeros(len(cs), classes, x.shape[1])
    for label in range(classes == 2, classes):  # Of two classes, one is the other's mirror.
        signs = torch.where(labels == label, 1.0, -1.0)
        w, gram, inside = torch.zeros(x.shape[1]), whole.clone(), torch.ones(len(x), dtype=torch.bool)
        for turn, c in enumerate(cs):
            solutions[turn, label] = w = _newton(x, signs, weights, c, w, gram, inside)
    return solutions


def _newton(x, signs, weights, c, w, gram, inside) -> torch.Tensor:
    """Minimises |w|² / 2 + C Σ weight · hinge². It keeps `gram` that of the rows `inside` the margin."""
    lengths = 0.7 ** torch.arange(24.0)[:, None]
    for _ in range(200):
        slack = 1 - signs * (x @ w)
        changed = (slack > 0) != inside
        gram += _gram(x[changed], torch.where(inside, -weights, weights)[changed])
        inside ^= changed
        gradient = w - 2 * c * (weights * signs * slack.clamp(min=0)) @ x
        step = -torch.linalg.solve(2 * c * gram + torch.eye(len(w)), gradient.double()).float()
        hinges = (slack - lengths * signs * (x @ step)).clamp(min=0)
        values = (w + lengths * step).square().sum(dim=1) / 2 + c * hinges.square() @ weights
        w = w + lengths[values.argmin()] * step
        if -gradient @ step < 1e-4 * values.min():
            return w
    raise RuntimeError(f"The SVM did not converge at C = {c}.")


def _gram(x: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """In double precision, since most of it is later taken away again."""
    return (x.double().T * weights) @ x.double()
