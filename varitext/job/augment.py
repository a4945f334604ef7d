"""The third step: turn one task's rows into staged shards and a receipt."""

import functools
import time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from varitext.errors import UserError
from varitext.job.description import Job
from varitext.job.fingerprint import changed, fingerprint, in_words
from varitext.job.receipts import receipt_path, staged_receipt
from varitext.job.tasks import Shape, Task, reshaped, rows_of
from varitext.job.watch import watch_of
from varitext.kernel.augmenter import Augmenter, Result
from varitext.kernel.resolving import output_schema
from varitext.output.folder import AUGMENTED, ORIGINAL, SHAPES
from varitext.output.manifest import Receipt, decode_schema
from varitext.output.shards import read_shard, source_id, stage_table
from varitext.tables.columns import given_ids, resolve_columns
from varitext.tables.whole import Whole


class SliceWorker:
    """Doing a task twice, even at the same time, does no harm."""

    def __init__(self, job: Job, shape: str) -> None:
        self.job, self.folder = job, job.folder
        values = self.folder.read_json(f"{SHAPES}/{shape}.json")
        if values is None:
            raise job.out_of_sight()
        self.shape = Shape(**values)
        self.schema = decode_schema(self.shape.schema)
        self.columns = resolve_columns(self.schema, job.settings, job.output)

    @functools.cached_property
    def augmenter(self) -> Augmenter:
        """Made only when needed: shards that merely gain a column need no model."""
        job = self.job
        if names := changed(job.fingerprint, here := fingerprint(job.settings, job.read_options)):
            raise UserError(
                f"A worker does not have what the run began with: {in_words(names, job.fingerprint, here)}. "
                "Give all machines the same varitext, encoder, lexicon and policy, and leave them alone during a run."
            )
        augmenter = Augmenter(job.settings)
        if job.settings.filtered:
            _ = augmenter.encoder  # Loaded now, so that a receipt's time is that of its rows alone.
        return augmenter

    def do(self, task: Task) -> Receipt:
        if self.job.threads is None and (done := staged_receipt(self.folder, task, self.shape)):
            return done  # A cluster that loses a worker starts the whole step again.
        earlier, recipe = task.receipt, self.shape.recipe
        if earlier and self.shape.has_its_rows(task, earlier):
            schema = output_schema(self.schema, self.job.settings)
            tables = [reshaped(read_shard(self.folder, shard), schema) for shard in earlier.shards]
            recipe, counts, seconds = earlier.recipe, earlier.counts, earlier.seconds
            watch_of(self.job.run).advance(task.rows)
        else:
            augmenter, began = self.augmenter, time.perf_counter()
            *tables, counts = self._augment(augmenter, task, rows_of(self.folder, task, self.schema))
            seconds = round(time.perf_counter() - began, 4)
        source, first = next(iter(task.slices.items()))
        shards = [
            stage_table(self.folder, kind, source, first.first_row, table, self.columns.text)
            for kind, table in zip((ORIGINAL, AUGMENTED), tables, strict=False)
            if len(table)
        ]
        receipt = Receipt(task.key, recipe, self.shape.schema_digest, shards, dict(counts), seconds)
        self.folder.write_json(receipt_path(receipt.key), receipt)
        return receipt

    def _augment(self, augmenter: Augmenter, task: Task, table: pa.Table) -> Result:
        (source, *others), classes, watch = task.slices, self.shape.class_counts, watch_of(self.job.run)
        ids = given_ids(table, self.columns, source) if self.columns.id else _numbered(task)
        try:
            result = augmenter.run(
                table, ids=ids, source=source, whole=Whole(self.columns, classes), progress=watch.advance
            )
        except UserError:
            for url, _, rows in task.by_file(table) if others else ():  # For a message that names the right file.
                augmenter.run(rows, source=url, whole=Whole(self.columns, classes))
            raise
        if not others:
            return result
        sources = _for_each_row(task, list(task.slices))
        of_copies = sources.take(pc.index_in(result.copies["aug_parent"], ids))
        return Result(_from(result.originals, sources), _from(result.copies, of_copies), result.counts)


def _numbered(task: Task) -> pa.Array:
    """Ids from the rows' files and their numbers there."""
    numbers = np.concatenate([np.arange(part.rows) + part.first_row for part in task.slices.values()])
    files = _for_each_row(task, [source_id(source) for source in task.slices])
    return pc.binary_join_element_wise(files, pa.array(numbers).cast(pa.string()), "-")


def _for_each_row(task: Task, of_files: list[str]) -> pa.Array:
    return pa.array(of_files).take(np.arange(len(of_files)).repeat([part.rows for part in task.slices.values()]))


def _from(table: pa.Table, sources: pa.Array) -> pa.Table:
    return table.set_column(table.schema.get_field_index("aug_source"), "aug_source", sources)
