"""The options that say how input files are read."""

import codecs
import dataclasses
import string

from varitext.config.options import Options, option
from varitext.errors import UserError

FORMATS = ("csv", "tsv", "jsonl", "json", "parquet", "arrow", "excel", "text", "labelled", "fasttext", "conll")
UNUSED = "_"  # In --columns, for a column of CoNLL that is not to be read.
# A key of a schema's metadata. It names the column in which spaces part several labels of a row.
MULTILABEL = b"varitext_multilabel"
QUOTINGS = ("csv", "none")
_DELIMITER_NAMES = {"\\t": "\t", "tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}


@dataclasses.dataclass(frozen=True)
class ReadOptions(Options):
    """How to read the input"""

    format: str | None = option(None, "the files' format (default: by suffix, then by content)", choices=FORMATS)
    columns: tuple[str, ...] = option(
        (), "names for the columns of a CoNLL file, or of one with no header", metavar="a,b", commas=True
    )
    delimiter: str | None = option(None, "one character, or 'tab' (default: sniffed)", metavar="CHAR")
    quoting: str | None = option(None, "whether quotes wrap fields or are text (default: sniffed)", choices=QUOTINGS)
    quote_char: str | None = option(None, 'the quote of a delimited file (default: ")', metavar="CHAR")
    rows_at: str | None = option(None, "where the rows lie in a JSON document, such as data.items", metavar="PATH")
    sheet: str | None = option(None, "the sheet to read from an Excel file that has several", metavar="NAME")
    encoding: str = option("utf-8", "the encoding of text files, such as latin-1 or utf-16", metavar="NAME")
    bad_rows: str = option("stop", "stop at a malformed row, or skip it and set it aside", choices=("stop", "skip"))
    drop_columns: tuple[str, ...] = option((), "columns to leave out of the output", metavar="a,b", commas=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            "".encode(self.encoding)
            b"\0\0\0\0".decode(self.encoding)
        except (LookupError, ValueError):
            raise UserError(f"--encoding is {self.encoding!r}. Give one such as utf-8, cp1252 or utf-16.") from None
        object.__setattr__(self, "encoding", codecs.lookup(self.encoding).name)
        if self.delimiter is not None:
            delimiter = _DELIMITER_NAMES.get(self.delimiter.lower(), self.delimiter)
            if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
                raise UserError(f"--delimiter is {self.delimiter!r}. Give one ASCII character, such as ';', or 'tab'.")
            object.__setattr__(self, "delimiter", delimiter)
        if (quote := self.quote_char) is not None:
            if len(quote) != 1 or quote not in string.punctuation or quote in f"{self.delimiter or '|'},;\\":
                raise UserError(f'--quote-char is {quote!r}. Give one mark that is no delimiter, such as "\'".')
            if self.quoting == "none":
                raise UserError("--quoting none says that no field is quoted. Leave out that, or --quote-char.")
        if self.rows_at is not None and not self.rows_at.strip(". "):
            raise UserError("--rows-at is blank. Give the path of the rows, such as data.items.")
        named = [name.casefold() for name in self.columns if name != UNUSED]
        if len(set(named)) < len(named):
            raise UserError(f"--columns is {','.join(self.columns)}. Give each column a name of its own.")

    def dropped(self, names: list[str]) -> list[str]:
        """Those of a file's columns that --drop-columns means: the exact name where there is one, else any case."""
        loose = {name.casefold() for name in self.drop_columns if name not in names}
        return [name for name in names if name in self.drop_columns or name.strip().casefold() in loose]
