"""The loss of the multi-task view, and the consistency term of stacked augmentation."""

import math
from typing import Literal

import torch
from torch import Tensor

from varitext.errors import UserError


def mtv_loss(losses: Tensor, weights: Tensor, scale: float, parents: Tensor | None = None) -> Tensor:
    """An unbiased estimate of γ_O·J_O + γ_aug·J_aug, from each row's loss and its `aug_weight`.

    `scale` is the `loss_scale` of what the batch was drawn from. A batch of whole families also needs its `parents`.
    Dividing by the batch's own weight in place of `scale` would be biased: a batch of one row would lose its weight.
    """
    if losses.ndim != 1 or len(losses) != len(weights):
        raise UserError(
            f"The losses have the shape {tuple(losses.shape)}, for {len(weights)} weights. "
            "Give one loss for each row, as reduction='none' does."
        )
    losses = _at_least_float32(losses)
    total = (losses * torch.as_tensor(weights).to(losses)).sum()
    return scale * total / count_draws(len(losses), parents)


def soft_cross_entropy(logits: Tensor, probabilities: Tensor) -> Tensor:
    """Each row's loss against its `aug_probabilities`, for `mtv_loss`."""
    probabilities = torch.as_tensor(probabilities).to(logits.device)
    if logits.shape != probabilities.shape:
        raise UserError(
            f"The logits have the shape {tuple(logits.shape)}, and the soft labels {tuple(probabilities.shape)}. "
            "Give the model one output for each of the dataset's `classes`."
        )
    return -(probabilities * _at_least_float32(logits).log_softmax(dim=-1).clamp(min=-1e4)).sum(dim=-1)


def consistency_loss(
    logits: Tensor,
    weights: Tensor,
    scale: float,
    parents: Tensor,
    over_copies: Literal["mean", "sum"] = "mean",
) -> Tensor:
    """The divergence between the predictions for an original and its copies, as a weighted mean over families.

    Row i's original is row `parents[i]` of the batch. SDA takes the "sum" over an original's copies.
    """
    if over_copies not in ("mean", "sum"):
        raise UserError(f"over_copies is {over_copies!r}. Give 'mean' or 'sum'.")
    parents = parents.to(logits.device)
    divergence = js_divergence(logits, logits[parents]).reshape(len(logits), -1).mean(dim=1)
    share = torch.zeros_like(divergence).index_add(0, parents, torch.as_tensor(weights).to(divergence))
    if over_copies == "mean":
        share = share / (torch.bincount(parents, minlength=len(parents)) - 1).clamp(min=1)
    return mtv_loss(divergence, share[parents], scale, parents)


def js_divergence(logits: Tensor, others: Tensor) -> Tensor:
    """The Jensen-Shannon divergence in nats between two softmaxes over the last dimension."""
    # A masked class has the logit -inf, and 0 × inf would be NaN.
    p, q = (_at_least_float32(side).log_softmax(dim=-1).clamp(min=-1e4) for side in (logits, others))
    middle = torch.logaddexp(p, q) - math.log(2)
    return (p.exp() * (p - middle) + q.exp() * (q - middle)).sum(dim=-1) / 2


def count_draws(rows: int, parents: Tensor | None) -> Tensor | int:
    """How many things were drawn at random to make a batch: its rows, or its families."""
    return rows if parents is None else (parents == torch.arange(rows, device=parents.device)).sum()


def _at_least_float32(values: Tensor) -> Tensor:
    return values.to(torch.promote_types(values.dtype, torch.float32))
