"""A training set, as the learners take it."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from varitext.evaluation.examples import Row
from varitext.output.weights import share_out


class Families(NamedTuple):
    """The heads of the families, then their copies. `labels` and `parents` have an entry for each of those.

    A head is an original, or a row that was made for a class. That has no copies, so no consistency term reaches it.
    """

    texts: list[Row]
    labels: np.ndarray
    parents: np.ndarray
    family_weights: np.ndarray
    probabilities: np.ndarray | None = None  # Under --soft-labels.
    notes: tuple[str, ...] = ()

    @property
    def heads(self) -> int:
        return len(self.family_weights)

    def weights(self, original_weight: float) -> np.ndarray:
        """The column `aug_weight`."""
        return np.concatenate(share_out(self.family_weights, self.parents[self.heads :], original_weight))

    def targets(self, classes: int) -> np.ndarray:
        """Each row's probability of each class."""
        return np.eye(classes, dtype=np.float32)[self.labels] if self.probabilities is None else self.probabilities

    def to_table(self) -> pa.Table:
        flat = self._replace(probabilities=np.zeros(0) if self.probabilities is None else self.probabilities.ravel())
        return pa.table({name: [values] for name, values in flat._asdict().items()})

    @classmethod
    def from_table(cls, table: pa.Table) -> "Families":
        texts, *numbers, notes = (column[0].values for column in table.columns)
        labels, parents, weights, flat = map(np.array, numbers)
        soft = flat.reshape(len(labels), -1) if len(flat) else None
        return cls(list(map(tuple, texts.to_pylist())), labels, parents, weights, soft, tuple(notes.to_pylist()))
