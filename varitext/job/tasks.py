"""One unit of work, and the rows that it starts from."""

import dataclasses
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from varitext.formats.schemas import conform
from varitext.job import slicing
from varitext.job.description import RunFailed
from varitext.output.folder import SOURCES, Folder
from varitext.output.manifest import Receipt, Slice, digest
from varitext.output.shards import read_shard


@dataclasses.dataclass
class Task:
    """One slice, or a pack of small files' slices. It gives one receipt and one pair of shards."""

    slices: dict[str, Slice]  # By the URL of their file.
    shape: str = ""  # The name of the corpus-wide facts in `_work/shapes`.

    @property
    def key(self) -> str:
        keys = [part.key for part in self.slices.values()]
        return digest(keys) if keys[1:] else keys[0]

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.slices.values())

    @property
    def receipt(self) -> Receipt | None:
        """What its slices have from an earlier run: perhaps by another recipe, in another schema or a larger pack."""
        return next(iter(self.slices.values())).receipt

    def by_file(self, table: pa.Table) -> Iterator[tuple[str, Slice, pa.Table]]:
        """Each file's URL and slice, with its share of the task's rows."""
        start = 0
        for source, part in self.slices.items():
            yield source, part, table.slice(start, part.rows)
            start += part.rows


@dataclasses.dataclass
class Shape:
    """What every worker must know of the corpus as a whole."""

    schema: str
    schema_digest: str
    class_counts: dict[str, int] | None
    recipe: str
    standing: list[str]  # The recipes of other versions of varitext, whose finished slices stand.

    def accepts(self, task: Task, receipt: Receipt | None) -> bool:
        return self.has_its_rows(task, receipt) and receipt is not None and receipt.schema == self.schema_digest

    def has_its_rows(self, task: Task, receipt: Receipt | None) -> bool:
        """Whether the receipt's shards hold the right rows, if perhaps in another schema."""
        return receipt is not None and receipt.key == task.key and receipt.recipe in (self.recipe, *self.standing)


def rows_of(folder: Folder, task: Task, schema: pa.Schema) -> pa.Table:
    """Rows that were committed before come from their shard of originals, so their file is not needed again."""
    if task.receipt is None:
        tables = folder.each(lambda item: reshaped(_staged(folder, *item), schema), task.slices.items())
        return pa.concat_tables(tables).combine_chunks()
    table = read_shard(folder, task.receipt.shards[0])
    if task.receipt.key != task.key:  # Some files have left the pack.
        table = table.filter(pc.is_in(table["aug_source"], pa.array(task.slices)))
    return reshaped(table, schema)


def reshaped(table: pa.Table, schema: pa.Schema) -> pa.Table:
    if table.schema.equals(schema, check_metadata=True):
        return table
    return conform(slicing.without_empty_columns(table), schema)


def _staged(folder: Folder, source: str, part: Slice) -> pa.Table:
    path = slicing.slice_path(part.key)
    try:
        data = folder.read(path)
        if slicing.slice_key(source, part.first_row, data) == part.key:
            return slicing.decode(data)
    except FileNotFoundError:
        pass
    folder.remove(folder.paths(SOURCES))
    raise RunFailed(f"{folder.url_of(path)} is missing or damaged. Run the same command again, which stages it anew.")
