"""The weights of the multi-task view."""

import numpy as np


def share_out(totals: np.ndarray, parents: np.ndarray, original_weight: float) -> tuple[np.ndarray, np.ndarray]:
    """The weights of originals and of copies. Family i weighs `totals[i]`, and copy j belongs to `parents[j]`."""
    sizes = np.bincount(parents, minlength=len(totals))
    return np.where(sizes, original_weight, 1.0) * totals, (1 - original_weight) * totals[parents] / sizes[parents]
