"""A lexicon from the user's own file: a word and its synonyms on each row."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator

from varitext import storage
from varitext.config.reading import ReadOptions
from varitext.errors import UserError
from varitext.formats.discovery import InputFile
from varitext.formats.names import format_of
from varitext.formats.reading import BadRow, read_tables
from varitext.languages import Language
from varitext.lexicon.headwords import Headwords
from varitext.lexicon.table import Choices

COLUMNS = ("word", "synonym")
WORD_HEADING = re.compile(r"(head|key|source|original|base)?[ _]?(words?|terms?)?|lemma|token|from|wort|mot|palabra")
SYNONYM_HEADING = re.compile(r"(s[iy]n[oó]n[iy]m|replacement|alternative|substitut|alias|variant)\w*|target|to|syns?")
SEPARATORS = re.compile("[,;|，、]")


def read_pairs(url: str, options: ReadOptions, headwords: Headwords, both_ways: bool) -> dict[str, Choices]:
    """Each usable word with its synonyms, at equal odds in every context."""
    entries: dict[str, dict[str, tuple[int, int, int]]] = defaultdict(dict)
    for word, cell in _rows(url, options, lambda row: headwords.skip(row.text, "the row is malformed")):
        synonyms = [text for text in map(_tidy, SEPARATORS.split(cell)) if text and text.lower() != word.lower()]
        if not word or not synonyms:
            headwords.skip(word or cell, "a word or its synonym is missing")
            continue
        pairs = [(word, text) for text in synonyms] + [(text, word) for text in synonyms if both_ways]
        for source, target in pairs:
            for spelling in headwords.spellings(source):
                entries[spelling][_in_running_text(target, headwords.language)] = (1, 1, 1)
    return dict(entries)


def _rows(url: str, options: ReadOptions, on_bad_row: Callable[[BadRow], object]) -> Iterator[tuple[str, str]]:
    status = storage.stat(url)
    if status is None:
        raise UserError(f"{url} does not exist. Check the path.")
    kind = options.format or format_of(url)
    if kind not in ("json", "jsonl", "parquet", "arrow"):
        options = options.replace(format=kind if kind in ("tsv", "excel") else "csv", columns=COLUMNS)
    order, is_first = 1, True
    try:
        for table in read_tables(InputFile(url, *status), options, on_bad_row):
            if table.num_columns != len(COLUMNS):
                raise UserError(f"{url} has {table.num_columns} columns, but --columns names 2.")
            if table.column_names[0] != COLUMNS[0] and _is_header(*table.column_names[::-1]):
                order = -1
            for cells in zip(*(column.to_pylist() for column in table.columns), strict=True):
                row = [_tidy(",".join(map(str, c)) if isinstance(c, list) else str(c or "")) for c in cells]
                if is_first and _is_header(*row[::-1]):
                    order = -1
                elif not (is_first and _is_header(*row)):
                    yield row[::order][0], row[::order][1]
                is_first = False
    except UserError as error:
        if "--columns" not in str(error):
            raise
        raise UserError(
            f"{url} does not have two columns. Put a word in the first and its synonym in the second, with a comma, "
            "a semicolon or a tab between them."
        ) from None


def _is_header(word: str, synonym: str) -> bool:
    return bool(word and WORD_HEADING.fullmatch(word.lower()) and SYNONYM_HEADING.fullmatch(synonym.lower()))


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _in_running_text(text: str, language: Language) -> str:
    """Spreadsheets and phones capitalise a cell's first letter. "ATM" and "New York" keep their capitals."""
    return text.lower() if text[1:].islower() and not language.capitalises_nouns else text
