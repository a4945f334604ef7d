"""What a corpus's values tell of its columns. The evidence of its parts adds up, so no cut changes the outcome."""

import re
from collections import Counter
from collections.abc import Sequence

import pyarrow as pa

from varitext.formats.schemas import name_key
from varitext.tables.samples import sample
from varitext.tables.split_column import observe_splits
from varitext.tables.stale import observe_rows

Evidence = Counter[str]

_SEPARATOR = re.compile(rb"[\[{(\t :,|-]")
_MORE_THAN_A_NAME = re.compile(rb"[\[{(\t]|\d[ :,|-]\d|O[ ,][A-Z]|[A-Z][ ,][A-Z]{2}")


def observe(table: pa.Table, text: Sequence[str], evidence: Evidence) -> Evidence:
    """Add a table's evidence to that of the earlier tables of its file. `text` names the text columns."""
    observe_splits(table, text, evidence)
    if table.num_columns > len(text) and (rows := sample(table, [*map(name_key, text)], evidence)):
        observe_rows(rows, text, evidence)
    return evidence


def holds_classes(table: pa.Table, label: str, text: str) -> bool:
    """Whether a glance shows that the labels are no spans, tags or phrases, which spares a small table the evidence."""
    labels = table[label]
    if labels.type not in (pa.string(), pa.large_string()):
        return pa.types.is_primitive(labels.type)
    letters = b"".join(chunk.buffers()[2] or b"" for chunk in labels.chunks)
    if not _SEPARATOR.search(letters):
        return True
    if b" " in letters and any(str(labels[row]) in str(table[text][row]) for row in range(min(len(labels), 2))):
        return False
    return not _MORE_THAN_A_NAME.search(letters)
