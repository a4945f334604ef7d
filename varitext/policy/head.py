"""The default classifier: a softmax head on the frozen encoder."""

import numpy as np
import torch
from torch.nn import functional

from varitext.classifier.softmax import BIAS, Design, fit_softmax

_UPDATES = 60
# Of the summed loss, from strong to weak; the inverse of scikit-learn's C.
_PENALTIES = (1.0, 0.3, 0.1, 0.03, 0.01, 0.003)


def fit_head(
    inputs: np.ndarray, targets: np.ndarray, held_inputs: np.ndarray, held_targets: np.ndarray
) -> dict[str, np.ndarray]:
    """The L2 penalty is the one with the least held-out log loss, since the reward needs honest probabilities."""
    centre = inputs.mean(axis=0)
    x, held_x = (
        torch.from_numpy(np.pad(rows - centre, ((0, 0), (0, 1)), constant_values=BIAS))
        for rows in (inputs, held_inputs)
    )
    best, least = np.zeros(0), np.inf
    for penalty in _PENALTIES:
        (matrix,) = fit_softmax(Design(x), targets, [np.ones(len(x))], [penalty], _UPDATES)
        held_loss = functional.cross_entropy(held_x @ matrix.T, torch.from_numpy(held_targets)).item()
        if held_loss >= least:
            break
        best, least = matrix.numpy(), held_loss
    weight = best[:, :-1].copy()
    return {"head.weight": weight, "head.bias": BIAS * best[:, -1] - weight @ centre}
