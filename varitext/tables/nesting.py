"""The values at a path into a nested column, and the column with other values there. None becomes a Python object."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from varitext.formats.paths import Items, Path, Steps, find_path
from varitext.text.ranges import ranges


class Found(NamedTuple):
    """`field` has the values in all items, chosen or not. Those at `places` are chosen, and belong to `rows`."""

    field: pa.Array
    places: np.ndarray
    rows: np.ndarray

    @property
    def values(self) -> pa.Array:
        return self.field if len(self.places) == len(self.field) else self.field.take(self.places)


def paths_among(schema: pa.Schema, names: Iterable[str | None]) -> dict[str, Path]:
    """Those of the names that lead into a column."""
    paths = {}
    for name in names:
        if name and ("." in name or "[" in name) and (path := find_path(schema, name)) and path.steps:
            paths[name] = path
    return paths


def columns_with(schema: pa.Schema, names: Iterable[str]) -> list[str]:
    """The columns that these names are, or lead into."""
    paths = paths_among(schema, names := list(names))
    return list(dict.fromkeys(paths[name].column if name in paths else name for name in names))


def with_paths[Rows: (pa.Table, pa.RecordBatch)](table: Rows, names: Iterable[str | None]) -> Rows:
    """The table with a column for each name that is a path. Where a row may have several values, it holds lists."""
    for name, path in paths_among(table.schema, names).items():
        table = table.append_column(name, values_at(table, path))
    return table


def values_at[Rows: (pa.Table, pa.RecordBatch)](table: Rows, path: Path, with_nulls: bool = False) -> pa.Array:
    found = follow(table[path.column], path.steps)
    values, rows = found.values, found.rows
    if not path.several:
        places = np.full(len(table), -1)
        places[rows] = np.arange(len(rows))
        return values if len(rows) == len(table) else values.take(pa.array(places, mask=places < 0))
    if values.null_count and not with_nulls:
        values, rows = values.drop_null(), rows[np.asarray(values.is_valid())]
    return pa.ListArray.from_arrays(rows.searchsorted(np.arange(len(table) + 1)).astype(np.int32), values)


def follow(column: pa.Array | pa.ChunkedArray, steps: Steps) -> Found:
    array = _joined(column)
    rows = np.arange(len(array))  # It is -1 for an item that is not chosen.
    for step in steps:
        if array.type == pa.null():
            return Found(array, rows[:0], rows[:0])
        if isinstance(step, str):
            array = array.flatten()[array.type.get_field_index(step)]
        else:
            lists = np.arange(len(array)).repeat(_lengths(array))
            array, rows = array.flatten(), rows[lists]
            rows[~_chosen(array, lists, step)] = -1
    places = np.flatnonzero(rows >= 0)
    return Found(array, places, rows[places])


def replaced(
    column: pa.Array | pa.ChunkedArray,
    steps: Steps,
    values: pa.Array | None,
    by_row: bool = False,
    rows: np.ndarray | None = None,
) -> pa.Array:
    """The column, or these `rows` of it, with one of `values` for each that `follow` finds there, or for each row.

    None stands for nulls. The old values are not copied, and those of a dictionary only once.
    """
    array = _joined(column)
    field, places, _ = follow(array, steps)
    rows = np.arange(len(array)) if rows is None else rows
    if not len(places) or field.type == pa.null():
        return array.take(rows)
    is_chosen = np.zeros(len(field), bool)
    is_chosen[places] = True

    def filled(sources: np.ndarray, owners: np.ndarray) -> pa.Array:
        chosen = is_chosen[sources]
        if values is None:
            return field.take(pa.array(sources, mask=chosen))
        at = np.flatnonzero(chosen)
        new, pool = owners[at] if by_row else np.arange(len(at)), values
        if pa.types.is_dictionary(values.type):
            new, pool = np.asarray(values.indices)[new], values.dictionary
        if len(at) == len(sources):
            return _taken(pool.cast(field.type), new)
        sources[at] = len(field) + new
        return _taken(pa.concat_arrays([field, pool.cast(field.type)]), sources)

    return _rebuilt(array, steps, rows.copy(), np.arange(len(rows)), filled)


def _rebuilt(
    array: pa.Array, steps: Steps, places: np.ndarray, owners: np.ndarray, filled: Callable[..., pa.Array]
) -> pa.Array:
    """The values at `places`, each of which goes to the row in `owners`."""
    if not steps:
        return filled(places, owners)
    nulls = array.is_null().take(places) if array.null_count else None
    if isinstance(steps[0], str):
        children, at = array.flatten(), array.type.get_field_index(steps[0])
        made = [_taken(child, places) for child in children[:at] + children[at + 1 :]]
        made.insert(at, _rebuilt(children[at], steps[1:], places, owners, filled))
        return pa.StructArray.from_arrays(made, fields=list(array.type), mask=nulls)
    lengths = _lengths(array)
    sizes = lengths[places]
    items = _rebuilt(
        array.flatten(), steps[1:], ranges((lengths.cumsum() - lengths)[places], sizes), owners.repeat(sizes), filled
    )
    ends = pa.array(np.append(0, sizes.cumsum()).astype(np.int32))
    return pa.ListArray.from_arrays(ends, items, mask=nulls).cast(array.type)


def _taken(values: pa.Array, places: np.ndarray) -> pa.Array:
    if values.type != pa.string() or values.null_count:
        return values.take(places)
    from varitext.text.texts import Texts  # Twice as fast as Arrow, but it brings numba.

    return Texts.from_arrow(values).take(places).to_arrow()


def _chosen(items: pa.Array, lists: np.ndarray, step: Items) -> np.ndarray:
    import pyarrow.compute as pc

    chosen = np.ones(len(items), bool)
    for name, allowed in step.conditions if items.type != pa.null() else ():
        values = pc.struct_field(items, [name])
        try:
            chosen &= np.asarray(pc.is_in(values.cast(pa.string()), pa.array(allowed, pa.string())))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # A list or an object equals no word.
            chosen[:] = False
    if step.place is not None:
        owners = lists[chosen]
        edge = owners.searchsorted(owners, "left" if step.place >= 0 else "right")
        chosen[chosen.nonzero()] = np.arange(len(owners)) - edge == step.place
    return chosen


def _lengths(lists: pa.Array) -> np.ndarray:
    lengths = lists.value_lengths()
    return np.asarray(lengths.fill_null(0) if lengths.null_count else lengths)


def _joined(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(column, pa.Array):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
