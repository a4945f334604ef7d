"""The transformers `Trainer`, with the loss of the multi-task view."""

from collections.abc import Callable, Sequence, Sized
from typing import Any, Literal

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader, IterableDataset
from transformers import Trainer
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

from varitext.dataset.batches import flatten
from varitext.dataset.classes import UNLABELLED
from varitext.dataset.parts import WEIGHT
from varitext.dataset.stream import Stream
from varitext.errors import UserError
from varitext.output.columns import PROBABILITIES
from varitext.training.losses import consistency_loss, count_draws, mtv_loss, soft_cross_entropy

_PARENTS = "aug_parents"
_OURS = (WEIGHT, PROBABILITIES, _PARENTS)
_NO_WEIGHTS = f"The training rows have no {WEIGHT}. Keep that column when you tokenize, also in remove_columns=."


class MTVTrainer(Trainer):
    """Takes what `Trainer` takes, and weighs each training row by its `aug_weight`. Evaluation is not weighted.

    Rows that have `aug_probabilities` are trained on those, unless `soft_labels` is off.

    `consistency` is the factor of the Jensen-Shannon term, which needs `to_torch(families=True)`.
    `loss_scale` is worked out from the training set, unless that is a stream of another library's.
    """

    def __init__(
        self,
        *args: Any,
        loss_scale: float | None = None,
        consistency: float = 0.0,
        over_copies: Literal["mean", "sum"] = "mean",
        soft_labels: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        if self.compute_loss_func is not None:
            raise UserError("compute_loss_func gives no loss for each row. Override MTVTrainer.row_losses instead.")
        self.loss_scale, self.consistency, self.over_copies = loss_scale, consistency, over_copies
        self.soft_labels = soft_labels
        self.data_collator: Any = _WeightCollator(self.data_collator)
        self.model_accepts_loss_kwargs = False  # Then every version divides the loss by the batches of an update.

    def row_losses(self, logits: Tensor, labels: Tensor) -> Tensor:
        """The model's usual loss, for each row. For a label on every token, it is the row's mean."""
        logits = logits.float()
        if logits.ndim == 2 and (logits.shape[1] == 1 or self._problem() == "regression"):
            return functional.mse_loss(logits, labels.view_as(logits).float(), reduction="none").mean(dim=1)
        if labels.shape == logits.shape and self._problem() != "single_label_classification":
            return functional.binary_cross_entropy_with_logits(logits, labels.float(), reduction="none").mean(dim=1)
        smoothing = self.args.label_smoothing_factor
        if logits.ndim == 2:
            return functional.cross_entropy(
                logits, labels.squeeze(-1) if labels.ndim > 1 else labels, reduction="none", label_smoothing=smoothing
            )
        if type(self._bare_model()).__name__ in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.values():
            logits, labels = logits[:, :-1], labels[:, 1:]
        losses = functional.cross_entropy(logits.transpose(1, 2), labels, reduction="none", label_smoothing=smoothing)
        return losses.sum(dim=1) / (labels != UNLABELLED).sum(dim=1).clamp(min=1)

    def compute_loss(
        self, model: Any, inputs: dict[str, Any], return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        weights, parents = inputs.get(WEIGHT), inputs.get(_PARENTS)
        if not model.training:
            return super().compute_loss(model, inputs, return_outputs, num_items_in_batch)
        if weights is None:
            raise UserError(_NO_WEIGHTS)
        soft = inputs.get(PROBABILITIES) if self.soft_labels else None
        if "labels" not in inputs and soft is None:
            raise UserError("The training rows have no labels. Name their column label, and use encode_labels().")
        outputs = model(**_for_the_model(inputs))
        logits = outputs["logits"]
        losses = self.row_losses(logits, inputs["labels"]) if soft is None else soft_cross_entropy(logits, soft)
        loss = mtv_loss(losses, weights, self._scale, parents)
        if self.consistency:
            assert parents is not None
            term = consistency_loss(self._choices(logits), weights, self._scale, parents, self.over_copies)
            loss = loss + self.consistency * term
        if num_items_in_batch is not None:  # A short batch must count for less in its update than a full one.
            share = count_draws(len(weights), parents) / num_items_in_batch
            loss = loss * share * self.current_gradient_accumulation_steps
        return (loss, outputs) if return_outputs else loss

    def get_batch_samples(self, *args: Any, **kwargs: Any) -> tuple[list[Any], int]:
        batches, _ = super().get_batch_samples(*args, **kwargs)
        weighted = [batch for batch in batches if WEIGHT in batch]
        return batches, sum(int(count_draws(len(batch[WEIGHT]), batch.get(_PARENTS))) for batch in weighted)

    def prediction_step(self, model: Any, inputs: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        return super().prediction_step(model, _for_the_model(inputs), *args, **kwargs)

    def get_train_dataloader(self) -> DataLoader:
        data, args = self.train_dataset, self.args
        if self.consistency and not (isinstance(data, Stream) and data.families):
            raise UserError("The consistency term needs whole families. Train on to_torch(families=True).")
        self._scale = self.loss_scale or _loss_scale(data)
        if not isinstance(data, Stream):
            return super().get_train_dataloader()
        from accelerate.data_loader import prepare_data_loader

        inner = self.data_collator.inner if isinstance(self.data_collator, _WeightCollator) else self.data_collator
        loader = data.loader(
            self._train_batch_size,
            collate_fn=_WeightCollator(self._get_collator_with_removed_columns(inner, "Training")),
            num_workers=args.dataloader_num_workers,
            pin_memory=args.dataloader_pin_memory,
            persistent_workers=args.dataloader_persistent_workers,
            prefetch_factor=args.dataloader_prefetch_factor,
            drop_last=args.dataloader_drop_last,
        )
        # The stream divides itself among the ranks. Dividing it again would lose rows.
        return prepare_data_loader(loader, num_processes=1, process_index=0, dispatch_batches=False)

    def _get_dataloader(self, dataset: Any, *args: Any, **kwargs: Any) -> DataLoader:
        if isinstance(dataset, Stream):  # For evaluation, where Trainer divides the rows and gathers the results.
            dataset = flatten(list(dataset.undivided()))[0]
        return super()._get_dataloader(dataset, *args, **kwargs)

    def _set_signature_columns_if_needed(self) -> None:
        super()._set_signature_columns_if_needed()
        self._signature_columns.extend({WEIGHT, PROBABILITIES}.difference(self._signature_columns))

    def _bare_model(self) -> Any:
        model = self.accelerator.unwrap_model(self.model)
        return model.get_base_model() if hasattr(model, "get_base_model") else model

    def _problem(self) -> str | None:
        return getattr(getattr(self._bare_model(), "config", None), "problem_type", None)

    def _choices(self, logits: Tensor) -> Tensor:
        """Logits whose last dimension holds alternatives: the classes, or yes and no for each of several labels."""
        if logits.ndim != 2 or logits.shape[1] == 1 or self._problem() == "regression":
            raise UserError("The consistency term compares the classes of whole texts. Use consistency=0 here.")
        several = self._problem() == "multi_label_classification"
        return torch.stack([logits, torch.zeros_like(logits)], dim=-1) if several else logits


class _WeightCollator:
    """Carries the weights and soft labels past a collator that would drop them or stumble on them."""

    def __init__(self, inner: Callable[[list[Any]], Any]) -> None:
        self.inner = inner
        self.tokenizer = getattr(inner, "tokenizer", None)  # Trainer saves it with the model.

    def __call__(self, items: Sequence[Any]) -> Any:
        rows, parents = flatten(items)
        batch = self.inner([{name: value for name, value in row.items() if name not in _OURS} for row in rows])
        if WEIGHT in rows[0]:
            batch[WEIGHT] = torch.tensor([float(row[WEIGHT]) for row in rows])
        if PROBABILITIES in rows[0]:
            batch[PROBABILITIES] = torch.stack([torch.as_tensor(row[PROBABILITIES]) for row in rows])
        if parents is not None:
            batch[_PARENTS] = parents
        return batch


def _for_the_model(inputs: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in inputs.items() if name not in _OURS}


def _loss_scale(data: Any) -> float:
    if isinstance(data, Stream):
        return data.loss_scale
    if isinstance(data, IterableDataset) or not isinstance(data, Sized):
        raise UserError("The training set's total weight is unknown. Pass loss_scale=dataset.loss_scale.")
    rows: Any = data
    if WEIGHT not in (rows.column_names if hasattr(rows, "column_names") else rows[0]):
        raise UserError(_NO_WEIGHTS)
    if hasattr(rows, "select_columns"):  # Hugging Face's, which need not read its tokens for this.
        total = rows.with_format("arrow", [WEIGHT])[:][WEIGHT].to_numpy().sum()
    else:
        total = sum(float(rows[index][WEIGHT]) for index in range(len(rows)))
    if not total > 0:
        raise UserError(f"The training rows weigh nothing: their {WEIGHT} adds up to {total}. Reweight them.")
    return len(rows) / float(total)
