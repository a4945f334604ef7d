"""Builds the tables of originals and copies, with their ids, weights and scores."""

import functools
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from varitext.config.settings import MOST_COPIES
from varitext.kernel.sampling import Candidates
from varitext.models.memo import Model
from varitext.output.columns import PROBABILITIES
from varitext.tables.annotations import Annotations
from varitext.tables.columns import ADDED, COPY_MARK
from varitext.tables.nesting import paths_among, replaced, with_paths
from varitext.tables.whole import Teacher
from varitext.text.ranges import running_total
from varitext.text.texts import Texts

_EDITS = ADDED.field("aug_edits").type


class Parents(NamedTuple):
    """A batch of input rows."""

    rows: pa.RecordBatch
    ids: Texts
    source: str | None


def originals(parents: Parents, weights: np.ndarray, schema: pa.Schema) -> pa.RecordBatch:
    count, ids = parents.rows.num_rows, parents.ids.to_arrow()
    added = {
        "aug_id": ids,
        "aug_parent": ids,
        "aug_kind": _repeated("original", count),
        "aug_weight": _numbers(weights),
        "aug_edits": _lists(np.zeros(count + 1, np.int32), _repeated(None, 0)),
        "aug_source": _repeated(parents.source, count),
    }
    return _batch(parents.rows.columns, added, schema)


def edited(
    parents: pa.RecordBatch, candidates: Candidates, text: tuple[str, ...], annotations: Annotations | None
) -> dict[str, pa.Array]:
    """For each column or path that changes, the values that the copies have there."""
    if not len(candidates.kept):
        return {}
    rows, parents = candidates.rows[candidates.kept], with_paths(parents, text)
    texts = {name: side.take(candidates.kept) for name, side in zip(text, candidates.sides, strict=True)}
    bounds = candidates.bounds
    new = annotations.columns(texts[text[0]], rows, bounds.take(candidates.kept)) if annotations and bounds else {}
    return new | {name: _edited(side, parents[name], rows) for name, side in texts.items() if name not in new}


def copies(
    parents: Parents,
    weights: np.ndarray,
    candidates: Candidates,
    edits: tuple[str, ...],
    new: dict[str, pa.Array],
    schema: pa.Schema,
    by_row: bool = True,
) -> pa.RecordBatch:
    """`new` has a value for each copy, or else one for each place that its path leads to."""
    kept = candidates.kept
    rows, steps = candidates.rows[kept], candidates.edits[kept]
    changed = dict(new)
    # An item comes before the text inside it.
    for name, path in sorted(paths_among(parents.rows.schema, new).items(), key=lambda pair: len(pair[1].steps)):
        column, of_rows = (changed[path.column], None) if path.column in changed else (parents.rows[path.column], rows)
        changed[path.column] = replaced(column, path.steps, new[name], by_row, of_rows)
    given = [
        changed[name] if name in changed else parents.rows[name].take(_numbers(rows))
        for name in parents.rows.schema.names
    ]
    taken = steps >= 0
    names = _names(edits).take(steps[taken].astype(np.int64)).to_arrow()
    added = {
        "aug_id": parents.ids.take_joined(rows, _id_endings(), candidates.numbers[kept]).to_arrow(),
        "aug_parent": parents.ids.take(rows).to_arrow(),
        "aug_kind": _repeated("augmented", len(kept)),
        "aug_weight": _numbers(weights),
        "aug_edits": _lists(running_total(np.add.reduce(taken, axis=1)), names),
        "aug_source": _repeated(parents.source, len(kept)),
    }
    added |= {name: pa.array(scores[kept], from_pandas=True) for name, scores in candidates.scores.items()}
    return _batch(given, added, schema)


def with_probabilities(rows: pa.RecordBatch, sides: list[Texts], teacher: Teacher, embed: Model) -> pa.RecordBatch:
    shares = np.ascontiguousarray(teacher.probabilities(sides, embed), np.float32)
    column = pa.ListArray.from_arrays(np.arange(len(shares) + 1, dtype=np.int32) * shares.shape[1], shares.ravel())
    at = rows.schema.get_field_index(PROBABILITIES)
    return rows.set_column(at, rows.schema.field(at), column)


def _batch(given: list[pa.Array], added: dict[str, pa.Array], schema: pa.Schema) -> pa.RecordBatch:
    """A column that nothing fills is null."""
    count = len(given[0])
    names = schema.names[len(given) :]
    ours = [added[name] if name in added else pa.nulls(count, schema.field(name).type) for name in names]
    return pa.RecordBatch.from_arrays([*given, *ours], schema=schema)


def _edited(texts: Texts, column: pa.Array, rows: np.ndarray) -> pa.Array:
    edited = texts.to_arrow()
    if column.null_count:  # One side of a pair may be null.
        present = column.is_valid().take(_numbers(rows))
        edited = pa.Array.from_buffers(pa.string(), len(rows), [present.buffers()[1], *edited.buffers()[1:]])
    return edited if column.type in (edited.type, pa.null()) else edited.cast(column.type)


# These build arrays from their buffers, since `pa.array` takes microseconds a call and imports pandas.


def _numbers(values: np.ndarray) -> pa.Array:
    kind = pa.float64() if values.dtype == np.float64 else pa.int64()
    return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(values)])


def _lists(ends: np.ndarray, values: pa.Array) -> pa.Array:
    return pa.Array.from_buffers(_EDITS, len(ends) - 1, [None, pa.py_buffer(ends)], children=[values])


@functools.lru_cache(maxsize=64)
def _names(names: tuple[str, ...]) -> Texts:
    return Texts.from_list(names)


@functools.cache
def _id_endings() -> Texts:
    return Texts.from_list([f"{COPY_MARK}{number + 1}" for number in range(MOST_COPIES)])


def _repeated(text: str | None, count: int) -> pa.Array:
    return _column_of(text, 1 << count.bit_length()).slice(0, count)


@functools.lru_cache(maxsize=16)
def _column_of(text: str | None, count: int) -> pa.Array:
    return pa.nulls(count, pa.string()) if text is None else _names((text,)).take(np.zeros(count, np.int64)).to_arrow()
