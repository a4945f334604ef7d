"""The table of the rows that were made for classes as a whole."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from varitext.tables.columns import COPY_MARK
from varitext.tables.whole import Whole
from varitext.text.texts import Texts


class Made(NamedTuple):
    """`rows` has the `text`, and any of the output's own columns."""

    edit: str
    rows: pa.Table
    labels: np.ndarray
    weights: np.ndarray


def class_rows(made: Sequence[Made], sample: pa.Table, classes: list[str], whole: Whole, schema: pa.Schema) -> pa.Table:
    """A row's parent is the first sampled original of its class. It takes that one's label and split, and no more."""
    chosen, columns, tables = sample.filter(sample["chosen"]), whole.columns, [schema.empty_table()]
    first = pc.index_in(pa.array(classes), chosen["class"].combine_chunks())
    scale = np.array([(whole.class_weights or {}).get(name, 1.0) for name in classes])
    for edit, rows, labels, weights in (part for part in made if len(part.rows)):
        parents, texts = chosen.take(first.take(labels)), rows["text"].combine_chunks()
        # By its text, so that a row keeps its id from run to run. No copy's number is that long.
        numbers = pa.array(Texts.from_arrow(texts).digests() >> np.uint64(1) | np.uint64(1 << 63)).cast(pa.string())
        values = {name: rows[name] for name in rows.column_names if name != "text"} | {
            columns.text[0]: texts,
            **{name: parents[f"stored {name}"] for name in (columns.label, columns.split) if name},
            "aug_id": pc.binary_join_element_wise(parents["id"].cast(pa.string()), numbers, COPY_MARK),
            "aug_parent": parents["id"],
            "aug_kind": pa.repeat("augmented", len(rows)),
            "aug_weight": pa.array(weights * scale[labels]),
            "aug_edits": pa.array([[edit]] * len(rows), pa.list_(pa.string())),
        }
        filled = [
            values[field.name].cast(field.type) if field.name in values else pa.nulls(len(rows), field.type)
            for field in schema
        ]
        tables.append(pa.Table.from_arrays(filled, schema=schema))
    return pa.concat_tables(tables)
