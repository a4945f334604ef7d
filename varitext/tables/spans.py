"""Character spans and phrases of a batch of rows: those that --spans-column names, and those found by value."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from varitext.errors import UserError, first_line
from varitext.formats.paths import Steps
from varitext.tables.annotations import Annotations
from varitext.tables.cells import Cells, Number, Site, String, is_quote, rewritten
from varitext.tables.columns import Columns
from varitext.tables.likeness import SURE, Text
from varitext.tables.offsets import NOWHERE, find_offsets, name_of, named_pairs, numbers_of, places_in
from varitext.tables.samples import as_dicts
from varitext.tables.span_values import Offsets, described
from varitext.tables.stale import Pointer, read_cells
from varitext.tables.surroundings import only
from varitext.text.bounds import Bounds
from varitext.text.texts import Texts

Changes = dict[Number | String, Any]  # By how much each number moves, and what each quote becomes.

_LAYOUTS = 'Give [start, end] pairs, or objects with "start" and "end", or with "answer_start" and "text".'
_COUNTING = (
    "Offsets count characters from 0 in the first --text-column, and the end is not included. "
    "If they count otherwise, leave out --spans-column."
)


class Spans(Annotations):
    def __init__(self, rows: pa.RecordBatch, apart: pa.RecordBatch, columns: Columns, steps: Steps, where: str) -> None:
        """`apart` has the same rows, with no text in another column. `steps` lead to the spans in their column."""
        self._moving, self._schema = columns.moved, rows.schema
        names = list(dict.fromkeys([*self._moving, *columns.phrases]))
        self._rows = as_dicts(rows.select(names))
        searched = self._rows if apart is rows else as_dicts(apart.select(names))
        sides = [[Text(value) for value in rows[name].to_pylist()] for name in columns.text]
        self._offsets: list[list[Offsets] | None] = []
        spans, types, guarded, others = [], [], [], []
        for row, values_around, *texts in zip(self._rows, searched, *sides, strict=True):
            cells, text = read_cells(values_around if columns.offsets or columns.phrases else {}, texts), texts[0].text
            offsets = _found(cells, texts[0], columns.offsets) if columns.offsets else []
            offsets = offsets and described(offsets, cells, text, self._moving)
            if columns.spans and offsets is not None:
                try:
                    offsets += stated_offsets(only(row[columns.spans], steps), columns.spans, texts[0], columns.offsets)
                except UserError as error:
                    raise UserError(f"In {columns.spans!r} of {where}, for the text {text[:60]!r}: {error}") from None
            self._offsets.append(offsets)
            offsets = offsets or []
            values = Counter(v for site, held in cells.values.items() if site[0] in columns.phrases for v in held)
            values -= Counter(
                q.text for q in {q for each in offsets for q in each.quotes} if q.site[0] in columns.phrases
            )
            phrases = [[span for v in values if isinstance(v, str) for span in side.phrases(v)] for side in texts]
            fixed = [each.span for each in offsets if each.is_fixed] + phrases[0]
            spans.append([each.span for each in offsets] + phrases[0])
            types.append([each.type for each in offsets] + [None] * len(phrases[0]))
            guarded.append({text[slice(*s)]: False for s in spans[-1]} | {text[slice(*s)]: True for s in fixed})
            others.append([[side.text[slice(*s)] for s in of] for side, of in zip(texts[1:], phrases[1:], strict=True)])
        super().__init__([text.text for text in sides[0]], spans, types, guarded, others)

    def fit(self, copies: Texts, rows: np.ndarray, bounds: Bounds) -> np.ndarray:
        return np.array([changes is not None for changes in self._all_changes(copies, rows, bounds)], bool)

    def columns(self, copies: Texts, rows: np.ndarray, bounds: Bounds) -> dict[str, pa.Array]:
        moved = [
            rewritten({name: self._rows[row][name] for name in self._moving}, changes or {})
            for row, changes in zip(rows.tolist(), self._all_changes(copies, rows, bounds), strict=True)
        ]
        try:
            return {
                name: pa.array([row[name] for row in moved], self._schema.field(name).type) for name in self._moving
            }
        except (pa.ArrowInvalid, OverflowError) as error:
            raise UserError(
                f"A copy's offsets do not fit the type of {' or '.join(map(repr, self._moving))}: {first_line(error)}. "
                "Store them as 32-bit integers."
            ) from None

    def _all_changes(self, copies: Texts, rows: np.ndarray, bounds: Bounds) -> Iterator[Changes | None]:
        each = zip(rows.tolist(), copies.to_list(), bounds.in_characters(copies), bounds.sound(), strict=True)
        for row, copy, spans, is_sound in each:
            # A turn that stays as it is keeps its offsets, even those that do not fit it.
            yield {} if copy == self.texts[row] else self._changes(row, copy, spans) if is_sound else None

    def _changes(self, row: int, copy: str, spans: list[list[int]]) -> Changes | None:
        text, offsets, changes = self.texts[row], self._offsets[row], Changes()
        for each, span in zip(offsets or (), spans, strict=False):
            shifts = [new - old for old, new in zip(each.span, span, strict=True)]
            if each.unit != "characters":
                before, after = places_in(each.unit, text), places_in(each.unit, copy)
                shifts = [after[new] - before[old] for old, new in zip(each.span, span, strict=True)]
            phrase = copy[slice(*span)]
            wanted: list[tuple[Any, Any]] = [*zip(each.numbers, shifts, strict=False)]
            wanted += [(each.length, shifts[1] - shifts[0])] if each.length else []
            wanted += [(quote, phrase * (phrase != quote.text)) for quote in each.quotes]
            for value, change in wanted:
                if changes.setdefault(value, change) != change or (change and value.place and value.place[0] < 0):
                    return None
        return None if offsets is None else changes


def _found(cells: Cells, text: Text, pointers: Sequence[Pointer]) -> list[Offsets] | None:
    """None if the row contradicts its columns, so that a copy could be stale."""
    wanted = {((p.column, p.fields), (p.end_column, p.end_fields), p.reading): p.kind for p in pointers}
    sites, readings = {site for site, _, _ in wanted}, {pointer.reading for pointer in pointers}
    columns = {pointer.column for pointer in pointers}
    offsets, placed, unplaced = [], set[Number](), set[Number]()
    for finding in find_offsets(cells, text):
        kind, end = wanted.get((finding.site, finding.end_site, finding.reading)), finding.end
        # The sample may have lacked this field, as it does a rare type of entity.
        new = finding.site not in sites and finding.site[0] in columns and finding.points == SURE and end
        if kind == finding.kind or (finding.kind == "quoted" and (kind or (new and finding.reading in readings))):
            second, _, unit = finding.reading.split()
            numbers = (finding.start, end) if end and second != "length" else (finding.start,)
            offsets.append(Offsets(finding.span, numbers, end if second == "length" else None, unit))
            placed.update(numbers)
        elif finding.kind == "blank":
            placed.add(finding.start)
        elif new and finding.kind in ("quoted", "aligned"):
            unplaced.add(finding.start)
    unplaced.update(n for record in cells.records for site, n in numbers_of(record).items() if site in sites)
    return None if unplaced - placed else offsets


def stated_offsets(value: Any, column: str, text: Text, found: Sequence[Pointer] = ()) -> list[Offsets]:
    """The spans in a cell of --spans-column, apart from those that were `found` to count otherwise."""
    cells, offsets = Cells({column: value}, lambda key: False), []
    taken = {_shape(p.fields) for p in found if p.column == column}
    spans = list(_stated(cells))
    if not spans and any(
        not isinstance(v, str) or site[1] in ("", "[]") for site, vs in cells.values.items() for v in vs
    ):
        raise UserError(f"{str(value)[:80]} is no span. {_LAYOUTS}")
    for site, numbers, length, end, quote in spans:
        start = numbers[0].value
        if start < 0 or end == 0 or _shape(site[1]) in taken:  # The first two say that a question has no answer.
            continue
        if not start < end <= len(text.text) or start % 1 or end % 1:
            raise UserError(
                f"the characters {start:.10g} to {end:.10g} are no span of its {len(text.text)}. {_COUNTING}"
            )
        span = int(start), int(end)
        if quote not in (None, (there := text.text[slice(*span)]).strip()):
            raise UserError(f"the characters {span[0]} to {span[1]} are {there!r}, not {quote!r}. {_COUNTING}")
        offsets.append(Offsets(span, numbers, length))
    return described(offsets, cells, text.text, [column])


def _shape(fields: str) -> tuple[int, str]:
    """A site without its keys, which may be phrases."""
    return fields.count("."), fields[fields.rfind("[") :] if fields.endswith("]") else fields.rpartition(".")[2]


def _stated(cells: Cells) -> Iterator[tuple[Site, tuple[Number, ...], Number | None, float, str | None]]:
    """Each start, with the numbers that move, any length, the end, and the text that the span is said to have."""
    named = any(name_of(site).role == "start" for site in cells.values if "." in site[1])
    for record in cells.records:
        numbers = {site: number for site, number in numbers_of(record).items() if not name_of(site).of_tokens}
        sites = tuple(numbers)
        if record.listed:
            # Beside objects with a start, a list of numbers is something else, such as a box on a page.
            if sites and not named and sites[0][1].find("#") < 1:
                yield sites[0], (numbers[sites[0]], numbers[sites[1]]), None, numbers[sites[1]].value, None
            continue
        texts = [value for site, value in record.values.items() if is_quote(site)]
        quote = next((value if isinstance(value, str) else value.written for value in texts), None)
        pairs = named_pairs(sites)
        for site, start in numbers.items():
            end_site = pairs.get(site, NOWHERE)
            said = quote if len(pairs) < 2 else None
            if "." not in site[1]:
                continue
            if name_of(end_site).role == "end":
                yield site, (start, numbers[end_site]), None, numbers[end_site].value, said
            elif end_site != NOWHERE:
                yield site, (start,), numbers[end_site], start.value + numbers[end_site].value, said
            elif name_of(site).role == "start" and (said or start.value < 0):
                yield site, (start,), None, start.value + len(said or ""), said
