"""Telling a table's header from the title above it, and from a first row of data."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from varitext.errors import UserError
from varitext.formats.source import Source

SAMPLE_ROWS = 50
TITLE_ROWS = 10

TEXT_NAMES = re.compile(
    r"(\w+[_ ])?(text|sentence|review|tweet|comment|content|message|question|utterance)s?[_ ]?\d?"
    r"|body|title|query|prompt|premise|hypothesis|answer|description|document",
    re.IGNORECASE,
)
_OTHER_NAMES = re.compile(
    r"(\w+[_ ])?(id|label|class|category|sentiment|intent|rating|score|name|date)s?|idx|index|target|split|timestamp",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"[-+]?\d[\d.,:/ -]*")
_DATED = re.compile(r"\b(19|20)\d\d\b|\w: ")  # As the lines under a title are: "Made in May 2024", "Source: shop".
_YEAR = re.compile(r"(19|20)\d\d")

Rows = Sequence[Sequence[str]]


def known_names(row: Sequence[str]) -> int:
    """How many of the cells are names that columns often have."""
    cells = [cell.strip() for cell in row if len(cell) < 40]
    return sum(bool(TEXT_NAMES.fullmatch(cell) or _OTHER_NAMES.fullmatch(cell)) for cell in cells)


def usual_width(rows: Rows) -> int:
    return Counter(map(len, rows)).most_common(1)[0][0] if rows else 0


def find_header(rows: Rows, after_gap: Collection[int] = ()) -> int | None:
    """The header's place among a table's first rows, or None where it has none.

    `after_gap` holds the places of the rows that follow an empty line.
    """
    if known_names(rows[0]) > 1 and _is_header(rows[0], rows[1:]):
        return 0
    filled = [_filled(row) for row in rows]
    for at, row in enumerate(rows[:TITLE_ROWS]):
        named = known_names(row) > 1 and usual_width(rows[at + 1 :] or [row]) == len(row)
        alone = "".join(row).strip().lower() == "text" and max(filled[at:]) == 1
        if named and _is_header(row, rows[at + 1 :]) and _are_titles(rows, at, after_gap):
            return at
        if alone and _are_titles(rows, at, after_gap):
            return at
        if alone and " " in "".join(rows[0]).strip() and not known_names(rows[0]):
            return None
    at = next((at for at, cells in enumerate(filled[:TITLE_ROWS]) if cells > 1 or not rows[at][0].strip()), 0)
    # Under a header of one name, the first cell to be filled beside it is data.
    if at and TEXT_NAMES.fullmatch(rows[0][0].strip()) and not known_names(rows[at]):
        at = 0
    return at if _is_header(rows[at], rows[at + 1 :]) else None


def name_columns(rows: Rows, after_gap: Collection[int], source: Source) -> tuple[list[str], int]:
    """The columns' names, empty where the header has none, and the place of the first row of data."""
    if given := source.options.columns:
        wanted = [name.casefold() for name in given]
        for at, row in enumerate(rows[:TITLE_ROWS]):
            if sorted(cell.strip().casefold() for cell in row) == sorted(wanted) and _are_titles(rows, at, after_gap):
                return [given[wanted.index(cell.strip().casefold())] for cell in row], at + 1
        if all(len(row) != len(given) for row in rows):
            raise UserError(
                f"{source.url} has {usual_width(rows)} columns, but --columns names {len(given)}. Give a name for each."
            )
        if known_names(rows[0]) == len(given) and not _recurs(rows[0], rows[1:]):
            source.note("the first row is read as data, since --columns gives other names. Is it a header?")
        return list(given), 0
    header = find_header(rows, after_gap)
    if header is None:
        raise _no_header(rows, source)
    return [cell.strip() for cell in rows[header]], header + 1


