"""The texts that must not be trained on: those of --held-out, and of the input's own test and validation splits."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa

from varitext.config.reading import ReadOptions
from varitext.config.settings import Settings
from varitext.errors import UserError
from varitext.formats.column_types import is_list
from varitext.formats.discovery import InputFile, discover
from varitext.formats.reading import read_tables
from varitext.tables.columns import find_column
from varitext.tables.folding import folded_keys
from varitext.tables.intake import text_of
from varitext.text.texts import Texts


def row_keys(table: pa.Table | pa.RecordBatch, text: Sequence[str]) -> np.ndarray:
    """The `folded_keys` of a table's rows."""
    batches = (
        table.select(list(text)).to_batches(1 << 14) if isinstance(table, pa.Table) else [table.select(list(text))]
    )
    keys = [folded_keys([Texts.from_arrow(_as_text(side)) for side in batch.columns]) for batch in batches]
    return np.concatenate([np.zeros(0, np.uint64), *keys])


def named_files(settings: Settings, reading: ReadOptions, output: str | None = None) -> list[InputFile]:
    """Those of --held-out. Of a folder that holds several splits, only the test and validation files count."""
    files: list[InputFile] = []
    for name in settings.held_out:
        found = discover(name, reading, settings.split, exclude=[output] if output else [])
        files += found.held_out or found.files
    return list(dict.fromkeys(files))


def keys_of_file(file: InputFile, reading: ReadOptions, text: Sequence[str]) -> np.ndarray:
    """A test file may be of another format than the corpus, and have fewer columns. Then it is read as it comes."""
    try:
        return _keys_of_tables(read_tables(file, reading.replace(drop_columns=(), bad_rows="stop")), text, file.url)
    except UserError as error:
        try:
            return _keys_of_tables(read_tables(file, ReadOptions(encoding=reading.encoding)), text, file.url)
        except UserError:
            if reading.bad_rows == "stop":
                raise error from None
    return _keys_of_tables(read_tables(file, reading), text, file.url)


def keys_of_found(file: InputFile, reading: ReadOptions, text: Sequence[str], notes: list[str]) -> np.ndarray:
    """For a file that only its name marks as a test set. It may be something else, such as test_results.csv."""
    try:
        return keys_of_file(file, reading, text)
    except UserError as error:
        notes.append(f"A file that is named like a test set was not held out. {error}")
        return np.zeros(0, np.uint64)


def _keys_of_tables(tables: Iterable[pa.Table], text: Sequence[str], where: str) -> np.ndarray:
    keys = [np.zeros(0, np.uint64)]
    for table in tables:
        names = [find_column(table.schema, name) for name in text]
        if len(text) == 1 and not names[0]:
            names = table.column_names if table.num_columns == 1 else [find_column(table.schema, "text")]
        if None in names:
            raise UserError(
                f"The held-out texts of {where} have no column {' and '.join(map(repr, text))}, "
                f"only {', '.join(map(repr, table.column_names[:20]))}. Name it as in the input."
            )
        try:
            keys.append(row_keys(table, list(filter(None, names))))
        except pa.ArrowException:
            raise UserError(f"The column {names[0]!r} of the held-out texts of {where} holds no text.") from None
    return np.concatenate(keys)


def _as_text(column: pa.Array) -> pa.Array:
    return text_of(column) if is_list(column.type) or column.type == pa.string() else column.cast(pa.large_string())
