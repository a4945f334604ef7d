"""The kernel: an Arrow table in, its originals and their weighted copies out."""

import functools
import itertools
from collections import Counter
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from varitext.config.reading import ReadOptions
from varitext.config.settings import Settings
from varitext.edits import Edit, register
from varitext.edits._editor import Editor
from varitext.encoder import load_encoder
from varitext.errors import UserError
from varitext.formats.schemas import name_key
from varitext.kernel import families
from varitext.kernel.batching import Batcher
from varitext.kernel.drawing import RandomEdits
from varitext.kernel.names import Names
from varitext.kernel.overlap import overlapped
from varitext.kernel.resolving import (
    choices_of,
    class_edits,
    edits_of,
    output_schema,
    resolved,
    scores_copies,
    settings_from,
)
from varitext.kernel.sampling import Candidates, Sampler
from varitext.kernel.teachers import fine_tuned
from varitext.models.memo import Memo
from varitext.output.weights import share_out
from varitext.tables.balance import balance
from varitext.tables.batch import Batch
from varitext.tables.columns import Columns, given_ids, resolve_columns
from varitext.tables.evidence import holds_classes
from varitext.tables.folding import KeySet, folded_keys
from varitext.tables.intake import as_table, check_size, decoded, from_strings, texts_at, with_plain_text
from varitext.tables.nesting import paths_among
from varitext.tables.selection import Selection
from varitext.tables.text_faults import NoText
from varitext.tables.unpacking import holds_lists
from varitext.tables.whole import Whole, columns_of
from varitext.text.labels import Labels
from varitext.text.texts import Texts, numerals

if TYPE_CHECKING:
    from varitext.encoder.model import Encoder
    from varitext.kernel.lessons import Lessons

_NO_TEXTS = KeySet()


class Result(NamedTuple):
    """`counts` has "rows", "without_label", "left_out/WHY", "kept/EDIT" and "dropped/REASON/EDIT"."""

    originals: pa.Table
    copies: pa.Table
    counts: Counter[str]


class _Done(NamedTuple):
    originals: pa.RecordBatch
    copies: list[pa.RecordBatch]
    counts: Counter[str]


