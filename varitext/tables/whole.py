"""What the kernel must know of a corpus as a whole, to augment one part of it."""

from collections.abc import Mapping
from typing import NamedTuple

from varitext.tables.columns import Columns
from varitext.tables.folding import KeySet


class Whole(NamedTuple):
    columns: Columns
    class_counts: Mapping[str, int] | None = None  # Under --balance.
    held_out: KeySet | None = None
