"""The kernel for a collection that comes in parts: as tables, or as batches of dicts.

Of a dict, only the columns that the kernel reads go through Arrow, so others may hold anything.
"""

import contextlib
import functools
import json
import numbers
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from varitext.config.settings import Settings
from varitext.errors import UserError
from varitext.formats.paths import Steps, find_path
from varitext.formats.schemas import conform, unify
from varitext.kernel.augmenter import Augmenter
from varitext.tables.balance import balance
from varitext.tables.columns import Columns, find_column, given_ids, resolve_columns, unchanged
from varitext.tables.entity_names import Found, find_names
from varitext.tables.evidence import Evidence, observe, observe_closely
from varitext.tables.folding import KeySet
from varitext.tables.intake import as_table, decoded
from varitext.tables.nesting import columns_with, paths_among
from varitext.tables.samples import as_dicts
from varitext.tables.selection import Selection, conditions
from varitext.tables.split_column import marks_test_rows, observe_splits
from varitext.tables.surroundings import opened
from varitext.tables.text_faults import NoText, observe_texts
from varitext.tables.unpacking import named_columns
from varitext.tables.whole import Whole
from varitext.text.gazetteer import Gazetteer
from varitext.text.texts import Texts, numerals

Row = Mapping[str, Any]
_NESTED = (list, tuple, dict, np.ndarray)
_DICTS_AT_ONCE = 256  # Few enough to be freed before the garbage collector looks at them.


class Findings(NamedTuple):
    """What some rows tell of their collection. `held_out` has the test rows' keys by each column that may mark them."""

    names: tuple[str, ...]
    evidence: Evidence
    held_out: dict[str, KeySet]
    nested: pa.Schema  # Of the columns that paths lead into, or of all that tables have.
    kinds: frozenset[bool] = frozenset()  # Whether they were tables.


def look_at(rows: Sequence[Row] | pa.Table, settings: Settings) -> Findings:
    if isinstance(rows, pa.Table):
        table, columns = _read(rows, settings, None)
        return _findings(table, columns, settings, observe(table, columns.text, Counter()), table.schema)._replace(
            kinds=frozenset([True])
        )
    names = _names(rows)
    try:
        columns = resolve_columns(names, settings)
    except NoText as error:
        with contextlib.suppress(ValueError, TypeError, OverflowError, pa.ArrowException):
            error = error.seeing(pa.Table.from_pylist(list(rows[:50])))  # type: ignore[assignment]
        raise error from None
    table = _table(rows, settings, columns, names)
    nested = table.select(_entered(names, settings))
    for name in names.names:
        if name not in table.column_names:
            with contextlib.suppress(ValueError, TypeError, OverflowError, pa.ArrowException):
                table = table.append_column(name, pa.array([row.get(name) for row in rows]))
    evidence: Evidence = Counter()
    observe_splits(table, columns.text, evidence)
    observe_texts(table, columns.text, evidence)
    if nested.num_columns:
        rows = [{**row, **inner} for row, inner in zip(rows, as_dicts(opened(nested, columns.text)), strict=True)]
    # All of them, since a sample would depend on the runner's batches.
    observe_closely(rows, nested.schema, columns.text, evidence)
    return _findings(table, columns, settings, evidence, nested.schema)._replace(
        names=tuple(names.names), kinds=frozenset([False])
    )


def _findings(table: pa.Table, columns: Columns, settings: Settings, evidence: Evidence, typed: pa.Schema) -> Findings:
    marking = [columns.split] if columns.split else marks_test_rows(table.column_names, evidence)
    keys = {name: Selection(table, columns._replace(split=name), settings).held_out_keys() for name in marking}
    held_out = {name: KeySet([found]) for name, found in keys.items()}
    return Findings(tuple(table.column_names), evidence, held_out, typed)


def merged(parts: Iterable[Findings]) -> Findings:
    evidence: Evidence = Counter()
    names, keys, nested = set[str](), defaultdict(list), pa.schema([])
    kinds = frozenset[bool]()
    for part in parts:
        if len(kinds := kinds | part.kinds) > 1:
            raise UserError("Augment takes dicts or Arrow tables, and this collection has both. Give it one kind.")
        nested = unify({"some rows": nested, "others": part.nested})
        names.update(part.names)
        evidence.update(part.evidence)
        for name, found in part.held_out.items():
            keys[name].append(found.keys)
    return Findings(
        tuple(sorted(names)), evidence, {name: KeySet(found) for name, found in keys.items()}, nested, kinds
    )


