"""A column's values as names: Hugging Face's label names where it has them, and otherwise as they are written."""

import json
import math
import re
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

_WHOLE = re.compile(r"(-?\d+)\.0")


class Labels(NamedTuple):
    """Row i has the labels names[index[i]]: none for a null, several for a list.

    Where rows have tags or spans, phrases[index[i]] are the parts of the text that those point to.
    """

    index: np.ndarray  # type: ignore[assignment]
    names: list[tuple[str, ...]]
    phrases: list[tuple[str, ...]] | None = None

    def take(self, rows: np.ndarray) -> "Labels":
        return self._replace(index=self.index[rows])


def class_names(schema: pa.Schema, column: str) -> list[str]:
    """The names that a Hugging Face ClassLabel gives to the numbers in this column, if any."""
    described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    feature = described.get("info", {}).get("features", {}).get(column) or {}
    feature = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
    names = feature.get("names")
    return names if isinstance(names, list) else []


def read_labels(table: pa.Table, column: str, named: bool = True) -> Labels:
    """A NaN is no label, and nor is a ClassLabel's -1. With `named` off, those and all other numbers stay numbers."""
    known = class_names(table.schema, column) if named else None
    values = table[column]
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    if pa.types.is_nested(values.type) or pa.types.is_null(values.type):
        distinct: dict[tuple[str, ...], int] = {}
        index = [distinct.setdefault(_names(value, known), len(distinct)) for value in values.to_pylist()]
        return Labels(np.array(index, np.int32), list(distinct))
    encoded = values.combine_chunks().dictionary_encode(null_encoding="encode")
    return Labels(
        np.array(encoded.indices, np.int32), [_names(value, known) for value in encoded.dictionary.to_pylist()]
    )


def labels_to_learn(table: pa.Table, column: str) -> Labels:
    """As `read_labels`, but the text "nan" is none either, since pandas' `astype(str)` writes it for a missing one."""
    labels = read_labels(table, column)
    if class_names(table.schema, column):
        return labels
    return labels._replace(names=[() if names == ("nan",) else names for names in labels.names])


def plain_name(text: str) -> str:
    """pandas writes 1.0 for 1 in any file in which a label is missing."""
    whole = _WHOLE.fullmatch(text := text.strip())
    return whole[1] if whole else text


def _names(value: Any, known: list[str] | None) -> tuple[str, ...]:
    if isinstance(value, list):
        return tuple(name for member in value for name in _names(member, known))
    if isinstance(value, float) and math.isnan(value) and known is not None:
        return ()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if known and isinstance(value, int) and -1 <= value < len(known):
        return (known[value],) if value >= 0 else ()
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    name = "" if value is None else plain_name(str(value))
    return (name,) if name else ()
