"""The annotations of a batch of rows, whichever columns hold them."""

from collections.abc import Sequence

import pyarrow as pa

from varitext.config.settings import Settings
from varitext.errors import UserError
from varitext.formats.column_types import is_list
from varitext.tables.annotations import Annotations, Together
from varitext.tables.columns import Columns, find_column, text_and_tags
from varitext.tables.likeness import Text
from varitext.tables.samples import as_python
from varitext.tables.spans import Spans, stated_offsets
from varitext.tables.tags import Tags, tag_fault, tag_names


def read_annotations(rows: pa.RecordBatch, columns: Columns, where: str) -> Annotations | None:
    spans = Spans(rows, columns, where) if columns.spans or columns.offsets or columns.phrases else None
    tags = Tags(rows, columns.text[0], columns.tags, where) if columns.tags else None
    return Together(tags, spans) if tags and spans else tags or spans


def faults(table: pa.Table, text: Sequence[str], settings: Settings) -> list[tuple[int, str]]:
    """The rows of a reader's table whose --spans-column or tags do not fit their text, each with the reason."""
    named = settings.spans_column or text_and_tags(table.schema, settings)[1]
    if not named or not text or not (text_column := find_column(table.schema, text[0])):
        return []
    column, texts = find_column(table.schema, named), table[text_column]
    values = as_python(table[column]) if column else [None] * table.num_rows
    if not settings.spans_column:
        kinds = [texts.type, table[column].type if column else pa.null()]
        if not all(is_list(kind) or kind == pa.null() for kind in kinds):  # The fault is the column's, and no row's.
            return []
        names = tag_names(table.schema, column or named)
        reasons = (tag_fault(tokens, tags, names) for tokens, tags in zip(texts.to_pylist(), values, strict=True))
        return [(row, f"the row {reason}") for row, reason in enumerate(reasons) if reason]
    found = []
    for row, (value, words) in enumerate(zip(values, texts.to_pylist(), strict=True)):
        try:
            stated_offsets(value, named, Text(words))
        except UserError as error:
            found.append((row, f"in {column!r}, {str(error).removesuffix('.')}"))
    return found
