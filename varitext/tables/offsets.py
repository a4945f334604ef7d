"""The ways in which a row's numbers may point into its text: as character offsets, or as token numbers."""

import array
import bisect
import functools
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from varitext.tables.cells import EDGES, Cells, Number, Record, Site, is_quote
from varitext.tables.likeness import SURE, Text

NOWHERE: Site = ("", "none")
UNITS = {"characters": ("utf-32-le", 4), "bytes": ("utf-8", 1), "utf-16": ("utf-16-le", 2)}
# What the second number is, where counting begins, and what is counted. Of two that fit alike, the earlier holds.
READINGS = [
    f"{second} {base} {unit}" for unit in UNITS for base in (0, 1) for second in ("end", "last", "length", "none")
]

# A name decides nothing. It tells which two numbers to try as a pair, and how much a match of theirs means.
_ROLES = {
    "start": "start begin beg from",
    "end": "end stop to",
    "length": "len length",
    "place": "offset pos position index idx span head",
}
_OTHER_UNITS = {"id", "time", "sec", "second", "ms", "hour", "day", "date", "year", "page", "line", "frame"}


class Name(NamedTuple):
    role: str
    stem: frozenset[str]
    of_tokens: bool


Quotes = dict[str, dict[int, set[str]]]  # By their first letter and their length, the longest first.


class Finding(NamedTuple):
    """A span is `quoted` by another value of the row, `aligned` with words, or that in a `loose` pair of numbers."""

    kind: str
    points: int
    site: Site
    start: Number
    end_site: Site = NOWHERE
    end: Number | None = None
    reading: str = ""
    span: tuple[int, int] = (0, 0)


@functools.lru_cache(maxsize=4096)
def name_of(site: Site) -> Name:
    outer, dot, key = site[1].rpartition(".")
    key = re.sub(r"\[\d*\]|#", "", key if dot else site[0]) + "".join(filter(outer.endswith, EDGES))
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", key)}
    words = {word if word in ("pos", "ms") else word.removesuffix("s") for word in words}
    # The evidence knows columns in lower case, in which "startChar" is one word.
    words = {part for word in words for part in re.split("(^start|start$|^begin|begin$|^end|end$)", word) if part}
    role = next((role for role, names in _ROLES.items() if words & {*names.split()}), "")
    stem = frozenset(words.difference(*map(str.split, _ROLES.values())))
    return Name("" if words & _OTHER_UNITS else role, stem, bool(words & {"token", "tok", "word", "head"}))


def is_field(key: str) -> bool:
    return key == "text" or name_of(("", f".{key}")).role != ""


@functools.lru_cache(maxsize=4096)
def named_pairs(sites: tuple[Site, ...]) -> dict[Site, Site]:
    """Each start with its end or its length."""
    names = {site: name_of(site) for site in sites}
    starts = [site for site, name in names.items() if name.role in ("start", "place")]
    ends = [site for role in ("length", "end") for site, name in names.items() if name.role == role]
    pairs = {start: end for start in starts for end in ends if names[start].stem == names[end].stem}
    alone = len(starts) == len(ends) == 1 and names[starts[0]].role == "start" and names[ends[0]].role == "end"
    return {starts[0]: ends[0]} if alone else pairs


def numbers_of(record: Record) -> dict[Site, Number]:
    return {site: value for site, value in record.values.items() if isinstance(value, Number)}


def count_in(unit: str, text: str) -> int:
    encoding, size = UNITS[unit]
    return len(text.encode(encoding, "replace")) // size


def find_offsets(cells: Cells, text: Text) -> Iterator[Finding]:
    """Every reading that fits. A start that says "no span" is `blank`."""
    standing = {quote for quote in cells.quotes if quote and quote in text.lower}
    quotes: Quotes = {}
    for quote in sorted(standing, key=len, reverse=True):
        quotes.setdefault(quote[0], {}).setdefault(len(quote), set()).add(quote)
    joined = {"".join(quote.split()) for quote in standing if len(quote) > 1}
    for record in cells.records:
        numbers = {site: n for site, n in numbers_of(record).items() if not is_quote(site) or name_of(site).role}
        if not numbers:
            continue
        following = dict(itertools.pairwise(numbers))
        pairs = _listed_pairs(record) if record.listed else named_pairs(tuple(numbers))
        for site, start in numbers.items():
            end = numbers.get(pairs.get(site, NOWHERE))
            if start.value < 0 or (end and start.value == end.value == 0):
                yield Finding("blank", 0, site, start)
            elif start.value % 1 == 0 and start.value <= 4 * len(text.text):
                partner = pairs.get(site) or following.get(site, NOWHERE)
                yield from _as_characters(site, partner, site in pairs, record, numbers, text, quotes)
                yield from _as_tokens(site, partner, site in pairs, record, text, joined)


def _listed_pairs(record: Record) -> dict[Site, Site]:
    sites = list(record.values)
    nested = re.search(r"\[\]\[0\]$", sites[0][1]) or name_of(sites[0]).role == "place"
    if (len(sites) == 2 and nested) or (record.tagged and len(sites) != 3):
        return dict(zip(sites[::2], sites[1::2], strict=False))
    return {sites[0]: sites[1]} if record.tagged else {}


