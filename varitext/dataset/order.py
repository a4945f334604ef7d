"""The order of the input, which is not that of the shards where other files lie between those of a pack."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import pyarrow as pa

from varitext.dataset.parts import Families
from varitext.output.manifest import Manifest


class Stretch(NamedTuple):
    """The next rows of one part. Its last stretch has no `sizes`, and takes all that is left."""

    part: int
    sizes: tuple[int, ...] | None  # Of originals and of copies.


def stretches(manifest: Manifest, sources_of: Callable[[int], Families]) -> list[Stretch]:
    """`sources_of` reads a part's `aug_source`. It is asked only about parts that are interrupted."""
    numbers = {receipt.key: number for number, receipt in enumerate(manifest.receipts())}
    owners = [
        (numbers[part.receipt.key], file.name_of(part))
        for file in manifest.inputs
        for part in file.slices
        if part.receipt
    ]
    last_file = dict(owners)
    counted: dict[int, list[dict[str, int]]] = {}
    found = []
    for number, group in itertools.groupby(owners, lambda owner: owner[0]):
        files, sizes = [url for _, url in group], None
        if files[-1] != last_file[number]:
            counted[number] = counted.get(number) or [_rows_by_file(table) for table in sources_of(number)]
            sizes = tuple(sum(rows.get(url, 0) for url in files) for rows in counted[number])
        found.append(Stretch(number, sizes))
    return found


def in_order(order: list[Stretch], parts: Iterable[Families], kind: int) -> Iterator[pa.Table]:
    """The originals (0) or the copies (1). A part is taken at its first stretch, and let go after its last."""
    coming = iter(parts)
    rest: dict[int, pa.Table] = {}
    for number, sizes in order:
        table = rest.pop(number) if number in rest else next(coming)[kind]
        if sizes:
            table, rest[number] = table[: sizes[kind]], table[sizes[kind] :]
        yield table


def _rows_by_file(table: pa.Table) -> dict[str, int]:
    return {entry["values"]: entry["counts"] for entry in table["aug_source"].value_counts().to_pylist()}