class Augmenter:
    """Makes copies of texts. The keywords are the options of `varitext run`, as in `Augmenter(strength=0.1)`.

    It is safe to share among threads and to pickle. The encoder is loaded when it is first needed.
    """

    def __init__(self, settings: Settings | None = None, **keywords: Any) -> None:
        self.settings = resolved(settings.replace(**keywords) if settings else settings_from(keywords))
        self.editor, self.names = Editor(self.settings), Names(self.settings)
        self._edits, self._batcher = edits_of(self.settings), Batcher(self.editor)
        self._makes_copies = bool(choices_of(self.settings))
        self._studies = bool(class_edits(self.settings) or self.settings.soft_labels or self.settings.classifier)
        self._scores = scores_copies(self.settings)
        self._held_out: dict[tuple[str, ...], KeySet] = {}
        self._layout: tuple[pa.Schema, Columns, pa.Schema] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        # A worker may never have run the definitions of the user's own edits, so their classes travel along.
        return _restored, (self.settings, self._edits, self._held_out, self.names)

    @functools.cached_property
    def sampler(self) -> Sampler:
        if self.settings.policy:
            from varitext.kernel.rollout import PolicyEdits

            return Sampler(PolicyEdits(self.editor), self.editor)
        return Sampler(RandomEdits(self.editor), self.editor)

    @functools.cached_property
    def encoder(self) -> "Encoder":
        return load_encoder(str(self.settings.encoder), self.settings.device, self.settings.precision)

    def embed(self, sides: list[Texts]) -> np.ndarray:
        """Replace it to take vectors from a store."""
        return self.encoder.embed(sides[0].to_arrow())

    def held_out(self, text: tuple[str, ...]) -> KeySet:
        """The texts of `held_out=`, in these columns. They are read once, and travel with a pickle."""
        if not self.settings.held_out:
            return _NO_TEXTS
        if (text := tuple(map(name_key, text))) not in self._held_out:
            from varitext.formats.roles import named_files  # The readers are slow to import.
            from varitext.tables.held_out import keys_of_file

            files = named_files(self.settings, ReadOptions())
            self._held_out[text] = KeySet(keys_of_file(file, ReadOptions(), text) for file in files)
        return self._held_out[text]

    def augment(self, data: Any, epoch: int = 0) -> pa.Table:
        """The originals, then their copies. `data` is a list of texts or of dicts, an Arrow table or a data frame.

        Each `epoch` gives other copies, just as repeatably.
        """
        result = self.run(as_table(data, (*self.settings.text_column, "text")[0]), epoch=epoch)
        return pa.concat_tables([result.originals, result.copies])

    def copies(self, text: str, epoch: int = 0, label: str | None = None) -> list[str]:
        """The copies that `augment` makes of one text, without the cost of a table. For a data loader."""
        if not isinstance(text, str):
            raise UserError(f"`copies` takes one text, not {type(text).__name__}. Use `augment` for several.")
        if self._studies and class_edits(self.settings):
            raise UserError(
                f"The edit {class_edits(self.settings)[0]} learns from labelled rows. Give them all to `augment`."
            )
        texts, wanted = from_strings([text]), np.array([self.settings.copies])
        check_size(int(texts.offsets[1]), self.settings.copies * self.settings.attempts, "the input")
        labels = None if label is None else Labels(np.zeros(1, np.int32), [(str(label),)])
        batch = self._batcher.of_texts([texts], labels, epoch)._replace(embed=Memo(self.embed))
        if held_out := self.held_out(self.settings.text_column[:1] or ("text",)):
            if held_out.has(folded_keys([texts]))[0]:
                return []
            batch = batch._replace(held_out=held_out)
        if self.settings.classifier and label is not None:
            batch = batch._replace(checker=fine_tuned(self.settings, [str(label)]))
        candidates = self.sampler.sample(batch, wanted)
        drawn = candidates.sides[0].to_list()
        return [drawn[index] for index in candidates.kept.tolist()]

    def run(
        self,
        table: pa.Table,
        ids: pa.Array | None = None,
        source: str | None = None,
        whole: Whole | None = None,
        progress: Callable[[int], object] | None = None,
        epoch: int = 0,
        inspect: Callable[[int, Candidates], object] | None = None,
    ) -> Result:
        """Augment one table. It is the whole corpus, unless `whole` says what holds for that.

        `ids` default to those of the id column, or the row numbers. After each batch, `progress` gets its number of
        rows, and `inspect` its first row and all its candidates, the dropped ones too.
        """
        settings, where = self.settings, source or "the input"
        table, columns, schema = self._prepare(table, whole, where)
        if ids is None and columns.id:
            ids = _unique(given_ids(table, columns, where), columns.id)
        selection, made = Selection(table, columns, settings), None
        if whole is None:
            held_out = self.held_out(columns.text)
            whole = Whole(
                columns, None, KeySet([held_out.keys, selection.held_out_keys()]) if columns.split else held_out
            )
            if settings.swaps_entities:
                whole = self.with_names([table], whole, where=where)
            if self._studies:
                whole, made = self.study(table, ids, whole)
        wanted = selection.quota(whole)
        counts = Counter({"rows": table.num_rows, **wanted.left_out})
        if unlabelled := selection.unlabelled():
            counts["without_label"] = unlabelled

        def augment(first: int, rows: pa.RecordBatch) -> _Done:
            part = slice(first, first + rows.num_rows)
            parent_ids = numerals(first, rows.num_rows) if ids is None else Texts.from_arrow(_joined(ids[part]))
            labels = selection.labels and selection.labels.take(part) if self._makes_copies else None
            parents, see = families.Parents(rows, parent_ids, source), inspect and functools.partial(inspect, first)
            return self._families(parents, labels, wanted.copies[part], wanted.weights[part], whole, schema, epoch, see)

        originals, copies = [], []
        scores_slowly = self._scores and wanted.copies.any() and not self.encoder.is_quick
        parts = self._batcher.cut(table, columns, wanted.copies * self._makes_copies, bool(scores_slowly), where)
        waits = self._batcher.asks_llm and settings.llm_url
        for done in overlapped(augment, parts, settings) if waits else itertools.starmap(augment, parts):
            originals.append(done.originals)
            copies += done.copies
            counts.update(done.counts)
            if progress:
                progress(done.originals.num_rows)
        if made and made.rows is not None:
            copies += made.rows.to_batches()
            counts.update(made.counts)
        return Result(pa.Table.from_batches(originals, schema), pa.Table.from_batches(copies, schema), counts)

    def _families(
        self,
        parents: families.Parents,
        labels: Labels | None,
        wanted: np.ndarray,
        weights: np.ndarray,
        whole: Whole,
        schema: pa.Schema,
        epoch: int,
        inspect: Callable[[Candidates], object] | None,
    ) -> _Done:
        batch, copies, counts = None, [], Counter[str]()
        if self._makes_copies and wanted.any():
            batch, turns = self._batcher.read(parents.rows, whole, labels, epoch, parents.source or "the input")
            batch = batch._replace(held_out=whole.held_out, checker=whole.checker, embed=Memo(self.embed))
            drawer = self.sampler.drawer
            if turns:
                joined = turns.sample(self.sampler, batch, wanted)
                candidates, counts, new = joined.copies, joined.counts, turns.edited(joined, batch.annotations)
            else:
                candidates = self.sampler.sample(batch, wanted)
                counts = candidates.counts(drawer.choices)
                new = families.edited(parents.rows, candidates, whole.columns.text, batch.annotations)
            if len(candidates.kept):
                weights, shares = share_out(weights, candidates.rows[candidates.kept], self.settings.original_weight)
                made = families.copies(parents, shares, candidates, drawer.edits, new, schema, not turns)
                copies.append(self._taught(made, whole, batch))
            if inspect:
                inspect(turns.shown(joined) if turns else candidates)
        return _Done(self._taught(families.originals(parents, weights, schema), whole, batch), copies, counts)

    def with_names(
        self, tables: Iterable[pa.Table], whole: Whole, notes: list[str] | None = None, where: str = "the input"
    ) -> Whole:
        """With the gazetteer for these tables, which are all of the corpus."""
        prepared = (self._prepare(table, whole, where)[0] for table in tables)
        return whole._replace(gazetteer=self.names.of(prepared, whole, notes, where))

    def study(
        self,
        table: pa.Table,
        ids: pa.Array | None,
        whole: Whole,
        with_checker: bool = False,
        reading: ReadOptions | None = None,
    ) -> tuple[Whole, "Lessons"]:
        """What the rows, the pool and the teacher give. Only `run` fits a head for the label check unasked."""
        from varitext.kernel.study import study

        table, _, schema = self._prepare(table, whole, "the input")
        if self.settings.balance and whole.class_weights is None:
            whole = whole._replace(
                class_weights=balance(Selection(table, whole.columns, self.settings).class_counts()).weights
            )
        parts = [(table, numerals(0, table.num_rows).to_arrow() if ids is None else _joined(ids))]
        return study(parts, whole, self.settings, schema, self.embed, reading or ReadOptions(), with_checker)

    def _taught(self, rows: pa.RecordBatch, whole: Whole, batch: Batch | None) -> pa.RecordBatch:
        if not whole.teacher:
            return rows
        sides = [Texts.from_arrow(texts_at(rows, name)) for name in whole.columns.text]
        return families.with_probabilities(rows, sides, whole.teacher, (batch and batch.embed) or self.embed)

    def _prepare(self, table: pa.Table, whole: Whole | None, where: str) -> tuple[pa.Table, Columns, pa.Schema]:
        layout = self._layout  # Kept from the last call, since a data loader makes many small ones.
        if layout is None or not table.schema.equals(layout[0], check_metadata=True):
            table = decoded(table, self.settings, where)
            try:
                columns = whole.columns if whole else resolve_columns(table.schema, self.settings, where)
            except NoText as error:
                raise error.seeing(table) from None
            table = with_plain_text(table, columns.text)
            layout = self._layout = (table.schema, columns, output_schema(table.schema, self.settings))
        _, columns, schema = layout
        if whole:
            columns = whole.columns
        elif (
            table.num_columns > len(columns.text) + bool(columns.label)
            or paths_among(table.schema, [*columns.text, columns.label])
            or (table.num_rows > 1 and holds_lists(table[columns.text[0]]))
            or (columns.label and not holds_classes(table, columns.label, columns.text[0]))
        ):
            columns = columns_of(table, self.settings, where)
        return table, columns, schema


def _restored(settings: Settings, edits: list[type[Edit]], held_out: dict, names: Names) -> Augmenter:
    for edit in edits:
        register(edit)
    augmenter = Augmenter(settings)
    augmenter._held_out, augmenter.names = held_out, names
    return augmenter


def _joined(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _unique(ids: pa.Array, column: str) -> pa.Array:
    for entry in ids.value_counts().to_pylist() if len(ids.unique()) < len(ids) else ():
        if entry["counts"] > 1:
            raise UserError(
                f"The id {entry['values']!r} stands {entry['counts']} times in the column {column!r}. "
                "Give each row an id of its own, or leave out --id-column."
            )
    return ids
