"""What lies around a nested text, as columns in which offsets and phrases are sought like in any other.

Offsets in a turn of a chat point into that turn's text. So an item that holds a text counts as a column of its own.
"""

import re
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from varitext.formats.paths import Items, Steps, find_path
from varitext.formats.schemas import name_key
from varitext.tables.cells import Site
from varitext.tables.nesting import paths_among, replaced, values_at

Place = tuple[str, Steps]  # A column, and the steps into it.


def items_of(schema: pa.Schema, text: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(path.item for path in paths_among(schema, text).values() if path.item))


def opened[Rows: (pa.Table, pa.RecordBatch)](table: Rows, text: Sequence[str], apart: bool = True) -> Rows:
    """The table with a column for each nested text and for its item. With `apart`, no other column holds those too."""
    paths = paths_among(table.schema, [*items_of(table.schema, text), *text])
    if not paths:
        return table
    columns = {name: table[name] for name in table.schema.names}
    columns |= {name: values_at(table, path, with_nulls=True) for name, path in paths.items()}
    for name in columns if apart else ():
        outer = find_path(table.schema, name)
        assert outer
        for steps in filter(None, (path.within(outer) for path in paths.values())):
            columns[name] = replaced(columns[name], (Items(),) * outer.several + steps, None)
    return type(table).from_pydict(columns, metadata=table.schema.metadata)


def place_of(schema: pa.Schema, name: str, text: Sequence[str]) -> Place:
    """The column of `opened` that holds this path, and the steps from there."""
    path = find_path(schema, name)
    if path is None:
        return name, ()
    for item, outer in paths_among(schema, items_of(schema, text)).items():
        # Items of the same list count too: the path of their spans need not repeat the text's conditions.
        alike = tuple(b if a == Items() else a for a, b in zip(path.steps, outer.steps, strict=False))
        if (steps := path._replace(steps=alike + path.steps[len(alike) :]).within(outer)) is not None:
            return item, steps
    return path.column, path.steps


def lies_at(site: Site, place: Place | None) -> bool:
    """Whether the site is at the place or within it, in whichever items."""
    if not place or site[0] != name_key(place[0]):
        return False
    steps = (rf"\.({re.escape(step)}|\*)(?![\w-])" if isinstance(step, str) else r"\[\]" for step in place[1])
    return bool(re.match("".join(steps), site[1]))


def only(value: Any, steps: Steps) -> Any:
    """The value with nothing but what lies on this path, which keeps its place."""
    if not steps or value is None:
        return value
    step, rest = steps[0], steps[1:]
    if isinstance(step, str):
        return {step: only(value.get(step), rest)}
    chosen = set(step.of(value))
    return [only(item, rest) if at in chosen else None for at, item in enumerate(value)]
