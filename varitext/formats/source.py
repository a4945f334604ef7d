"""One input file as a reader sees it: its bytes, its text, and where its malformed rows go."""

import codecs
import contextlib
import dataclasses
import functools
import itertools
import re
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from varitext.config.reading import ReadOptions
from varitext.errors import UserError
from varitext.formats import limits
from varitext.formats.names import compression_of
from varitext.storage import open_input


@dataclasses.dataclass(frozen=True)
class BadRow:
    url: str
    line: int
    reason: str
    text: str


class Source:
    def __init__(self, url: str, options: ReadOptions, on_bad_row: Callable[[BadRow], object] | None = None) -> None:
        self.url = url
        self.options = options
        self._on_bad_row = on_bad_row
        self.head_is_all = False
        self.names: set[str] = set()  # Of the columns that a reader has asked `dropped` about.
        self._begun: Iterator[bytes] | None = None

    def dropped(self, names: list[str]) -> list[str]:
        self.names.update(names if self.options.drop_columns else ())
        return self.options.dropped(names)

    def reject(self, line: int, reason: str, row: bytes) -> None:
        """Stops at a malformed row, or sets it aside."""
        if self.options.bad_rows == "stop":
            raise UserError(
                f"{self.url}, line {line}: {reason}. Mend the row, or give --bad-rows skip to set such rows aside."
            )
        if self._on_bad_row:
            self._on_bad_row(BadRow(self.url, line, reason, row.decode().rstrip("\r\n")))

    @contextlib.contextmanager
    def stream(self) -> Iterator[pa.NativeFile]:
        """The file's bytes, decompressed."""
        with open_input(self.url) as file:
            compression = compression_of(self.url)
            yield pa.CompressedInputStream(file, compression) if compression else file

    @functools.cached_property
    def head(self) -> bytes:
        """The start of the text, for sniffing; it ends with a whole line unless the first is very long."""
        chunks, seen = self._decode(), b""
        while len(seen) <= limits.HEAD_BYTES and (chunk := next(chunks, b"")):
            seen += chunk
        self._begun = itertools.chain([seen], chunks)
        head = seen[: limits.HEAD_BYTES]
        if b"\0" in head[:4] or head[:64].count(b"\0") > 8:
            raise self._not_text(1)
        self.head_is_all = len(head) == len(seen)
        return head if self.head_is_all else head[: _last_line_end(head)] or head

    @functools.cached_property
    def newline(self) -> bytes:
        """A carriage return ends lines only in a file that is saved that way throughout."""
        first = re.search(rb"\r*\n|\r", self.head)
        return b"\r" if first and first[0] == b"\r" and self.head.count(b"\r") > self.head.count(b"\n") else b"\n"

    def chunks(self) -> Iterator[bytes]:
        """The whole text as UTF-8, cut between any two characters."""
        begun, self._begun = self._begun, None
        return begun or self._decode()

    def blocks(self) -> Iterator[tuple[int, bytes]]:
        """Runs of whole lines, each ended by `newline`, with the number of their first line."""
        newline, line, rest = self.newline, 1, b""
        for chunk in self.chunks():
            first, end = chunk.find(newline), chunk.rfind(newline) + 1
            if len(rest) + (first if end else len(chunk)) > limits.MAX_ROW_BYTES:
                raise limits.row_too_large(self.url, line)
            if end:
                block, rest = rest + memoryview(chunk)[:end], b""
                yield line, block
                line += count(block, newline)
            rest += chunk[end:]
        if rest:
            yield line, rest + newline

    def _decode(self) -> Iterator[bytes]:
        decoder = codecs.getincrementaldecoder(self.options.encoding)()
        line, mark = 1, "\ufeff"
        with self.stream() as stream:
            while True:
                raw = stream.read(limits.BLOCK_BYTES)
                try:
                    text = decoder.decode(raw, final=not raw)
                except UnicodeError as error:
                    good = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
                    raise self._not_text(line + good.decode(self.options.encoding, "replace").count("\n")) from None
                if not raw:
                    return
                if text and (chunk := text.removeprefix(mark).encode()):
                    yield chunk
                    line += count(chunk, b"\n")
                mark = "" if text else mark

    def _not_text(self, line: int) -> UserError:
        return UserError(
            f"{self.url}, line {line}: this is not {self.options.encoding.upper()} text. "
            "Give the file's encoding with --encoding, such as cp1252, latin-1 or utf-16."
        )


def count(data: bytes, byte: bytes) -> int:
    """`bytes.count`, several times as fast."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == byte[0]))


def _last_line_end(data: bytes) -> int:
    return data.rfind(b"\n") + 1 or data.rfind(b"\r") + 1
