"""Files of which only the texts count. They may be of another format than the corpus, and have other columns."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence

import pyarrow as pa

from varitext.config.reading import ReadOptions
from varitext.errors import UserError
from varitext.formats.column_types import is_list
from varitext.formats.discovery import InputFile
from varitext.formats.reading import read_tables
from varitext.tables.columns import find_column
from varitext.tables.intake import text_of


def text_tables(
    file: InputFile, reading: ReadOptions, text: Sequence[str], role: str, skipped: Counter[str] | None = None
) -> Iterator[tuple[pa.Table, list[str]]]:
    """Each table, with its text columns. Where the corpus's options do not fit the file, it is read as it comes."""
    reading, plain = reading.replace(drop_columns=()), ReadOptions(encoding=reading.encoding, bad_rows=reading.bad_rows)
    errors = []
    # With --bad-rows skip, options that do not fit would skip every row, so each is first tried without it.
    for bad_rows, options in dict.fromkeys(itertools.product(("stop", reading.bad_rows), (reading, plain))):
        try:
            for table in itertools.islice(read_tables(file, options.replace(bad_rows=bad_rows)), 1):
                _text_columns(table, text, file.url, role)
        except UserError as error:
            errors.append(error)
        else:
            tables = read_tables(file, options, None if skipped is None else lambda _: skipped.update(["malformed"]))
            return ((table, _text_columns(table, text, file.url, role)) for table in tables)
    raise errors[0]


def as_text(column: pa.Array) -> pa.Array:
    return text_of(column) if is_list(column.type) or column.type == pa.string() else column.cast(pa.large_string())


def _text_columns(table: pa.Table, text: Sequence[str], url: str, role: str) -> list[str]:
    names = [find_column(table.schema, name) for name in text]
    if len(text) == 1 and not names[0]:
        names = table.column_names if table.num_columns == 1 else [find_column(table.schema, "text")]
    if None in names:
        raise UserError(
            f"The {role} texts of {url} have no column {' and '.join(map(repr, text))}, "
            f"only {', '.join(map(repr, table.column_names[:20]))}. Name it as in the input."
        )
    for name in names:
        try:
            as_text(table[name].combine_chunks())
        except pa.ArrowException:
            raise UserError(f"The column {name!r} of the {role} texts of {url} holds no text.") from None
    return list(filter(None, names))
