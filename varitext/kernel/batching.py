"""A table's rows in batches, as the edits and the checks get them."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from varitext.edits._editor import Editor
from varitext.errors import UserError
from varitext.kernel.overlap import REQUESTS
from varitext.kernel.resolving import choices_of, edits_of
from varitext.kernel.turns import Turns
from varitext.tables.annotating import read_annotations
from varitext.tables.batch import Batch
from varitext.tables.columns import Columns, unchanged
from varitext.tables.intake import batches, texts_at
from varitext.tables.mentions import find_mentions
from varitext.tables.whole import Whole
from varitext.text.chance import derive_all
from varitext.text.labels import Labels
from varitext.text.texts import Texts, row_digests

# Bytes of copies in a batch. Editing wants it within the cache; a CPU that scores must get through it in seconds.
_BATCH_BYTES = 2 << 20
_SCORED_BATCH_BYTES = 32 << 10
_MOST_SHRINKING = 8  # For edits that run a model, which need batches too.
_LOCAL_REQUESTS = 1024  # In a batch. A model in the process sorts them by their length.


class Batcher:
    def __init__(self, editor: Editor) -> None:
        self._editor, self._settings = editor, editor.settings
        self._cost = max(edit.cost for edit in edits_of(self._settings))
        self.asks_llm = any(edit.asks_llm for edits in choices_of(self._settings).values() for edit in edits)

    def cut(
        self, table: pa.Table, columns: Columns, copies: np.ndarray, scores_slowly: bool, where: str
    ) -> Iterator[tuple[int, pa.RecordBatch]]:
        """Each batch's rows, after the number of its first. `copies` says how many each row is to get."""
        settings, budget = self._settings, _BATCH_BYTES
        if self.asks_llm:
            size = sum(texts_at(table, name).nbytes for name in columns.text) // max(1, len(table)) + 1
            budget = min(budget, size * (REQUESTS if settings.llm_url else _LOCAL_REQUESTS))
        elif scores_slowly or self._cost:
            budget = _SCORED_BATCH_BYTES // min(1 + self._cost, _MOST_SHRINKING)
        elif settings.soft_labels:
            budget = _SCORED_BATCH_BYTES * 8
        return batches(table, columns.text, copies, settings.attempts, budget, where)

    def read(
        self, rows: pa.RecordBatch, whole: Whole, labels: Labels | None, epoch: int, where: str
    ) -> tuple[Batch, Turns | None]:
        """Where a row may have several texts at a path, the batch has a row for each of these turns."""
        columns, names = whole.columns, whole.gazetteer
        if turns := Turns.of(rows, columns.text):
            if self._settings.policy and columns.text[1:]:
                raise UserError("A policy for pairs needs one text on each side. Choose one item, as with [0].")
            texts, labels = [turns.texts], labels and labels.take(turns.rows)
        else:
            texts = [Texts.from_arrow(texts_at(rows, name)) for name in columns.text]
        if annotations := read_annotations(
            rows, columns, where, turns.as_rows if turns else None, names and names.middle
        ):
            labels = annotations.protect(labels)
        mentions = None
        if annotations and names:
            mentions = find_mentions(annotations, names, rows.select(unchanged(rows.schema, columns, self._settings)))
        return self.of_texts(texts, labels, epoch)._replace(annotations=annotations, mentions=mentions), turns

    def of_texts(self, texts: list[Texts], labels: Labels | None, epoch: int) -> Batch:
        """As guarded words, with the keys from which all their chance derives."""
        if not isinstance(epoch, int | np.integer) or not 0 <= epoch < 2**63:
            raise UserError(f"epoch is {epoch!r}. Give a whole number from 0 up.")
        keys = derive_all(derive_all(row_digests(texts), self._settings.seed), int(epoch))
        return Batch([self._editor.read(side, labels) for side in texts], keys)
