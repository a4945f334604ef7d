"""Logistic regression. Models that share their rows train together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse

from varitext.classifier.lbfgs import minimise

BIAS = 0.2  # A constant feature about as large as the strongest real one, so that it converges with them.
_LEAST_LOG = -30  # Smaller shares change nothing, and would lead to subnormal numbers, which are slow.


class Consistency(NamedTuple):
    """The last rows are copies. Each model pulls each one's prediction towards its parent's, with these weights."""

    parents: np.ndarray
    weights: Sequence[np.ndarray]


class Design(NamedTuple):
    """The rows' features: those of `words`, if any, and then the dense ones. A bias is the last, and not penalised."""

    dense: torch.Tensor
    words: "sparse.csr_array | None" = None
    has_bias: bool = True

    @property
    def terms(self) -> int:
        return 0 if self.words is None else self.words.shape[1]

    def scores(self, matrix: torch.Tensor) -> torch.Tensor:
        """[class, row], from [class, feature]."""
        scores = matrix[:, self.terms :] @ self.dense.T
        return scores.add_(torch.from_numpy(self.words @ matrix[:, : self.terms].numpy().T).T) if self.terms else scores

    def gradient(self, slopes: torch.Tensor) -> torch.Tensor:
        """[class, feature], from [class, row]."""
        of_words = [torch.from_numpy(slopes.numpy() @ self.words)] if self.terms else []
        return torch.cat([*of_words, slopes @ self.dense], dim=1)


def fit_softmax(
    design: Design,
    targets: np.ndarray,
    row_weights: Sequence[np.ndarray],
    penalties: Sequence[float],
    updates: int,
    consistency: Consistency | None = None,
) -> torch.Tensor:
    """[model, class, feature]. Each minimises its weighted loss plus penalty x |W|² / 2.

    `targets` has each row's probability of each class.
    """

    features = design.dense

    def tensor(values: object) -> torch.Tensor:
        return torch.tensor(np.array(values), dtype=features.dtype, device=features.device)

    count, classes, width = len(penalties), targets.shape[1], design.terms + features.shape[1]
    scale = len(features) - (len(consistency.parents) if consistency else 0)  # It keeps the loss near 1.
    weights = tensor(row_weights)[:, None] / scale
    wanted = weights * tensor(targets).T.contiguous()
    penalty = tensor(penalties)[:, None, None] / scale * tensor([1] * (width - 1) + [not design.has_bias])
    if consistency:
        agreement = tensor(consistency.weights) / scale
        sides = (
            torch.from_numpy(consistency.parents).to(features.device),
            torch.arange(scale, len(features), device=features.device),
        )

    def objective(point: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        matrix = point.view(count, classes, width)
        logs = design.scores(matrix.view(-1, width)).view(count, classes, -1).log_softmax(dim=1)
        values = (penalty * matrix.square()).sum(dim=(1, 2)) / 2 - (wanted * logs).sum(dim=(1, 2))
        shares = logs.clamp_(min=_LEAST_LOG).exp()
        slopes = (shares * weights).sub_(wanted)
        if consistency:
            # Jensen-Shannon, as in varitext.training, with its gradient written out: autograd takes far longer.
            both = [shares.gather(2, rows.expand(count, classes, -1)) for rows in sides]
            middle = (both[0] + both[1]).div_(2)
            for rows, side in zip(sides, both, strict=True):
                terms = (side / middle).log_().mul_(side)
                total = terms.sum(dim=1, keepdim=True)
                values += (agreement * total[:, 0]).sum(dim=1) / 2
                terms.addcmul_(side, total, value=-1).mul_(agreement[:, None] / 2)
                slopes.scatter_add_(2, rows.expand_as(terms), terms)
        return values, (design.gradient(slopes.view(-1, len(features))).view_as(matrix) + penalty * matrix).flatten(1)

    return minimise(objective, features.new_zeros(count, classes * width), updates).view(count, classes, width)
