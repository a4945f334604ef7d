"""Excel and OpenDocument workbooks. Every cell is read as text, as in a CSV file saved from the sheet."""

import datetime
import io
import itertools
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from varitext.errors import UserError, did_you_mean
from varitext.formats import headers
from varitext.formats.lookalikes import refuse_stand_in
from varitext.formats.schemas import untyped_table
from varitext.formats.source import Source
from varitext.formats.stray_rows import RepeatedHeaders

_TABLE_ROWS = 8192


def read_excel(source: Source) -> Iterator[pa.Table]:
    try:
        import python_calamine as calamine
    except ImportError:
        raise UserError(f"{source.url} is a workbook. To read it, run: pip install 'varitext[excel]'") from None
    with source.stream() as stream:
        content = stream.read()
    if not content:
        return
    refuse_stand_in(source.url, content)
    try:
        sheet = _sheet(source, calamine.CalamineWorkbook.from_filelike(io.BytesIO(content)))
    except calamine.CalamineError as error:
        raise UserError(f"{source.url} cannot be read as a workbook: {error}. Save it again, or as CSV.") from None
    if sheet is None:
        return
    cells = ([_text(cell) for cell in row[sheet.start[1] - sheet.end[1] - 1 :]] for row in sheet.iter_rows())
    after_gap: set[int] = set()
    rows = _filled_rows(source, cells, after_gap)
    sample = list(itertools.islice(rows, headers.SAMPLE_ROWS))
    if not sample:
        return
    names, first = headers.name_columns(sample, after_gap, source)
    source.pass_over("title", first - 1)
    source.pass_over("header", min(first, 1))
    repeated = RepeatedHeaders(source, names, first > 0)
    body = itertools.chain(sample[first:], rows)
    while batch := list(itertools.islice(body, _TABLE_ROWS)):
        table = pa.table([pa.array(column, pa.string()) for column in zip(*batch, strict=True)], names)
        yield untyped_table(names, repeated.removed(table).columns)


def _filled_rows(source: Source, rows: Iterator[list[str]], after_gap: set[int]) -> Iterator[list[str]]:
    filled = 0
    for row in rows:
        if any(map(str.strip, row)):
            filled += 1
            yield row
        else:
            source.pass_over("blank", 1)
            after_gap.add(min(filled, headers.SAMPLE_ROWS))


def _sheet(source: Source, workbook: Any) -> Any:
    wanted, names = source.options.sheet, workbook.sheet_names
    if wanted is not None and wanted not in names:
        raise UserError(f"{source.url} has no sheet {wanted!r}, only: {', '.join(names)}.{did_you_mean(wanted, names)}")
    shown = [sheet.name for sheet in workbook.sheets_metadata if str(sheet.visible).endswith(".Visible")]
    sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in ([wanted] if wanted else shown))
    filled = [sheet for sheet in sheets if sheet.height]
    if len(filled) > 1:
        listed = ", ".join(sheet.name for sheet in filled)
        raise UserError(f"{source.url} has several sheets: {listed}. Choose one with --sheet.")
    if not wanted and (hidden := [name for name in names if name not in shown]):
        source.note(f"hidden sheets are not read: {', '.join(hidden)}. --sheet reads one.")
    return filled[0] if filled else None


def _text(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e21:
        return str(int(cell))
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ")
    return str(cell)
