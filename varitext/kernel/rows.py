"""The kernel for rows that are dicts. Only the columns that it reads go through Arrow, so others may hold anything."""

import contextlib
import functools
import json
import numbers
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from varitext.config.settings import Settings
from varitext.errors import UserError
from varitext.kernel.augmenter import Augmenter
from varitext.tables.balance import balance
from varitext.tables.columns import Columns, find_column, given_ids, resolve_columns
from varitext.tables.evidence import Evidence
from varitext.tables.folding import KeySet
from varitext.tables.intake import as_table, decoded
from varitext.tables.selection import Selection, conditions
from varitext.tables.split_column import marks_test_rows, observe_splits
from varitext.tables.stale import observe_rows
from varitext.tables.whole import Whole

Row = Mapping[str, Any]
_NESTED = (list, tuple, dict, np.ndarray)


class Findings(NamedTuple):
    """What some rows tell of their collection. `held_out` has the test rows' keys by each column that may mark them."""

    names: tuple[str, ...]
    evidence: Evidence
    held_out: dict[str, KeySet]


def look_at(rows: Sequence[Row], settings: Settings) -> Findings:
    columns = resolve_columns(_names(rows), settings)
    table = _table(rows, settings, columns)
    for name in _names(rows).names:
        if name not in table.column_names:
            with contextlib.suppress(ValueError, TypeError, OverflowError, pa.ArrowException):
                table = table.append_column(name, pa.array([row.get(name) for row in rows]))
    evidence: Evidence = Counter()
    observe_splits(table, columns.text, evidence)
    observe_rows(rows, columns.text, evidence)  # All of them, since a sample would depend on the runner's batches.
    marking = [columns.split] if columns.split else marks_test_rows(table.column_names, evidence)
    keys = {name: Selection(table, columns._replace(split=name), settings).held_out_keys() for name in marking}
    return Findings(tuple(_names(rows).names), evidence, {name: KeySet([found]) for name, found in keys.items()})


def merged(parts: Iterable[Findings]) -> Findings:
    evidence: Evidence = Counter()
    names, keys = set[str](), defaultdict(list)
    for part in parts:
        names.update(part.names)
        evidence.update(part.evidence)
        for name, found in part.held_out.items():
            keys[name].append(found.keys)
    return Findings(tuple(sorted(names)), evidence, {name: KeySet(found) for name, found in keys.items()})


def count_classes(rows: Sequence[Row], settings: Settings, findings: Findings) -> list[tuple[str, int]]:
    """Each class with its number of rows, for `balance`."""
    table, columns = _read(rows, settings, findings)
    return list(Selection(table, columns, settings).class_counts().items())


def augment_rows(
    augmenter: Augmenter, rows: Sequence[Row], ids: Sequence[str], findings: Findings, classes: Mapping[str, int] | None
) -> tuple[list[dict[str, Any]], Counter[str]]:
    """The rows and then their copies, with the counts of `Augmenter.run`."""
    table, columns = _read(rows, augmenter.settings, findings)
    if columns.id:
        given_ids(table, columns)
    held_out = _union(augmenter.held_out(columns.text), findings.held_out.get(columns.split or ""))
    result = augmenter.run(
        table, pa.array(ids, pa.string()), whole=Whole(columns, classes and balance(classes).weights, held_out)
    )
    by_id, made = dict(zip(ids, rows, strict=True)), []
    added = result.originals.column_names[table.num_columns :]
    for part, names in ((result.originals, added), (result.copies, columns.edited + added)):
        for values in zip(*(part[name].to_pylist() for name in names), strict=True):
            new = dict(zip(names, values, strict=True))
            parent = by_id[new["aug_parent"]]
            for name in new.keys() & columns.moved:
                if name not in parent:
                    del new[name]
                elif isinstance(parent[name], _NESTED):
                    new[name] = _with_numbers(parent[name], json.loads(new[name]))
            made.append({**parent, **new})
    return made, result.counts


def given_id(row: Row, id_column: str) -> str:
    value = row[id_column] if id_column in row else row.get(find_column(_names([row]), id_column) or id_column)
    if value is None:
        raise UserError(f"A row has no id in {id_column!r}. Give each row an id of its own, or leave out id_column.")
    return str(value)


def _names(rows: Sequence[Row]) -> pa.Schema:
    return pa.schema([(name, pa.null()) for name in dict.fromkeys(name for row in rows for name in row)])


def _read(rows: Sequence[Row], settings: Settings, findings: Findings) -> tuple[pa.Table, Columns]:
    """By the keys of the whole collection, since a batch may lack the one that names its split."""
    columns = resolve_columns(_names([rows[0], dict.fromkeys(findings.names)]), settings, evidence=findings.evidence)
    table = decoded(_table(rows, settings, columns), settings)
    resolve_columns(table.schema, settings, evidence=findings.evidence)  # Only now are the types known.
    return table, columns


def _table(rows: Sequence[Row], settings: Settings, columns: Columns) -> pa.Table:
    selecting = [find_column(_names(rows), each.column) or each.column for each in conditions(settings)]
    values = {name: [row.get(name) for row in rows] for name in (*columns.used, *selecting)}
    # As JSON, since Arrow has no type for [4, 9, "LOC"]. A list of classes stays a list.
    for name in filter(None, {*columns.moved, *columns.phrases, columns.label}):
        if name != columns.label or any(map(_is_deep, values[name])):
            values[name] = [json.dumps(v, default=_plain) if isinstance(v, _NESTED) else v for v in values[name]]
    return as_table(values, "text")


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def _is_deep(value: Any) -> bool:
    return isinstance(value, _NESTED) and (isinstance(value, dict) or any(isinstance(v, _NESTED) for v in value))


def _with_numbers(value: Any, moved: Any) -> Any:
    """The value in its own types, with the numbers that it has after its way through JSON."""
    if isinstance(value, dict):
        return dict(zip(value, map(_with_numbers, value.values(), moved.values()), strict=True))
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(_with_numbers, value, moved))
    if isinstance(value, np.ndarray):
        return np.array(_with_numbers(value.tolist(), moved), value.dtype)
    kind: Any = type(value)
    return moved if isinstance(value, str) else kind(moved) if isinstance(value, numbers.Number) else value


@functools.lru_cache(maxsize=1)
def _union(keys: KeySet, more: KeySet | None) -> KeySet:
    return KeySet([keys.keys, more.keys]) if more else keys
