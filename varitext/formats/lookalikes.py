"""Files that a reader would take, though what it gave would not be the user's texts."""

import re
from collections import Counter

from varitext.errors import UserError
from varitext.formats import headers
from varitext.formats.names import is_program
from varitext.formats.source import Source

_POINTER = re.compile(rb"version https://\S*git-lfs|(\.\./)*(\.git)?/annex/objects/")
_PAGE = re.compile(rb"\s*<(!doctype\s|html[\s>]|\?xml\s)", re.IGNORECASE)
_YAML_KEY = re.compile(r"""\s*(- )?["']?[\w./-]+["']?:( |$)""")
_YAML_ITEM = re.compile(r"\s*- |\s\s+\S")
_LABEL = r"[\w+/-]{1,40}(?: [\w/-]{1,20}){0,2}"
_COMMA = r"(?!(?<=\d),\d{3}\b),"  # Not that of 1,000.
_LABEL_PLACES = {
    "text,label": re.compile(rf"(?P<mark>;|{_COMMA}|\|+|::+|(?<! )@)(?P<space> ?)(?P<label>{_LABEL})\s*$"),
    "label,text": re.compile(rf"^(?P<label>{_LABEL}) ?(?P<mark>;|{_COMMA}(?! )|\|+|::+)(?P<space> ?)"),
}


def refuse_stand_in(url: str, start: bytes) -> None:
    """For what a failed checkout or download leaves under the name of the data."""
    if _POINTER.match(start):
        raise UserError(f"{url} is only a pointer to the data. Fetch the file with `git lfs pull` or `git annex get`.")
    if _PAGE.match(start):
        raise UserError(
            f"{url} is a web page or XML, as a failed download leaves it. Fetch the data again, or convert it to CSV."
        )


def refuse_unless_plain(source: Source, lines: list[str]) -> None:
    """For a file that is about to be read as one text a line, because nothing else fits."""
    otherwise = "If each whole line is a text, give --format text, which holds for every input."
    if is_program(source.url) or _is_yaml(lines):
        raise UserError(
            f"{source.url} looks like YAML, markup or code, which edits would break. "
            f"Convert its texts and labels to CSV or JSON Lines. {otherwise}"
        )
    for columns, place in _LABEL_PLACES.items():
        if mark := _label_mark(lines, place):
            named = headers.find_header([line.split(mark) for line in lines]) == 0 and _is_names(lines[0], mark)
            remedy = f"give --delimiter '{mark}'" + f" --columns {columns}" * (not named)
            raise UserError(
                f"{source.url} seems to hold a text and a label on each line, with {mark!r} between them. "
                f"If so, {remedy if len(mark) == 1 else 'put a tab in its place'}. {otherwise}"
            )


def _is_yaml(lines: list[str]) -> bool:
    lines = [line for line in lines if not line.lstrip().startswith(("#", "---"))]
    if not lines or not _YAML_KEY.match(lines[0]):
        return False
    return any(map(_YAML_ITEM.match, lines)) and all(_YAML_KEY.match(line) or _YAML_ITEM.match(line) for line in lines)


def _label_mark(lines: list[str], place: re.Pattern[str]) -> str | None:
    """The mark that sets a short value apart in nearly every line, if those values are like classes."""
    found, misses = [], 0
    for line in lines:
        if match := place.search(line):
            found.append(match)
        elif (misses := misses + 1) > len(lines) / 10:
            return None
    mark, times = Counter(match["mark"] for match in found).most_common(1)[0]
    if times < max(2, 0.9 * len(lines)):
        return None
    labels = {match["label"] for match in found}
    is_like_prose = mark in ",;" and any(match["space"] for match in found)
    return mark if not is_like_prose or 1 < len(labels) <= 0.75 * len(found) else None


def _is_names(line: str, mark: str) -> bool:
    return headers.known_names(line.split(mark)) > 0 or " " not in line