def _as_characters(
    site: Site,
    partner: Site,
    paired: bool,
    record: Record,
    numbers: dict[Site, Number],
    text: Text,
    quotes: Quotes,
) -> Iterator[Finding]:
    name, whole = name_of(site), text.text
    start, at_the_start = numbers[site], False
    for units, base in itertools.product([list(UNITS)] if whole.isascii() else [[unit] for unit in UNITS], (0, 1)):
        first = _character(whole, start.value - base, units[0])
        if not 0 <= first < len(whole) or whole[first].isspace():
            continue
        by_length = quotes.get(text.lower[first], {}).items()
        here = [quote for size, alike in by_length if (quote := text.lower[first : first + size]) in alike]
        at_a_word = not text.cuts_a_word(first) and not (name.of_tokens and paired)
        # Small numbers are ratings and classes more often than offsets, and most texts begin with a short word.
        unnamed = 0 if first < 6 else 3
        fits = []
        if here and not record.listed:
            points = SURE if name.role == "start" or (name.role == "place" and unnamed) else unnamed
            fits.append(("quoted", points * (len(here[0]) > 1 or text.unspaced), NOWHERE, "none", first + len(here[0])))
        if at_a_word and name.role in ("start", "place") and not (paired or record.listed or base):
            fits.append(("loose", min(unnamed, 2), NOWHERE, "none", first))
        for other in numbers if here else [partner] * (at_a_word and partner in numbers):
            named = paired and other == partner
            for second, value in _ends(start, numbers[other], "" if record.listed else name_of(other).role):
                if other == site or not first < (last := _character(whole, value - base, units[0])) <= len(whole):
                    continue
                if text.lower[first:last].rstrip() in here:
                    points = SURE if named or (unnamed and last - first > 2) else 2 * record.listed
                    fits.append(("quoted", points, other, second, last))
                if other != partner or not at_a_word or not text.has_words_at(first, last):
                    continue
                if named:
                    usual = second == ("length" if name_of(other).role == "length" else "end")
                    points = 3 * bool(first) if base else SURE if first else 1 + usual
                    at_the_start |= usual and not first
                    fits.append(("aligned", points, other, second, last))
                elif second != "length" and not base:
                    # Two numbers alone, or with a type, are more like a span than two of a row's many.
                    like_a_span = site[1] and "#" not in site[1] and (len(numbers) == 2 or record.tagged)
                    points = (SURE if first > 15 else max(unnamed, 1)) if like_a_span else min(unnamed, 2)
                    fits.append(("loose", points, other, second, last))
        for (kind, points, other, second, last), unit in itertools.product(fits, units):
            yield Finding(
                kind, points, site, start, other, numbers.get(other), f"{second} {base} {unit}", (first, last)
            )
    if paired and start.value <= (end := numbers[partner].value) <= len(whole) and not (end % 1 or name.of_tokens):
        # Without spaces no word shows its edges, and what is called a span is one even where it is off.
        called = site[1] and re.search("span|entit|answer|label|annot|mention", "".join(site))
        if text.unspaced or record.tagged or called or at_the_start:
            yield Finding("inside", SURE, site, start, partner)


def _ends(start: Number, second: Number, role: str) -> list[tuple[str, float]]:
    ends = [("end", second.value), ("last", second.value + 1)] * (role != "length")
    return [] if second.value % 1 else ends + [("length", start.value + second.value)] * (role != "end")


@functools.lru_cache(maxsize=4)
def places_in(unit: str, text: str) -> Sequence[int]:
    """The offset of each character in that unit, and of the end."""
    widths = {letter: count_in(unit, letter) for letter in set(text)}
    return array.array("q", itertools.accumulate(map(widths.__getitem__, text), initial=0))


def _character(text: str, offset: float, unit: str) -> int:
    if unit == "characters" or offset <= 0:
        return int(offset)
    at = bisect.bisect_left(places := places_in(unit, text), int(offset))
    return at if at < len(places) and places[at] == int(offset) else -1


def _as_tokens(
    site: Site, partner: Site, paired: bool, record: Record, text: Text, joined: set[str]
) -> Iterator[Finding]:
    start: Any = record.values[site]
    first, name, end = int(start.value), name_of(site), record.values.get(partner)
    named, deep = paired or name.role in ("start", "place"), "[][][]" in site[1] and not record.listed
    if not (named or joined or deep) or first > len(text.tokens):
        return
    for tokens, at in itertools.product((text.split, text.tokens), {first, max(first - 1, 0)}) if joined else ():
        if any(run.lower() in joined for run in itertools.accumulate(tokens[at : at + 20])):
            points = SURE if named and (first > 1 or paired) else 2 if at > 1 or (named and first) else 0
            yield Finding("word", points, site, start, partner if paired else NOWHERE)
            break
    if paired and isinstance(end, Number):
        size = end.value if name_of(partner).role == "length" else end.value - first
        if size >= 0 and size % 1 == 0 and first + size <= len(text.tokens):
            # Seconds of speech fit too, but they come to more than the few words of an entity.
            sure = name.of_tokens or record.tagged or (size < 2 and first > 0)
            short = size <= 2 and (first > 0 or site[1] != "")
            yield Finding("token", SURE if sure else 4 if short else min(first, 1), site, start, partner)
    elif deep or (named and name.of_tokens):
        yield Finding("token", SURE if first > 1 else 2, site, start)
