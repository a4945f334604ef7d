"""One unit of work, and the rows that it starts from."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from varitext.formats.schemas import conform
from varitext.job import slicing
from varitext.job.description import RunFailed
from varitext.output.folder import SOURCES, Folder
from varitext.output.manifest import Receipt, Slice, digest
from varitext.output.shards import read_shard, source_id


class Piece(NamedTuple):
    """A slice, with its rows' `aug_source` and what their ids derive from."""

    source: str
    origin: str
    part: Slice


@dataclasses.dataclass
class Task:
    """One slice, or a pack of small files' slices. It gives one receipt and one pair of shards."""

    pieces: list[Piece]
    shape: str = ""  # The name of the corpus-wide facts in `_work/shapes`.

    @property
    def slices(self) -> list[Slice]:
        return [piece.part for piece in self.pieces]

    @property
    def key(self) -> str:
        return digest([part.key for part in self.slices]) if self.pieces[1:] else self.pieces[0].part.key

    @property
    def rows(self) -> int:
        return sum(piece.part.rows for piece in self.pieces)

    @property
    def text_size(self) -> int:
        return sum(piece.part.text_size for piece in self.pieces)

    @property
    def receipt(self) -> Receipt | None:
        """What its slices have from an earlier run: perhaps by another recipe, in another schema or a larger pack."""
        return self.pieces[0].part.receipt

    def by_file(self, table: pa.Table) -> Iterator[tuple[Piece, pa.Table]]:
        """Each piece, with its share of the task's rows."""
        start = 0
        for piece in self.pieces:
            yield piece, table.slice(start, piece.part.rows)
            start += piece.part.rows

    def ids(self) -> pa.Array:
        """From the rows' files and their numbers there."""
        numbers = np.concatenate([np.arange(part.rows) + part.first_row for part in self.slices])
        files = self.for_each_row([source_id(piece.origin) for piece in self.pieces])
        return pc.binary_join_element_wise(files, pa.array(numbers).cast(pa.string()), "-")

    def for_each_row(self, of_pieces: list[str]) -> pa.Array:
        return pa.array(of_pieces).take(np.arange(len(of_pieces)).repeat([part.rows for part in self.slices]))


def rows_of(folder: Folder, task: Task, schema: pa.Schema) -> pa.Table:
    """Rows that were committed before come from their shard of originals, so their file is not needed again."""
    if task.receipt is None:
        tables = folder.each(lambda piece: reshaped(slicing.decode(staged(folder, piece)), schema), task.pieces)
        return pa.concat_tables(tables).combine_chunks()
    table = read_shard(folder, task.receipt.shards[0])
    if task.receipt.key != task.key:  # Some files have left the pack.
        table = table.filter(pc.is_in(table["aug_source"], pa.array([piece.source for piece in task.pieces])))
    return reshaped(table, schema)


def reshaped(table: pa.Table, schema: pa.Schema) -> pa.Table:
    if table.schema.equals(schema, check_metadata=True):
        return table
    return conform(slicing.without_empty_columns(table), schema)


def staged(folder: Folder, piece: Piece) -> bytes:
    path = slicing.slice_path(piece.part.key)
    try:
        data = folder.read(path)
        if slicing.slice_key(piece.origin, piece.part.first_row, data) == piece.part.key:
            return data
    except FileNotFoundError:
        pass
    folder.remove(folder.paths(SOURCES))
    raise RunFailed(f"{folder.url_of(path)} is missing or damaged. Run the same command again, which stages it anew.")
