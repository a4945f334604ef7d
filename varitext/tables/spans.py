"""Character spans, in the layouts that people store them in: entities, or answers to questions."""

import json
from collections.abc import Callable
from typing import Any

import pyarrow as pa

from varitext.errors import UserError
from varitext.tables.annotations import Annotations, Span
from varitext.tables.columns import SPAN_STARTS

_ENDS = ("end", "answer_end", "end_offset", "end_char")
_LAYOUTS = 'Give [start, end] pairs, or objects with "start" and "end", or with "answer_start" and "text".'
_COUNTING = "Offsets count characters from 0 in the first --text-column, and the end is not included."

# Takes a span's start, end and stated text, and returns how far it moves.
Visit = Callable[[int, int, str | None], int]


class Spans(Annotations):
    def __init__(self, rows: pa.RecordBatch, text_column: str, spans_column: str, where: str) -> None:
        self._name = spans_column
        self._values = rows[spans_column].to_pylist()
        texts = [text or "" for text in rows[text_column].to_pylist()]
        self._spans = []
        for text, value in zip(texts, self._values, strict=True):
            try:
                self._spans.append(_read(text, value))
            except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
                cause = str(error) if isinstance(error, UserError) else f"{str(value)[:80]} is no span. {_LAYOUTS}"
                raise UserError(f"In {spans_column!r} of {where}, for the text {text[:60]!r}: {cause}") from None
        super().__init__(texts, self._spans)

    def moved(self, row: int, copy: str) -> dict[str, object] | None:
        if (starts := self.starts(row, copy)) is None:
            return None
        shifts = {span: start - span[0] for span, start in zip(self._spans[row], starts, strict=True)}
        return {self._name: _shifted(self._values[row], lambda start, end, _: shifts.get((start, end), 0))}


def _read(text: str, value: Any) -> list[Span]:
    spans = []

    def visit(start: int, end: int, stated: str | None) -> int:
        if start < 0 or end == 0:  # How data sets say that a question has no answer.
            return 0
        if not start < end <= len(text):
            raise UserError(f"the characters {start} to {end} are no span of its {len(text)}. {_COUNTING}")
        if stated not in (None, text[start:end]):
            raise UserError(f"the characters {start} to {end} are {text[start:end]!r}, not {stated!r}. {_COUNTING}")
        spans.append((start, end))
        return 0

    _shifted(value, visit)
    return spans


def _shifted(value: Any, visit: Visit) -> Any:
    """The value, with each span in it moved as `visit` says."""
    if value is None or value == "" or value == []:
        return value
    if isinstance(value, str):  # JSON in a CSV's cell.
        return json.dumps(_shifted(json.loads(value), visit), ensure_ascii=False)
    if isinstance(value, list):
        if isinstance(value[0], list | dict):
            return [_shifted(member, visit) for member in value]
        shift = visit(int(value[0]), int(value[1]), None)
        return [*(type(offset)(int(offset) + shift) for offset in value[:2]), *value[2:]]
    start, end = (next((key for key in keys if value.get(key) is not None), "") for keys in (SPAN_STARTS, _ENDS))
    if isinstance(value[start], list):  # SQuAD's layout: a list for each field.
        fields = [key for key in (start, end, "text") if value.get(key) is not None]
        spans = [
            dict(zip(fields, members, strict=True)) for members in zip(*(value[key] for key in fields), strict=True)
        ]
        spans = [_shifted(span, visit) for span in spans]
        return value | {key: [span[key] for span in spans] for key in fields}
    shift = visit(value[start], value[end] if end else value[start] + len(value["text"]), value.get("text"))
    return value | {key: value[key] + shift for key in (start, end) if key}
