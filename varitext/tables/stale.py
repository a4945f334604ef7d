"""Finding, in a sample of each file, the columns that a copy would leave stale, and deciding what to do about them."""

import json
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from varitext.errors import UserError
from varitext.formats.paths import Items
from varitext.formats.schemas import name_key
from varitext.tables.cells import Cells, Record, Site, is_quote
from varitext.tables.likeness import SURE, Text, likenesses
from varitext.tables.offsets import NOWHERE, READINGS, find_offsets, is_field, name_of
from varitext.tables.surroundings import Place, lies_at

_PREFIX = "stale/"
_NO_VALUE = {"null", "none", "nan", "n/a", "na", "-"}
_CLASS = re.compile(r"[a-z]\w{0,39}|[01]")
_MOST_RECORDS = 32
_SPANS = ("quoted", "aligned")
# What cannot be moved, and the share of a site's values that must be such. The first that holds is named.
_REFUSED = {
    "version": (0.6, "a version of the text"),
    "embedding": (0.8, "an embedding"),
    "tags": (0.75, "a value for each token of the text"),
    "length": (0.8, "the length of the text"),
    "characters": (0.75, "the positions of characters of the text"),
    "word": (0.75, "token numbers"),
    "token": (0.9, "numbers that fit the tokens of the text"),
    "loose": (0.8, "numbers that may be offsets into the text"),
    "inside": (0.9, "numbers that may be offsets into the text"),
    "aligned": (0.75, "numbers that may be offsets into the text"),
}


class Pointer(NamedTuple):
    """Where a span's two numbers lie, and which of the `READINGS` they have."""

    column: str
    fields: str
    end_column: str
    end_fields: str
    reading: str
    kind: str


class _Seen(NamedTuple):
    site: Site
    kind: str
    side: int
    end: Site
    reading: str


def read_cells(row: Mapping[str, Any], texts: Sequence[Text]) -> Cells:
    phrases: dict[str, bool] = {}  # Each of a document's spans has the same keys.

    def is_phrase(key: str) -> bool:
        if key not in phrases:
            phrases[key] = not is_field(key) and any(text.find(key) for text in texts)
        return phrases[key]

    return Cells(row, is_phrase)


def observe_rows(
    rows: Iterable[Mapping[str, Any]],
    text: Sequence[str],
    evidence: Counter[str],
    several: bool = False,
    other_turns: Collection[Place] = (),
) -> None:
    """Count the values at each site, those that fit each reading, and the points that these earn.

    With `several`, `text` names a list of texts, of which the one that fits best counts. Offsets at `other_turns`
    point into the texts of those, so only a quote counts there.
    """
    sides, counts = [name_key(name) for name in text], Counter[tuple]()
    for given in rows:
        row = {name_key(name): value for name, value in given.items()}
        texts = [*map(Text, row.pop(sides[0]) if several else [row.pop(name, None) for name in sides])]
        if not any(each.split for each in texts):
            continue
        if len(row) == 1 and _is_a_class(next(iter(row.values())), texts):  # A shortcut for the commonest table.
            counts.update([("rows", *row, ""), ("numbers", *row, "")])
            continue
        cells = read_cells(row, texts)
        cells.records = list(_first_of_each_site(cells.records))
        counts.update(("numbers", *site) for record in cells.records for site in _numbers(record.values))
        sites = {site: values for site, values in cells.values.items() if str(values[0]).lower() not in _NO_VALUE}
        counts.update(("rows", *site) for site in sites)
        best: dict[tuple, list[tuple[int, int]]] = {}
        for place, each in enumerate(texts):
            side, quoted, found = 0 if several else place, set(), defaultdict(list)
            for finding in find_offsets(cells, each):
                kind, written = finding.kind, finding.start.place
                if kind == "quoted" and finding.points == SURE:
                    quoted.add(each.lower[slice(*finding.span)])
                if kind in _SPANS and written and written[0] < 0:
                    kind = "inside"
                if kind in ("quoted", "blank") or not any(lies_at(finding.site, at) for at in other_turns):
                    key = (*finding.site, kind, side, *finding.end_site, finding.reading)
                    found[key].append((finding.points, finding.span[0]))
            for site, values in sites.items():
                for kind, points, size in likenesses("".join(site), values, each, quoted):
                    found[*site, kind, side, *NOWHERE, ""].append((points, size))
            best |= {key: hits for key, hits in found.items() if len(hits) > len(best.get(key, ()))}
        for key, hits in best.items():
            for points, size in hits:
                counts["hits", *key] += 1
                counts["points", *key] += points
                counts["sizes", *key] += size
                counts["squares", *key] += size**2
    evidence.update({_PREFIX + json.dumps(key, separators=(",", ":")): count for key, count in counts.items() if count})


