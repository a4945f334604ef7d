"""The step that does the work: turn one task's rows into staged shards and a receipt."""

import functools
import time

import pyarrow as pa
import pyarrow.compute as pc
from msgspec import structs

from varitext.errors import UserError
from varitext.job.description import Job
from varitext.job.fingerprint import changed, fingerprint, in_words
from varitext.job.receipts import receipt_path, staged_receipt
from varitext.job.shape import Shape
from varitext.job.tasks import Task, reshaped, rows_of
from varitext.job.teaching import whole_of
from varitext.job.vectors import encoder_store
from varitext.job.watch import watch_of
from varitext.kernel.audit import audit
from varitext.kernel.augmenter import Augmenter, Result
from varitext.kernel.resolving import output_schema, scores_copies
from varitext.output.folder import AUGMENTED, ORIGINAL
from varitext.output.manifest import Receipt, Shard, decode_schema
from varitext.output.shards import read_shard, stage_table
from varitext.tables.columns import Columns, given_ids


class SliceWorker:
    """Doing a task twice, even at the same time, does no harm."""

    def __init__(self, job: Job, shape: str) -> None:
        self.job, self.folder, self.shape = job, job.folder, Shape.load(job, shape)
        self.schema, self.columns = decode_schema(self.shape.schema), Columns.parse(self.shape.columns)
        self.whole = whole_of(job, self.shape)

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
        if self.shape.checker or self.shape.teacher:  # The heads were fitted on some of the originals.
            augmenter.embed = functools.partial(encoder_store(job), keep=False)  # type: ignore[method-assign]
        if scores_copies(job.settings):
            _ = augmenter.encoder  # Loaded now, so that a receipt's time is that of its rows alone.
        return augmenter

    def do(self, task: Task) -> Receipt:
        if self.job.threads is None and (done := staged_receipt(self.folder, task, self.shape)):
            return done  # A cluster that loses a worker starts the whole step again.
        if not (task.receipt and (receipt := self._carried_over(task, task.receipt))):
            augmenter, began = self.augmenter, time.perf_counter()
            *tables, counts = self._augment(augmenter, task, rows_of(self.folder, task, self.schema))
            seconds, shape = round(time.perf_counter() - began, 4), self.shape
            shards = self._stage(task, tables)
            receipt = Receipt(
                task.key, shape.recipe, shape.schema_digest, shards, dict(counts), seconds, shape.audit, self.job.run
            )
        self.folder.write_json(receipt_path(receipt.key), receipt)
        return receipt

    def _carried_over(self, task: Task, earlier: Receipt) -> Receipt | None:
        """The task's earlier rows, in today's schema, unless they are wrong by now."""
        shape, counts = self.shape, earlier.counts
        held_back = any("held_out" in name.split("/")[:2] for name in counts)
        if not shape.made(task, earlier) or (shape.frees_texts and held_back):
            return None
        schema = output_schema(self.schema, self.job.settings)
        tables = [reshaped(read_shard(self.folder, shard), schema) for shard in earlier.shards]
        changed = earlier.schema != shape.schema_digest
        if earlier.audit != shape.audit:
            found = audit(tables[0], tables[1] if tables[1:] else tables[0][:0], self.whole, self.job.settings)
            if found is None or found.counts["left_out/held_out"] != counts.get("left_out/held_out", 0):
                return None
            counts = counts | found.counts
            if found.reweighted:
                tables, changed = found.reweighted, True
        shards = self._stage(task, tables) if changed else earlier.shards
        watch_of(self.job.run).advance(task.rows)
        return structs.replace(earlier, schema=shape.schema_digest, shards=shards, counts=counts, audit=shape.audit)

    def _stage(self, task: Task, tables: list[pa.Table]) -> list[Shard]:
        _, origin, first = task.pieces[0]
        return [
            stage_table(self.folder, kind, origin, first.first_row, table, self.columns.text)
            for kind, table in zip((ORIGINAL, AUGMENTED), tables, strict=False)
            if len(table)
        ]

    def _augment(self, augmenter: Augmenter, task: Task, table: pa.Table) -> Result:
        (source, *others), watch = [piece.source for piece in task.pieces], watch_of(self.job.run)
        ids = given_ids(table, self.columns, source) if self.columns.id else task.ids()
        try:
            result = augmenter.run(table, ids=ids, source=source, whole=self.whole, progress=watch.advance)
        except UserError:
            for piece, rows in task.by_file(table) if others else ():  # For a message that names the right file.
                augmenter.run(rows, source=piece.source, whole=self.whole)
            raise
        if not others:
            return result
        sources = task.for_each_row([source, *others])
        of_copies = sources.take(pc.index_in(result.copies["aug_parent"], ids))
        return Result(_from(result.originals, sources), _from(result.copies, of_copies), result.counts)


def _from(table: pa.Table, sources: pa.Array) -> pa.Table:
    return table.set_column(table.schema.get_field_index("aug_source"), "aug_source", sources)
