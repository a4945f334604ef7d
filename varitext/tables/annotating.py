"""The annotations of a batch of rows, whichever columns hold them."""

import pyarrow as pa

from varitext.tables.annotations import Annotations
from varitext.tables.columns import Columns
from varitext.tables.spans import Spans
from varitext.tables.tags import Tags


def read_annotations(rows: pa.RecordBatch, columns: Columns, where: str) -> Annotations | None:
    if columns.tags:
        return Tags(rows, columns.text[0], columns.tags, where)
    return Spans(rows, columns.text[0], columns.spans, where) if columns.spans else None