def _is_a_class(value: Any, texts: list[Text]) -> bool:
    name = str(value).lower()
    return name not in _NO_VALUE and bool(_CLASS.fullmatch(name)) and not any(name in each.lower for each in texts)


def _first_of_each_site(records: list[Record]) -> Iterator[Record]:
    """A long document may have thousands."""
    seen = Counter[Site]()
    for record in records:
        seen[site := next(iter(record.values))] += 1
        if seen[site] <= _MOST_RECORDS:
            yield record


def _numbers(values: Mapping[Site, Any]) -> Iterator[Site]:
    return (site for site, value in values.items() if not isinstance(value, str))


def decide(
    names: Collection[str],
    text: Sequence[str],
    label: str | None,
    named: Place | None,
    evidence: Mapping[str, int],
    where: str,
    needed: Collection[str] = (),
    tags: Place | None = None,
) -> tuple[tuple[Pointer, ...], tuple[str, ...]]:
    """The offsets to move and the columns of phrases to guard, among these columns. Refuses all else that is stale.

    `named` is the place of the spans. The columns that are `needed` hold the text, and cannot be dropped.
    """
    spans, steps = named or (None, ())
    is_whole = all(isinstance(step, str) or step == Items() for step in steps)
    real = {name_key(name): name for name in names} | {"": ""}
    by_site: dict[Site, dict[_Seen, int]] = defaultdict(dict)
    for seen, hits in _findings(evidence):
        if seen.site[0] in real and seen.end[0] in real and not lies_at(seen.site, tags):
            by_site[seen.site][seen] = hits
    chosen = {site: span for site, found in by_site.items() if (span := _best_span(found))}
    # The members of a list are also seen without their positions, and an end is also tried as a start.
    paired = {site for span in chosen.values() if span.end != NOWHERE for site in (span.site, span.end)}
    lists = {(column, re.sub(r"\[\d\]$", "[]", fields)) for column, fields in paired} - paired
    pointers, phrases, refused = [], set(), []
    for site, found in sorted(by_site.items()):
        column, span = real[site[0]], chosen.get(site)
        stated = lies_at(site, named) and _is_stated(site)
        kinds = {seen.kind: seen for seen in found}
        if "version" in kinds and "extract" in kinds and found[kinds["extract"]] > found[kinds["version"]]:
            del kinds["version"]  # An answer may at times be the whole text.
        doubt = next((kind for kind in _REFUSED if kind in kinds), None)
        if site in lists or (site in paired and (not span or span.end == NOWHERE)):
            continue
        if span and span.side:
            refused.append((span, f"offsets into {text[span.side]!r}, and only those into the first text column move"))
        elif span:
            # The user's word on how a column counts gives way only to quotes, or to many spans.
            as_stated = span.reading in ("end 0 characters", "none 0 characters")
            if not (stated and is_whole) or not (as_stated or (span.kind == "aligned" and found[span] < 10)):
                pointers.append(Pointer(column, site[1], real[span.end[0]], span.end[1], span.reading, span.kind))
        elif doubt and (doubt == "word" or not stated):
            refused.append((kinds[doubt], _REFUSED[doubt][1]))
        elif "phrase" in kinds and not (column == spans and is_quote(site)):
            # A label's words are guarded anyway, though not their order.
            guarded = column == label and site[1] in ("", "[]") and "words" not in kinds and not chosen
            phrases.update([] if guarded else [column])
    if refused:
        raise UserError(_refusal(refused, real, text, spans, where, needed))
    return tuple(pointers), tuple(sorted(phrases))


