"""How many bytes a table's values take."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def value_sizes(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """About how many bytes each value takes. A null takes none, like a column that is not there yet."""
    kind, types = column.type, pa.types
    if kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
        return _numbers(pc.binary_length(column))
    if types.is_struct(kind):
        return sum(map(value_sizes, column.flatten()), np.zeros(len(column), np.int64))
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        totals = np.concatenate([[0], np.cumsum(value_sizes(pc.list_flatten(column)))])
        return np.diff(totals[np.cumsum(_numbers(pc.list_value_length(column)))], prepend=0)
    return _numbers(pc.is_valid(column)) * 8


def _numbers(values: pa.Array | pa.ChunkedArray) -> np.ndarray:
    values = values.cast(pa.int64())
    return np.asarray(values.fill_null(0) if values.null_count else values)
