"""Rows or whole families, as one batch."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

Row = Mapping[str, Any]


def flatten(items: Sequence[Any]) -> tuple[list[Row], torch.Tensor | None]:
    """The rows and, where the items are families, the place of each row's original, which is its family's first."""
    if not isinstance(items[0], list):
        return list(items), None
    sizes = torch.tensor([len(family) for family in items])
    return [row for family in items for row in family], (sizes.cumsum(0) - sizes).repeat_interleave(sizes)


def collate(items: Sequence[Any]) -> dict[str, Any]:
    """A tensor for each column of numbers, and a list for any other. Families also give "parents"."""
    rows, parents = flatten(items)
    batch = {name: _column([row[name] for row in rows]) for name in rows[0]}
    return batch if parents is None else batch | {"parents": parents}


def _column(values: list[Any]) -> Any:
    kinds = set(map(type, values))
    # Huge numbers, and lists of texts or of unequal lengths, make no tensor.
    with contextlib.suppress(RuntimeError, TypeError, ValueError):
        if kinds <= {bool, int, float}:
            return torch.tensor(values)
        if all(issubclass(kind, int | float | list | np.ndarray | torch.Tensor) for kind in kinds):
            return torch.stack([torch.as_tensor(value) for value in values])
    return values