def _findings(evidence: Mapping[str, int]) -> Iterator[tuple[_Seen, int]]:
    """Those that hold for most of a site's values, and are unlikely to be chance."""
    counts = Counter(
        {tuple(json.loads(key[len(_PREFIX) :])): n for key, n in evidence.items() if key.startswith(_PREFIX)}
    )
    for key in sorted(key[1:] for key, points in counts.items() if key[0] == "points" and points >= SURE):
        seen, hits = _Seen(key[:2], key[2], key[3], key[4:6], key[6]), counts["hits", *key]
        tried = counts["rows", *seen.site]
        if seen.kind in (*_SPANS, "word", "token", "loose", "inside"):
            tried = counts["numbers", *seen.site] - counts["hits", *seen.site, "blank", seen.side, *NOWHERE, ""]
        points, sizes = counts["points", *key] / hits, counts["sizes", *key]
        varied = sizes**2 != hits * counts["squares", *key]
        # A number that is the same in every row fits texts of one pattern, and long spans of tokens may be seconds.
        least = (3 if hits < 20 else 2) if seen.kind == "token" else 4 if sizes and not varied else 0
        if points >= least and hits >= _share(seen, hits, varied and points >= 5) * tried:
            yield seen, hits


def _share(seen: _Seen, hits: int, telling: bool) -> float:
    """Of a site's values, that must fit."""
    if seen.kind == "words":  # It only qualifies a phrase.
        return 0
    if seen.kind in _REFUSED and seen.kind not in _SPANS:
        return _REFUSED[seen.kind][0]
    if seen.kind in _SPANS and telling and hits >= (3 if seen.kind == "quoted" else 20):  # Faulty offsets are offsets.
        return 0.15 if seen.kind == "quoted" else 0.35
    in_pairs = seen.kind in _SPANS and seen.end != NOWHERE and (seen.site[1] or seen.kind == "quoted")
    return 0.55 if hits >= 10 or in_pairs else 0.75


def _best_span(found: Mapping[_Seen, int]) -> _Seen | None:
    """None too where two readings fit alike."""
    spans = [seen for seen in found if seen.kind in _SPANS]
    # Many pairs in lists are no chance, whatever they are called.
    spans += [s for s in found if s.kind == "loose" and found[s] >= 10 and "[]" in s.site[1] and s.end != NOWHERE]
    if not spans:
        return None
    best = min(
        spans, key=lambda s: (s.end == NOWHERE, -found[s], s.kind != "quoted", s.side, READINGS.index(s.reading))
    )
    rivals = [seen for seen in found if found[seen] >= found[best]]
    if best.end == NOWHERE:
        return None if any(seen.kind == "inside" for seen in rivals) else best
    if best.kind == "aligned" and found[best] < 3:
        is_length = {seen.reading.startswith("length") for seen in rivals if seen.kind in _SPANS}
        return None if len(is_length) > 1 or any(seen.kind in ("word", "token") for seen in rivals) else best
    return best


def _is_stated(site: Site) -> bool:
    """Whether --spans-column takes the numbers at this site for character offsets."""
    name = name_of(site)
    return bool(site[1]) and not name.of_tokens and (site[1].endswith(("[0]", "[1]")) or name.role in ("start", "end"))


def _refusal(
    refused: list[tuple[_Seen, str]],
    real: Mapping[str, str],
    text: Sequence[str],
    spans: str | None,
    where: str,
    needed: Collection[str],
) -> str:
    causes: dict[str, str] = {}
    for seen, cause in refused:
        field = re.sub(r"\[\d?\]|[#*{}]", "", seen.site[1]).strip(".")
        causes.setdefault(real[seen.site[0]], cause + f" (in the field {field!r})" * bool(field))
    columns = ",".join(dict.fromkeys([*causes, *(real[seen.end[0]] for seen, _ in refused if seen.end[0])]))
    first = refused[0][0]
    columns = shlex.quote(columns)
    advice = f"Pass --drop-columns {columns}" + " and leave out --spans-column" * (spans in causes)
    if not causes.keys().isdisjoint(needed):
        advice = "Remove those values from the input"
    elif any("in the field" in cause for cause in causes.values()):
        advice += ", or remove those fields"
    if all(seen.kind in _SPANS and seen.side for seen, _ in refused):
        advice += f", or give {text[first.side]!r} as the only --text-column"
    elif len(causes) == 1 and not spans and all(_may_be_characters(seen) for seen, _ in refused):
        advice += (
            f". If they count characters and exclude the end, pass --spans-column {shlex.quote(real[first.site[0]])}"
        )
    held = ", and ".join(f"{column!r} holds {cause}" for column, cause in causes.items())
    return (
        f"In {where}, the column {held}. That would be stale in a copy. {advice}. "
        f"For values that do not depend on the text, pass --ordinary-columns {columns}."
    )


def _may_be_characters(seen: _Seen) -> bool:
    return seen.kind in ("token", "loose", "inside", "aligned") and not seen.side and _is_stated(seen.site)
