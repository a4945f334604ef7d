"""The numbers and strings of a row at any depth, in typed columns and in cells of JSON or Python literals."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from varitext.tables.literals import DEEPEST, scan, unescaped

Site = tuple[str, str]  # A column, and the fields within it, as in ("answers", ".start[]").
EDGES = (".start", ".begin", ".end")
OBJECT = "{…}"  # Stands for an object among the strings beside a number.
ESCAPED = -(1 << 40)  # The place of what lies in a string with escapes, where positions are lost.

_NUMBER = re.compile(r"\s*(-?\d{1,15})(\.\d*)?([eE][-+]?\d\d?)?\s*", re.ASCII)
_PAIR = re.compile(
    r"(?<![\w.])(\d{1,7})(?:[ \t:,|-]|, |\W{1,3}\w{1,12}=\W?)(\d{1,7})(?![\w.])[ \t:,|]*(?=([^\n;|]{0,200}))", re.ASCII
)
_FIELD = re.compile(r"[A-Za-z_][\w-]{0,39}", re.ASCII)
_MOST_FIELDS, _LONGEST_TUPLE, _LONGEST_VECTOR = 24, 5, 4096


class Number(NamedTuple):
    """`home` leads from the row to the stored value. If that is a string, the digits lie at `place` in it."""

    value: float
    home: tuple[Any, ...]
    place: tuple[int, int] | None = None
    written: str = ""


class String(NamedTuple):
    """`home` leads from the row to the stored value. In a literal, the string lies at `place`, with its quotes."""

    text: str
    site: Site
    home: tuple[Any, ...]
    place: tuple[int, int] | None


class Record(NamedTuple):
    """Values that belong together: an object's fields, the nth members of its lists, or the numbers of one list."""

    values: dict[Site, Number | str]
    strings: Sequence[String] = ()  # Those beside its numbers, and in lists beside them.
    listed: bool = False
    tagged: bool = False  # The list holds a string too, as in [4, 9, "LOC"].


class _Written(NamedTuple):
    text: str
    at: int
    place: tuple[int, int] | None = None  # Of a string.

    def __str__(self) -> str:
        return self.text