def count_classes(rows: Sequence[Row] | pa.Table, settings: Settings, findings: Findings) -> list[tuple[str, int]]:
    """Each class with its number of rows, for `balance`."""
    table, columns = _read(rows, settings, findings)
    return list(Selection(table, columns, settings).class_counts().items())


def names_in(rows: Sequence[Row] | pa.Table, augmenter: Augmenter, findings: Findings) -> Found:
    table, columns = _read(rows, augmenter.settings, findings)
    return find_names(table, columns, augmenter.settings, _held_out(augmenter, columns, findings), "the input")


def _held_out(augmenter: Augmenter, columns: Columns, findings: Findings) -> KeySet:
    return _union(augmenter.held_out(columns.text), findings.held_out.get(columns.split or ""))


def _whole(
    augmenter: Augmenter,
    columns: Columns,
    findings: Findings,
    classes: Mapping[str, int] | None,
    gazetteer: Gazetteer | None,
) -> Whole:
    weights = balance(classes).weights if classes else None
    return Whole(columns, weights, _held_out(augmenter, columns, findings), gazetteer=gazetteer)


def ids_in(table: pa.Table, settings: Settings) -> pa.Array:
    """Those of the id column."""
    return given_ids(*_read(table, settings, None))


def augment_table(
    augmenter: Augmenter,
    table: pa.Table,
    name: str,
    findings: Findings,
    classes: Mapping[str, int] | None,
    gazetteer: Gazetteer | None,
) -> tuple[pa.Table, Counter[str]]:
    """Without an id column, an id is the table's `name` and the row's number."""
    table, columns = _read(table, augmenter.settings, findings)
    rows = np.arange(len(table))
    ids = Texts.from_list([f"{name}."]).take_joined(rows * 0, numerals(0, len(table)), rows).to_arrow()
    whole = _whole(augmenter, columns, findings, classes, gazetteer)
    result = augmenter.run(table, given_ids(table, columns) if columns.id else ids, whole=whole)
    # The originals are slices of `table`, and a pickle would hold all of it for each slice.
    return pa.concat_tables([result.originals.combine_chunks(), result.copies]), result.counts


def augment_rows(
    augmenter: Augmenter,
    rows: Sequence[Row],
    ids: Sequence[str],
    findings: Findings,
    classes: Mapping[str, int] | None,
    gazetteer: Gazetteer | None = None,
) -> tuple[Iterator[dict[str, Any]], Counter[str]]:
    """The rows and then their copies, with the counts of `Augmenter.run`."""
    table, columns = _read(rows, augmenter.settings, findings)
    if columns.id:
        given_ids(table, columns)
    whole = _whole(augmenter, columns, findings, classes, gazetteer)
    result = augmenter.run(table, pa.array(ids, pa.string()), whole=whole)
    by_id = dict(zip(ids, rows, strict=True))
    added = result.originals.column_names[table.num_columns :]
    edited = columns_with(table.schema, columns.edited)
    converted = {*columns.moved, *findings.nested.names, *(edited if columns.tags else ())}

    def made() -> Iterator[dict[str, Any]]:
        for part, names in ((result.originals, added), (result.copies, edited + added)):
            for some in part.select(names).to_batches(_DICTS_AT_ONCE):
                new = [{**by_id[parent]} for parent in some["aug_parent"].to_pylist()]
                for name, values in some.to_pydict().items():
                    for row, value in zip(new, values, strict=True):
                        if name not in converted:
                            row[name] = value
                        elif name in row:
                            row[name] = _changed(row[name], value)
                yield from new

    return made(), result.counts


def given_id(row: Row, id_column: str) -> str:
    value, path = row.get(id_column), None if id_column in row else find_path(_names([row]), id_column)
    if path:
        value = _one_at(row[path.column], path.steps)
    if value is None:
        raise UserError(f"A row has no id in {id_column!r}. Give each row an id of its own, or leave out id_column.")
    return str(value)


