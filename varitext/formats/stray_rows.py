"""What a well-formed table can still hide: its header again among the rows, and rows inside a quoted field."""

import functools
import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from varitext.errors import UserError
from varitext.formats.source import Source

_PADDING = ' \t"\ufeff'  # Files that were joined keep their byte-order marks, and these hide an opening quote.
_MOST_REPEATS = 1000  # What Arrow's regular expressions allow.


class RepeatedHeaders:
    """Takes the header out of the rows of files that were joined end to end."""

    def __init__(self, source: Source, names: Sequence[str], has_header: bool) -> None:
        self._source, self._rows = source, 0
        self._names = [self._key(name, len(names)) for name in names]
        self._size = len("".join(names).encode())
        self._applies = (has_header or len(names) > 1) and any(map(str.isalpha, "".join(names)))

    def removed(self, table: pa.Table) -> pa.Table:
        before, self._rows = self._rows, self._rows + table.num_rows
        if not self._applies or not table.num_rows:
            return table
        width, repeats = table.num_columns, []
        ends = functools.reduce(np.add, (_buffers(column)[0] for column in table.itercolumns()))
        sizes = ends[1:] - ends[:-1]
        (places,) = ((sizes >= self._size) & (sizes <= self._size + 3 + 2 * width)).nonzero()
        if not len(places):
            return table
        is_name = f"(?i)^[{_PADDING}]*({'|'.join(map(re.escape, self._names))})[{_PADDING}]*$"
        for at in _matching(table.column(0), places, is_name):
            cells = [self._key(column[at].as_py(), width) for column in table.columns]
            if cells == self._names:
                repeats.append(at)
            elif sorted(cells) == sorted(self._names):
                raise UserError(
                    f"{self._source.url}: row {before + at + 1} is the header again, with the columns in another "
                    "order. Cut the file in two there, and name both parts."
                )
        self._source.pass_over("repeated_header", len(repeats))
        return table.take(np.delete(np.arange(table.num_rows), repeats)) if repeats else table

    @staticmethod
    def _key(cell: str, width: int) -> str:
        return cell.strip(_PADDING).lower() if width > 1 else cell.strip(_PADDING)


class SwallowedRows:
    """Finds fields whose every line would be a whole row, as when two stray quotes pair up."""

    def __init__(self, source: Source, names: list[str], delimiter: str) -> None:
        self._source, self._names, self._delimiter = source, names, delimiter
        self._rows = self._lines = self._first = 0

    def line_breaks(self, table: pa.Table) -> int:
        """How many line breaks the table's fields hold."""
        breaks = 0
        for at, column in enumerate(table.columns if table.num_rows else ()):
            offsets, data = _buffers(column)
            is_break = data == self._source.newline[0]
            found = int(np.count_nonzero(is_break))
            breaks += found
            if found and not self._source.options.quoting and len(self._names) <= _MOST_REPEATS:
                suspects = np.flatnonzero(is_break) if len(self._names) == 1 else self._tight_marks(data)
                if len(suspects):
                    self._examine(column, at, np.unique(np.searchsorted(offsets, suspects, "right") - 1))
        if self._lines and len(self._names) > 1 and self._source.options.dropped(self._names):
            raise UserError(f"{self._source.url}: {self._finding()} They may hold values of --drop-columns.")
        return breaks

    def passed(self, rows: int) -> None:
        self._rows += rows

    def report(self) -> None:
        if self._lines:
            self._source.note(self._finding())

    def _finding(self) -> str:
        lines = f"{self._lines:,} lines that look like rows" if self._lines > 1 else "a line that looks like a row"
        return (
            f"a quoted field swallowed {lines}, first in row {self._first:,}. If a stray quote did that, mend it, or "
            "give --quoting none where no field is quoted; --quoting csv says that the file is right."
        )

    def _tight_marks(self, data: np.ndarray) -> np.ndarray:
        """Where a value follows a delimiter at once. In prose, a space or the line's end does."""
        marks = np.flatnonzero(data[:-1] == ord(self._delimiter))
        return marks[data[marks + 1] > ord(" ")]

    def _examine(self, column: pa.ChunkedArray, at: int, rows: np.ndarray) -> None:
        mark, others = re.escape(self._delimiter), len(self._names) - 1
        cell, end = rf"[^{mark}\r\n]*", r"[\r\n]+"
        first, middle, last = (f"{cell}(?:{mark}{cell}){{{marks}}}" for marks in (others - at, others, at))
        for row in _matching(column, rows, f"^{first}{end}(?:{middle}{end})*{last}$"):
            self._first = self._first or self._rows + row + 1
            self._lines += len(re.findall(end, column[row].as_py()))


def _matching(column: pa.ChunkedArray, rows: np.ndarray, pattern: str) -> list[int]:
    """Those of the rows whose cell matches."""
    # `pa.array` would import pandas, which takes longer than reading most files.
    places = pa.Array.from_buffers(pa.int64(), len(rows), [None, pa.py_buffer(rows.astype(np.int64))])
    return places.filter(pc.match_substring_regex(column.take(places), pattern)).to_pylist()


def _buffers(column: pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    """The offsets and bytes of a column of text that a reader has just made."""
    array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    _, offsets, data = array.buffers()
    offsets = np.frombuffer(offsets, np.int32, len(array) + 1)
    return offsets, np.frombuffer(data or b"", np.uint8, offsets[-1])
