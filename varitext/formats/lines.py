"""Formats of one row a line: plain text, "label text", and fastText's `__label__` lines."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from varitext.config.reading import MULTILABEL
from varitext.errors import UserError
from varitext.formats.schemas import untyped_table
from varitext.formats.source import Source

FASTTEXT_MARK = "__label__"
_ZERO = pa.Array.from_buffers(pa.int32(), 1, [None, pa.py_buffer(bytes(4))])[0]  # `pa.scalar` would import pandas.
_FASTTEXT_LABEL = re.compile(rf"(?<![^ \t]){FASTTEXT_MARK}([^ \t]+)(?:[ \t]|$)")


def split_lines(block: bytes, newline: bytes) -> pa.StringArray:
    """A block's lines without their ends. Unlike `str.splitlines`, this leaves U+0085 and U+2028 in the text."""
    ends = np.flatnonzero(np.frombuffer(block, np.uint8) == newline[0])
    offsets = np.concatenate([[0], ends + 1]).astype(np.int32)
    return pc.ascii_trim(pa.StringArray.from_buffers(len(ends), pa.py_buffer(offsets), pa.py_buffer(block)), "\r\n")


def is_blank(texts: pa.Array) -> pa.BooleanArray:
    return pc.or_(pc.ascii_is_space(texts), pc.equal(pc.binary_length(texts), _ZERO))


def read_text(source: Source) -> Iterator[pa.Table]:
    names = _names(source, ["text"])
    for _, lines in _filled_lines(source, names):
        yield untyped_table(names, [lines])


def read_labelled(source: Source) -> Iterator[pa.Table]:
    names = _names(source, ["label", "text"])
    for numbers, lines in _filled_lines(source, names):
        labels, texts = _cut_first_word(pc.ascii_ltrim(lines, " \t"))
        # The format was told by its numbers, so any other first word is text that lost its label.
        if not source.options.format and (fit := pc.ascii_is_decimal(pc.ascii_ltrim(labels, "+-"))).false_count:
            for at in np.flatnonzero(~np.asarray(fit)):
                reason = "the line does not start with a number, as the others do (--format text reads them as text)"
                source.reject(int(numbers[at]), reason, lines[at].as_py().encode())
            labels, texts = labels.filter(fit), texts.filter(fit)
        yield untyped_table(names, [labels, texts])


def read_fasttext(source: Source) -> Iterator[pa.Table]:
    names = _names(source, ["label", "text"])
    for numbers, lines in _filled_lines(source, names):
        labels, texts = _cut_first_word(lines)
        several = False
        simple = pc.and_not(pc.starts_with(labels, FASTTEXT_MARK), pc.match_substring_regex(texts, FASTTEXT_MARK))
        labels = pc.utf8_slice_codeunits(labels, len(FASTTEXT_MARK))
        if simple.false_count:
            others = pc.invert(simple)
            pairs = zip(numbers[np.asarray(others)].tolist(), lines.filter(others).to_pylist(), strict=True)
            parsed = [_take_labels(source, number, line) for number, line in pairs]
            labels = pc.replace_with_mask(labels, others, pa.array([label for label, _ in parsed], pa.string()))
            texts = pc.replace_with_mask(texts, others, pa.array([text for _, text in parsed], pa.string()))
            labels, texts = labels.drop_null(), texts.filter(labels.is_valid())
            several = any(" " in label for label, _ in parsed if label)
        table = untyped_table(names, [labels, texts])
        yield table.replace_schema_metadata({MULTILABEL: names[0]}) if several else table


def _take_labels(source: Source, number: int, line: str) -> tuple[str | None, str]:
    """fastText allows several labels, anywhere in the line."""
    pieces = _FASTTEXT_LABEL.split(line)
    if len(pieces) == 1:
        source.reject(number, f"the line has no {FASTTEXT_MARK}", line.encode())
        return None, line
    text = "".join(pieces[::2])
    return " ".join(pieces[1::2]), text if pieces[-1] else text.rstrip(" \t")


def _filled_lines(source: Source, names: list[str]) -> Iterator[tuple[np.ndarray, pa.StringArray]]:
    for first, block in source.blocks():
        lines = split_lines(block, source.newline)
        blank = is_blank(lines)
        numbers = np.arange(first, first + len(lines))
        if blank.true_count:
            numbers, lines = numbers[~np.asarray(blank)], lines.filter(pc.invert(blank))
            source.pass_over("blank", blank.true_count)
        if len(lines) and numbers[0] == 1 and lines[0].as_py().split(None, len(names)) == names:
            numbers, lines = numbers[1:], lines.take(np.arange(1, len(lines)))
            source.pass_over("header", 1)
        if len(lines):
            yield numbers, lines


def _cut_first_word(lines: pa.StringArray) -> tuple[pa.StringArray, pa.StringArray]:
    if b"\t" in lines.buffers()[2].to_pybytes():
        pieces = pc.split_pattern_regex(lines, "[ \t]", max_splits=1)
    else:
        pieces = pc.split_pattern(lines, " ", max_splits=1)
    offsets = pieces.offsets.to_numpy()
    rest = pieces.values.take(pa.array(offsets[1:] - 1, mask=np.diff(offsets) == 1))
    return pieces.values.take(offsets[:-1]), rest.fill_null("")


def _names(source: Source, usual: list[str]) -> list[str]:
    given = list(source.options.columns)
    if given and len(given) != len(usual):
        raise UserError(
            f"{source.url} is read as lines of {' and '.join(usual)}, but --columns names {len(given)} columns. "
            "Give a name for each, or give the file's --format and --delimiter."
        )
    return given if given and sorted(given) != sorted(usual) else usual