def _one_at(value: Any, steps: Steps) -> Any:
    for step in steps:
        if isinstance(step, str):
            value = value.get(step) if isinstance(value, Mapping) else None
        else:
            value = next((value[at] for at in step.of(value)), None) if isinstance(value, list) else None
    return value


def _names(rows: Sequence[Row]) -> pa.Schema:
    return pa.schema([(name, pa.null()) for name in dict.fromkeys(name for row in rows for name in row)])


def _read(rows: Sequence[Row] | pa.Table, settings: Settings, findings: Findings | None) -> tuple[pa.Table, Columns]:
    """By the keys and nested types of the whole collection, since a batch may lack the one that names its split."""
    if isinstance(rows, pa.Table):
        table = decoded(rows, settings)
        table = conform(table, findings.nested) if findings and table.schema != findings.nested else table
        return table, resolve_columns(table.schema, settings, evidence=findings.evidence if findings else None)
    assert findings
    known = _names([rows[0], dict.fromkeys(findings.names)])
    types = dict(zip(findings.nested.names, findings.nested.types, strict=True))
    typed = pa.schema([(name, types.get(name, pa.null())) for name in known.names])
    columns = resolve_columns(typed, settings, evidence=findings.evidence)
    table = _table(rows, settings, columns, known)
    if types:
        table = conform(table, unify({"some rows": table.schema, "others": findings.nested}))
    resolve_columns(table.schema, settings, evidence=findings.evidence)  # Only now are all types known.
    return table, columns


def _entered(names: pa.Schema, settings: Settings) -> list[str]:
    return list(dict.fromkeys(path.column for path in paths_among(names, named_columns(settings)).values()))


def _table(rows: Sequence[Row], settings: Settings, columns: Columns, names: pa.Schema) -> pa.Table:
    selecting = [find_column(names, each.column) or each.column for each in conditions(settings)]
    entered = _entered(names, settings)
    values = {name: [row.get(name) for row in rows] for name in columns_with(names, [*columns.used, *selecting])}
    # As JSON, since Arrow has no type for [4, 9, "LOC"]. A list of classes stays a list.
    for name in values.keys() & {*columns.moved, *columns.phrases, columns.label, *entered}:
        if name != columns.label or name in entered or any(map(_is_deep, values[name])):
            values[name] = [json.dumps(v, default=_plain) if isinstance(v, _NESTED) else v for v in values[name]]
    for name in unchanged(names, columns, settings) if settings.swaps_entities else ():
        values.setdefault(name, [None if row.get(name) is None else str(row[name]) for row in rows])
    return decoded(as_table(values, "text"), settings)


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def _is_deep(value: Any) -> bool:
    return isinstance(value, _NESTED) and (isinstance(value, dict) or any(isinstance(v, _NESTED) for v in value))


def _changed(value: Any, new: Any) -> Any:
    """The value in its own types, with the texts and numbers that it has after its way through JSON and Arrow."""
    if isinstance(value, str):
        return value if new is None else new if isinstance(new, str) else json.dumps(new, ensure_ascii=False)
    if isinstance(value, (*_NESTED, int, float)) and isinstance(new, str):
        new = json.loads(new)
    if isinstance(value, dict):
        keys = json.loads(json.dumps(dict.fromkeys(value)))
        return {key: _changed(member, new[name]) for (key, member), name in zip(value.items(), keys, strict=True)}
    if isinstance(value, list | tuple):
        are_words = all(isinstance(item, str) for item in value)  # Tokens and tags change in number.
        return (list if isinstance(value, list) else tuple)(new if are_words else map(_changed, value, new))
    if isinstance(value, np.ndarray):
        return np.array(_changed(value.tolist(), new), None if value.dtype.kind == "U" else value.dtype)
    kind: Any = type(value)
    return kind(new) if isinstance(value, numbers.Number) and new is not None else value


@functools.lru_cache(maxsize=1)
def _union(keys: KeySet, more: KeySet | None) -> KeySet:
    return KeySet([keys.keys, more.keys]) if more else keys
