"""A committed output, for trainers."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from varitext.dataset.view import Dataset


def load(folder: str | os.PathLike[str], original_weight: float | None = None, split: str | None = None) -> "Dataset":
    """The version that is committed now, whatever later runs do. No row is read until it is asked for.

    Where the corpus has a `split` column, this holds the split that was augmented, so that nobody trains on test rows
    unawares. `split` names another, or "all".
    """
    from varitext.dataset.view import Dataset
    from varitext.output.snapshot import Snapshot

    dataset = Dataset.of(Snapshot(folder), split)
    return dataset if original_weight is None else dataset.reweight(original_weight)
