"""A column's values as names: Hugging Face's label names where it has them, and otherwise as they are written."""

import json
import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from varitext.config.reading import MULTILABEL

_WHOLE = re.compile(r"(-?\d+)\.0")


class Labels(NamedTuple):
    """Row i has the labels names[index[i]]: none for a null, several for a list. `values` has those as they are stored.

    Where rows have tags or spans, phrases[index[i]] are the parts of the text that those point to, each with
    whether it is fixed: a column states it, and could not follow a change.
    """

    index: np.ndarray  # type: ignore[assignment]
    names: list[tuple[str, ...]]
    phrases: list[dict[str, bool]] | None = None
    values: Sequence[Any] = ()

    def of(self, row: int) -> tuple[str, ...]:
        return self.names[self.index[row]]

    def take(self, rows: np.ndarray | slice) -> "Labels":
        """It keeps only the names that those rows have, since a column of scores has as many as rows."""
        used, index = np.unique(self.index[rows], return_inverse=True)
        phrases = self.phrases and [self.phrases[at] for at in used.tolist()]
        return Labels(index.astype(np.int32), [self.names[at] for at in used.tolist()], phrases)

    def spellings(self) -> list[set[str]]:
        """For each of `names`, all that a user may call it, in lower case: a ClassLabel has a number too."""
        both = zip(self.names, (_names(value, None) for value in self.values), strict=True)
        return [{name.casefold() for names in forms for name in names or [""]} for forms in both]


def class_names(schema: pa.Schema, column: str) -> list[str]:
    """The names that a Hugging Face ClassLabel gives to the numbers in this column, if any."""
    described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    feature = described.get("info", {}).get("features", {}).get(column) or {}
    feature = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
    names = feature.get("names")
    return names if isinstance(names, list) else []


def read_labels(table: pa.Table, column: str) -> Labels:
    """A NaN is no label, and nor is a ClassLabel's -1."""
    known, stored = class_names(table.schema, column), table[column]
    if pa.types.is_dictionary(stored.type):
        stored = stored.cast(stored.type.value_type)
    if not known and (matrix := _indicators(stored)) is not None:
        index: Any
        rows, index = np.unique(matrix, axis=0, return_inverse=True)
        values: list[Any] = [np.flatnonzero(row).tolist() for row in rows]
    elif pa.types.is_nested(stored.type) or pa.types.is_null(stored.type):
        distinct: dict[tuple[str, ...], tuple[int, Any]] = {}
        index = [distinct.setdefault(_names(value, known), (len(distinct), value))[0] for value in stored.to_pylist()]
        values = [value for _, value in distinct.values()]
    else:
        encoded = stored.combine_chunks().dictionary_encode(null_encoding="encode")
        index, values = encoded.indices, encoded.dictionary.to_pylist()
        if has_joined_labels(table.schema, column):
            values = [value and value.split() for value in values]
    return Labels(np.array(index, np.int32), [_names(value, known) for value in values], values=values)


def has_joined_labels(schema: pa.Schema, column: str) -> bool:
    """Whether a reader has put a row's several labels into one text, with spaces between them."""
    return (schema.metadata or {}).get(MULTILABEL, b"").decode().casefold() == column.casefold()


def _indicators(column: pa.ChunkedArray) -> np.ndarray | None:
    """For one-hot lists, or lists of probabilities: whether each row has each class. A list of ids gives None."""
    kind = getattr(column.type, "value_type", pa.null())
    if not (pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)):
        return None
    lists = column.combine_chunks()
    widths = lists.value_lengths().drop_null().unique().to_pylist()
    if len(widths) != 1 or widths[0] < 2:
        return None
    given = np.asarray(lists.flatten().cast(pa.float64(), safe=False)).reshape(-1, widths[0])
    if not ((given >= 0) & (given <= 1)).all():
        return None
    matrix = np.zeros((len(lists), widths[0]), bool)
    matrix[np.asarray(lists.is_valid())] = (given > 0) & (given >= np.minimum(given.max(axis=1, keepdims=True), 0.5))
    return matrix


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
