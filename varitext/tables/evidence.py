"""What a corpus's values tell of its columns. The evidence of its parts adds up, so no cut changes the outcome."""

from collections import Counter
from collections.abc import Sequence

import pyarrow as pa

from varitext.tables.split_column import observe_splits

Evidence = Counter[str]


def observe(table: pa.Table, text: Sequence[str], evidence: Evidence) -> Evidence:
    """Add a table's evidence to that of the earlier tables of its file. `text` names the text columns."""
    observe_splits(table, text, evidence)
    return evidence