class Cells:
    """`is_phrase` tells the keys that are words of the text, which are values and not names of fields."""

    def __init__(self, row: Mapping[str, Any], is_phrase: Callable[[str], bool]) -> None:
        self.values: dict[Site, list[Number | str]] = defaultdict(list)
        self.records: list[Record] = []
        self.quotes: set[str] = set()
        self._is_phrase = is_phrase
        fields: dict[Any, Any] = {}
        for column, value in row.items():
            self._walk(value, (column, ""), (column,), False, fields, ())

    def _walk(self, value: Any, site: Site, home: tuple, written: bool, fields: dict, index: tuple) -> Any:
        if isinstance(value, np.ndarray | np.number) and value.size <= _LONGEST_VECTOR:
            value = value.tolist()
        if isinstance(value, str | _Written):
            text, at, place = (value, 0, None) if isinstance(value, str) else value
            string = String(text, site, home, place) if place or not written else None
            if number := _NUMBER.fullmatch(text):
                self.quotes.update([text.strip()] if len(text) > 1 or site[1] else ())
                value = Number(float(text), home, (at + number.start(1), at + number.end(1)), text.strip())
            elif (
                text.lstrip()[:1] in ("[", "{", "(") and not is_quote(site) and (parsed := _parse(text, at)) is not None
            ):
                return self._walk(parsed, site, home, True, fields, index)
            elif value := text.strip():
                self.quotes.add(value.lower())
                self._pairs_in(text, at, site, home)
            if string and value:
                _note(string, fields, index)
        elif isinstance(value, int | float | Decimal) and not isinstance(value, bool):
            value = Number(float(value), home) if value == value and -(10**15) < value < 10**15 else None
        elif site[1].count("[") + site[1].count(".") > DEEPEST:
            return None
        elif isinstance(value, dict):
            if any(member is not None for member in value.values()) and not site[1].endswith(EDGES):
                _note(String(OBJECT, site, home, None), fields, index)
            # In {"start": {"offset": 4}, "end": {"offset": 9}}, the two numbers belong together.
            return self._object(value, site, home, written, fields if site[1].endswith(EDGES) else {})
        elif isinstance(value, list | tuple):
            return self._list(value, site, home, written, fields, index)
        else:
            return None
        if value:
            self.values[site].append(value)
            if index not in fields:
                fields[index] = Record({}, _strings(fields, index))
                self.records.append(fields[index])
            fields[index].values[site] = value
        return value

    def _object(self, members: dict, site: Site, home: tuple, written: bool, fields: dict) -> None:
        present = [(key, member) for key, member in members.items() if member is not None]
        for key, member in present:
            name, index = str(key), ()
            self.values[site[0], site[1] + "{}"].append(name)
            if self._is_phrase(name) or len(present) > _MOST_FIELDS or not _FIELD.fullmatch(name):
                self.quotes.add(name.lower())
                name, index = "*", (key,)  # type: ignore[assignment]
            self._walk(
                member, (site[0], f"{site[1]}.{name}"), home if written else (*home, key), written, fields, index
            )

    def _list(self, members: list | tuple, site: Site, home: tuple, written: bool, fields: dict, index: tuple) -> None:
        if len(members) > _LONGEST_VECTOR and isinstance(members[0], float):  # Sound, or an image.
            return
        inner = site[0], site[1] + "[]"
        found = [
            self._walk(member, inner, home if written else (*home, at), written, fields, (*index, at))
            for at, member in enumerate(members)
        ]
        numbers = [member for member in found if isinstance(member, Number)]
        size = _LONGEST_TUPLE if len(numbers) <= _LONGEST_TUPLE else 2
        tagged = any(isinstance(member, str) and member for member in found)
        for first in range(0, len(numbers) - 1, size):
            self._add_list(numbers[first : first + size], site, _strings(fields, index), tagged)

    def _pairs_in(self, text: str, at: int, site: Site, home: tuple) -> None:
        """As in "4-9", "T1 LOC 4 9 Paris" or "start=4, end=9"."""
        for pair in _PAIR.finditer(text):
            if is_quote(site) and self._is_phrase(text):  # Such as a date.
                return
            numbers = [Number(int(pair[n]), home, (at + pair.start(n), at + pair.end(n))) for n in (1, 2)]
            self._add_list(numbers, (site[0], site[1] + "#"), (), False)
            self.quotes.add(pair[3].strip().lower())

    def _add_list(self, numbers: list[Number], site: Site, strings: Sequence[String], tagged: bool) -> None:
        self.records.append(
            Record({(site[0], f"{site[1]}[{n}]"): each for n, each in enumerate(numbers)}, strings, True, tagged)
        )


def _note(string: String, fields: dict, index: tuple) -> None:
    for depth in range(len(index) + 1):
        _strings(fields, index[:depth]).append(string)


def _strings(fields: dict, index: tuple) -> list:
    return fields.setdefault((String, *index), [])


def is_quote(site: Site) -> bool:
    """Whether it is where a span states its text."""
    return site[1].rstrip("[]").endswith(".text")


def _parse(text: str, base: int) -> Any:
    """With each value's position. None if the text is no literal."""

    def leaf(kind: str, written: str, at: int) -> _Written | None:
        if kind != "string":
            return _Written(written, base + at) if kind == "number" else None
        inner, place = written[1:-1], (base + at, base + at + len(written))
        return _Written(unescaped(inner), ESCAPED, place) if "\\" in inner else _Written(inner, base + at + 1, place)

    return scan(text, leaf)


def rewritten(row: Mapping[str, Any], changes: Mapping[Number | String, Any]) -> dict[str, Any]:
    """The row with these numbers moved, and these strings replaced. Nothing else changes, not even a cell's spacing."""
    moved, copied = dict(row), set[int]()
    for old in sorted(changes, key=lambda old: old.place or (0, 0), reverse=True):
        holder: Any = moved
        if not (change := changes[old]):
            continue
        for key in old.home[:-1]:
            if id(holder[key]) not in copied:
                holder[key] = holder[key].copy()
                copied.add(id(holder[key]))
            holder = holder[key]
        key, place = old.home[-1], old.place
        if not place:
            holder[key] = holder[key] + change if isinstance(old, Number) else change
        else:
            new = int(old.value) + change if isinstance(old, Number) else _literal(change, holder[key][place[0]])
            holder[key] = f"{holder[key][: place[0]]}{new}{holder[key][place[1] :]}"
    return moved


def _literal(text: str, quote: str) -> str:
    return repr(text) if quote == "'" else json.dumps(text, ensure_ascii=False)
