"""The kernel for rows that are dicts. Only the columns that it reads go through Arrow, so others may hold anything."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from varitext.config.settings import Settings
from varitext.errors import UserError
from varitext.kernel.augmenter import Augmenter
from varitext.tables.columns import find_column, given_ids, resolve_columns
from varitext.tables.intake import as_table
from varitext.tables.selection import Selection, conditions

Row = Mapping[str, Any]


def augment_rows(
    augmenter: Augmenter, rows: Sequence[Row], ids: Sequence[str], classes: Mapping[str, int] | None = None
) -> tuple[list[dict[str, Any]], Counter[str]]:
    """The rows and then their copies, with the counts of `Augmenter.run`."""
    table = _table(rows, augmenter.settings)
    columns = resolve_columns(table.schema, augmenter.settings)
    if columns.id:
        given_ids(table, columns)
    result = augmenter.run(table, pa.array(ids, pa.string()), class_counts=classes)
    edited = [name for name in (*columns.text, columns.tags, columns.spans) if name]
    by_id, made = dict(zip(ids, rows, strict=True)), []
    added = result.originals.column_names[table.num_columns :]
    for part, names in ((result.originals, added), (result.copies, edited + added)):
        for values in zip(*(part[name].to_pylist() for name in names), strict=True):
            new = dict(zip(names, values, strict=True))
            made.append({**by_id[new["aug_parent"]], **new})
    return made, result.counts


def given_id(row: Row, id_column: str) -> str:
    value = row[id_column] if id_column in row else row.get(find_column(_names([row]), id_column) or id_column)
    if value is None:
        raise UserError(f"A row has no id in {id_column!r}. Give each row an id of its own, or leave out id_column.")
    return str(value)


def count_classes(rows: Sequence[Row], settings: Settings) -> list[tuple[str, int]]:
    """Each class with its number of rows, for `balance`."""
    table = _table(rows, settings)
    return list(Selection(table, resolve_columns(table.schema, settings), settings).class_counts().items())


def _names(rows: Sequence[Row]) -> pa.Schema:
    return pa.schema([(name, pa.null()) for name in dict.fromkeys(name for row in rows for name in row)])


def _table(rows: Sequence[Row], settings: Settings) -> pa.Table:
    schema = _names(rows)
    selecting = [condition.column for condition in conditions(settings)]
    text, *others = resolve_columns(schema, settings)
    found = {find_column(schema, name) for name in (*text, *others, *selecting) if name}
    return as_table({name: [row.get(name) for row in rows] for name in schema.names if name in found}, "text")
