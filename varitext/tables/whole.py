"""What the kernel must know of a corpus as a whole, to augment one part of it."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import pyarrow as pa

from varitext.config.settings import Settings
from varitext.tables.columns import Columns, resolve_columns
from varitext.tables.evidence import observe
from varitext.tables.folding import KeySet


class Whole(NamedTuple):
    columns: Columns
    class_weights: Mapping[str, float] | None = None  # Under --balance.
    held_out: KeySet | None = None


def columns_of(table: pa.Table, settings: Settings, where: str = "the input") -> Columns:
    """Of a table that is the whole corpus."""
    text = resolve_columns(table.schema, settings, where).text
    return resolve_columns(table.schema, settings, where, observe(table, text, Counter()))
