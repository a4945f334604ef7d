"""Fine-tuning of a whole transformer, under a linear head on the mean of a row's tokens, or of each word's."""

import copy
import functools
import itertools
from collections.abc import Iterator, Sequence

import numpy as np
import torch
import transformers

from varitext.evaluation.arms import Arm
from varitext.evaluation.backbone import Backbone
from varitext.evaluation.examples import Row
from varitext.evaluation.experiment import Problem
from varitext.evaluation.families import Families
from varitext.models.devices import running_on
from varitext.models.placing import Placed
from varitext.training.losses import consistency_loss, mtv_loss, soft_cross_entropy

UPDATES = 300
LEARNING_RATES = (2e-5, 1e-4)
_HEAD_RATE = 30  # Times the body's, since the head starts from nothing.


class FineTuner:
    """With one seed, arms with the same heads see them in the same batches. Each brings one of its copies."""

    tuned = "learning rate"
    search_trials = 1
    uses_seed = True

    def __init__(
        self,
        model: str,
        device: str,
        updates: int | None = None,
        batch_size: int = 16,
        rates: Sequence[float] = (),
        tagging: bool = False,
    ) -> None:
        self._backbone, self._tagging = Backbone(model, tagging), tagging
        self._device = Placed(lambda devices: devices[0], device)
        self._updates, self._batch_size = updates or UPDATES, batch_size
        self.tunings: Sequence[float] = rates or LEARNING_RATES
        self.search_tunings: Sequence[float] = [self.tunings[len(self.tunings) // 2]]
        self.described: dict[str, object] = {
            "name": "finetune",
            "updates": self._updates,
            "batch_size": batch_size,
            "revision": self._backbone.revision,
        }

    def fit(self, problem: Problem, arms: Sequence[Arm], tunings: Sequence[float]) -> np.ndarray:
        def fit_on(device: torch.device) -> np.ndarray:
            with running_on(device):
                train = functools.partial(self._train, problem, device)
                return np.array([[self._predict(*train(arm, rate), problem.asked) for rate in tunings] for arm in arms])

        return self._device.use(fit_on)

    def _train(
        self, problem: Problem, device: torch.device, arm: Arm, rate: float
    ) -> tuple[torch.nn.Module, torch.nn.Module]:
        families, classes, _, seed = problem
        torch.manual_seed(seed)
        body = copy.deepcopy(self._backbone.network).to(device).train()
        head = torch.nn.Linear(self._backbone.width, classes, device=device)
        groups = [{"params": body.parameters()}, {"params": head.parameters(), "lr": rate * _HEAD_RATE}]
        optimiser = torch.optim.AdamW(groups, lr=rate, fused=True)
        schedule = transformers.get_linear_schedule_with_warmup(optimiser, self._updates // 10, self._updates)
        scale = 1 / float(families.family_weights.mean())
        for batch in itertools.islice(batches(families, self._batch_size, seed), self._updates):
            (scale * batch_loss(head(self._backbone.vectors(body, batch.texts)), batch, arm)).backward()
            torch.nn.utils.clip_grad_norm_([*body.parameters(), *head.parameters()], 1.0)
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
        return body.eval(), head

    @torch.no_grad()
    def _predict(self, body: torch.nn.Module, head: torch.nn.Module, asked: list[Row]) -> np.ndarray:
        # Like lengths need little padding. A tagger's backbone sees to that itself.
        order = np.arange(len(asked)) if self._tagging else np.argsort([sum(map(len, row)) for row in asked])
        parts = np.array_split(order, -(-len(order) // (4 * self._batch_size)))
        logits = torch.cat([head(self._backbone.vectors(body, [asked[at] for at in part])) for part in parts])
        return logits.log_softmax(dim=1).cpu().numpy()[slice(None) if self._tagging else np.argsort(order)]


def batches(families: Families, size: int, seed: int) -> Iterator[Families]:
    """Without end: heads, each with a random one of its copies. In expectation, that is the loss over them all."""
    order, choice = np.random.default_rng(seed).spawn(2)
    counts = np.bincount(families.parents) - 1
    first = families.heads + np.cumsum(counts) - counts
    while True:
        for heads in np.array_split(order.permutation(families.heads), -(-families.heads // size)):
            copied = np.flatnonzero(counts[heads])
            rows = np.concatenate([heads, first[heads[copied]] + choice.integers(counts[heads[copied]])])
            parents = np.concatenate([np.arange(len(heads)), copied])
            texts = [families.texts[row] for row in rows]
            soft = None if families.probabilities is None else families.probabilities[rows]
            tags = families.tags and [families.tags[row] for row in rows]
            yield Families(texts, families.labels[rows], parents, families.family_weights[heads], soft, tags=tags)


def batch_loss(logits: torch.Tensor, batch: Families, arm: Arm) -> torch.Tensor:
    targets, parents = (
        logits.new_tensor(batch.targets(logits.shape[1])),
        torch.from_numpy(batch.parents).to(logits.device),
    )
    weights = logits.new_tensor(batch.weights(arm.original_weight))
    losses = soft_cross_entropy(logits, targets)
    if batch.tags:  # Each token counts alike, and a row of the batch's mean length as one.
        rows = torch.from_numpy(batch.of_targets(np.arange(len(weights)))).to(logits.device)
        losses = torch.zeros_like(weights).index_add(0, rows, losses) * (len(weights) / len(rows))
    loss = mtv_loss(losses, weights, 1.0, parents)
    return loss + arm.consistency * consistency_loss(logits, weights, 1.0, parents) if arm.consistency else loss
