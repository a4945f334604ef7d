"""L-BFGS on many independent problems at once, so that they share each matrix product."""

from collections import deque
from collections.abc import Callable

import torch

_MEMORY = 6
_ENOUGH_DECREASE = 1e-4

Objective = Callable[[torch.Tensor], tuple[torch.Tensor, torch.Tensor]]


def minimise(objective: Objective, start: torch.Tensor, updates: int) -> torch.Tensor:
    """Each row of `start` is a problem, and `objective` gives each row's value and gradient.

    There is no line search to wait for: a step that overshoots is taken back, and the row's next one is shorter.
    """
    point, (value, gradient) = start, objective(start)
    scale = 1 / gradient.norm(dim=1, keepdim=True).clamp(min=1e-12)
    length = torch.ones_like(scale)
    history: deque[tuple[torch.Tensor, torch.Tensor, torch.Tensor]] = deque(maxlen=_MEMORY)
    for _ in range(updates):
        step, shares = -gradient, []
        for moved, turned, inverse in reversed(history):
            shares.append(inverse * _dot(moved, step))
            step.addcmul_(turned, shares[-1], value=-1)
        step *= scale
        for (moved, turned, inverse), share in zip(history, reversed(shares), strict=True):
            step.addcmul_(moved, share - inverse * _dot(turned, step))
        step *= length

        new_value, new_gradient = objective(point + step)
        turned = new_gradient - gradient
        curvature, size = _dot(step, turned), _dot(turned, turned)
        convex = (curvature > 1e-12) & (size > 1e-18)
        history.append((step, turned, torch.where(convex, 1 / curvature, 0)))
        scale = torch.where(convex, curvature / size, scale)

        better = (new_value - value)[:, None] <= _ENOUGH_DECREASE * _dot(gradient, step)
        point, gradient = torch.where(better, point + step, point), torch.where(better, new_gradient, gradient)
        value, length = torch.where(better[:, 0], new_value, value), torch.where(better, 1, length / 2)
    return point


def _dot(one: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
    return torch.linalg.vecdot(one, other)[:, None]