def _no_header(rows: Rows, source: Source) -> UserError:
    width = usual_width(rows)
    columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
    # The example is followed to the letter, so it names each column by what it holds.
    names = [f"column_{number}" for number in range(1, width + 1)]
    text = max(range(width), key=lambda at: (sum(c.strip().count(" ") for c in columns[at]), len(set(columns[at]))))
    names[text] = "text"
    if others := [at for at in range(width) if at != text and any(columns[at])]:
        label = min(others, key=lambda at: len(set(columns[at])))
        is_like_classes = len(set(columns[label])) < len(columns[label]) or len(rows) < TITLE_ROWS
        names[label] = "label" if is_like_classes else names[label]
    cells = ", ".join(repr(cell if len(cell) <= 30 else cell[:30] + "…") for cell in rows[0][:4])
    shown = "" if source.options.drop_columns else f" ({cells})"
    return UserError(
        f"{source.url} has no header: its first row{shown} looks like data. Name its {width} "
        f"column{'s' * (width > 1)} in order with --columns, such as --columns {','.join(names)}. "
        "If that row is the header, give its very names; if it is a title, remove it."
    )


def _are_titles(rows: Rows, header: int, after_gap: Collection[int]) -> bool:
    """Whether the rows above a would-be header can be passed over: they are no part of the table below it."""
    above, row, below = rows[:header], rows[header], rows[header + 1 :]
    if all(title[0].startswith("#") for title in above):
        return True
    is_set_apart = header in after_gap and not (header + 1 in after_gap and header + 2 in after_gap)
    is_set_apart = is_set_apart or not _filled(above[-1])
    if _filled(row) == 1:
        first = "".join(above[0]).strip()
        if " " not in first and known_names([first]):
            return False
        is_name = first.isidentifier() and first.islower()
        return is_set_apart or (not is_name and all(_DATED.search("".join(title)) for title in above[1:]))
    full = [title for title in above if len(title) == len(row) and _filled(title) >= _filled(row)]
    if _filled(above[0]) >= _filled(row) and (header > 2 or known_names(above[0])):
        return False
    if is_set_apart or not full:
        return True
    holds_texts = any(_is_prose(cell) and not _DATED.search(cell) for title in full[1:] for cell in title)
    return not holds_texts and not any(_recurs(other, below) for other in (*full, row))


def _recurs(row: Sequence[str], below: Rows) -> bool:
    """Whether one of its cells is also a value of that column."""
    body = (other for other in below if len(other) == len(row) and other != row)
    return any(cell.strip() and cell == value for other in body for cell, value in zip(row, other, strict=True))


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _is_header(row: Sequence[str], below: Rows) -> bool:
    cells = [cell.strip() for cell in row]
    if "text" in map(str.lower, cells) or known_names(cells) == len(cells):
        # A first row such as "change name,question" is data if its label comes again.
        return not (any(" " in cell for cell in cells) and len(cells) > 1 and _recurs(row, below))
    if len(cells) > 1 and cells == [str(number) for number in range(len(cells))]:
        return True
    body = [other for other in below if len(other) == len(row) and other != row]
    return sum(_vote(cell, [other[at].strip() for other in body]) for at, cell in enumerate(cells) if cell) >= 0


def _vote(cell: str, column: list[str]) -> int:
    """Above zero where a cell stands out from the column below it as a name does, below zero where it fits in."""
    values = [value for value in column if value]
    if cell in values:
        return -3
    if known_names([cell]):
        return 3 if " " not in cell else 1
    if _NUMBER.fullmatch(cell):
        return 0 if _YEAR.fullmatch(cell) and not any(map(_YEAR.fullmatch, values)) else -2
    if values and all(map(_NUMBER.fullmatch, values)):
        return 2
    if len(values) >= 8 and len(set(values)) <= len(values) // 4:
        return 1
    if _is_prose(cell):
        return -1
    return int(sum(map(_is_prose, values)) > len(values) / 2)


def are_values(column: Sequence[str]) -> bool:
    """Whether the cells are numbers or classes, and so not the ends of sentences."""
    return all(_NUMBER.fullmatch(cell.strip()) for cell in column) or len(set(column)) <= len(column) / 2


def _is_prose(cell: str) -> bool:
    return cell.count(" ") >= 3 or len(cell) > 60 or cell.endswith((".", "!", "。", "！"))
