"""Which spans of a batch are mentions of one entity, and which of those another may replace."""

import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from varitext.tables.annotations import Annotations, Span
from varitext.tables.likeness import Text
from varitext.text.bounds import Bounds
from varitext.text.gazetteer import Gazetteer, kinds_of


class Mentions(NamedTuple):
    """`bounds` have their `kind` and `entity`."""

    bounds: Bounds
    gazetteer: Gazetteer


def find_mentions(annotations: Annotations, gazetteer: Gazetteer, others: pa.RecordBatch) -> Mentions:
    """`others` are the columns that a copy takes over as they are."""
    first, items = annotations.bounds
    items, numbers = items.copy(), dict[str, int]()
    types = [numbers.setdefault(kind or "", len(numbers)) for of_text in annotations.types for kind in of_text]
    items["kind"] = kinds_of(numbers)[np.array(types, np.int64)]
    cells = zip(*(map(_as_text, column.to_pylist()) for column in others.columns), strict=True)
    beside = map("\n".join, cells) if others.num_columns else itertools.repeat("")
    rows = zip(annotations.texts, annotations.spans, annotations.types, beside, strict=False)
    items["entity"] = [entity for row in rows for entity in _replaceable(*row)]
    return Mentions(Bounds(first, items), gazetteer)


def _as_text(value: object) -> str:
    return "" if value is None else str(value)


def _replaceable(text: str, spans: Sequence[Span], types: Sequence[str | None], beside: str) -> list[int]:
    """An entity stays if the row also mentions it without a tag, since that mention could not change alike."""
    found, lower, beside = _entities(text, spans, types), text.lower(), beside.lower()
    names = [text[start:end].lower() for start, end in spans]
    if not (repeated := [name for name in {*names} if lower.count(name) > 1 or name in beside]):
        return found
    whole, tagged = Text(text), {at for start, end in spans for at in range(start, end)}
    untagged = {
        name
        for name in repeated
        if any(at not in tagged for at, _ in whole.find(name))
        or (name in beside and re.search(rf"(?<![a-z\d]){re.escape(name)}(?![a-z\d])", beside))
    }
    kept = {entity for entity, name in zip(found, names, strict=True) if name in untagged}
    return [-1 if entity in kept else entity for entity in found]


def _entities(text: str, spans: Sequence[Span], types: Sequence[str | None]) -> list[int]:
    """Mentions are of one entity if they have one type, and the same text or that of another's first or last word."""
    if len({*types}) == len(spans) and all(one[1] <= other[0] for one, other in itertools.pairwise(spans)):
        return [-1 if kind is None else number for number, kind in enumerate(types)]
    mentions = [(kind, text[start:end].casefold()) for (start, end), kind in zip(spans, types, strict=True)]
    numbers: dict[tuple[str | None, str], int] = {}
    for number, (kind, name) in enumerate(dict.fromkeys(mentions)):
        numbers.setdefault((kind, name), number)
        for word in (name.partition(" ")[0], name.rpartition(" ")[2]) if " " in name else ():
            numbers[kind, word] = numbers[kind, name]
    found = [numbers[mention] for mention in mentions]
    # An entity stays where one of its mentions overlaps another span, whose text it would change.
    kept, reach, last = {entity for entity, kind in zip(found, types, strict=True) if kind is None}, 0, -1
    for (start, end), entity in sorted({*zip(spans, found, strict=True)}):
        kept.update((entity, last) if start < reach else ())
        reach, last = max((reach, last), (end, entity))
    return [-1 if entity in kept else entity for entity in found]
