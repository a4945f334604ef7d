"""Augmentation as a step of a user's own pipeline, on dicts or on Arrow tables."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa
from apache_beam.metrics import Metrics

from varitext.errors import UserError
from varitext.kernel import rows as kernel
from varitext.kernel.augmenter import Augmenter
from varitext.kernel.resolving import class_edits, must_ask_alone, scores_copies
from varitext.tables import entity_names
from varitext.text.texts import Texts

Element = Mapping[str, Any] | bytes  # A table travels in Arrow's own format, since a pickled slice holds its parent.
_MOST_ROWS, _MOST_SCORED_ROWS = 4096, 256
_BATCHES_IN_A_TABLE = 4
_ID_GROUPS = 256


class Augment(beam.PTransform):
    """Each row and its copies, with the `aug_` columns. The keywords are those of `varitext.Augmenter`.

    Dicts give dicts, and tables or record batches give tables. Without `id_column`, an id comes from the content. Ids
    are told apart by a grouping, so an unbounded collection needs windows, within which they are unique.
    """

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        self._augmenter = Augmenter(**settings)
        if class_edits(resolved := self._augmenter.settings) or resolved.soft_labels or resolved.classifier:
            raise UserError(
                "describe, retrieve, generate, classifier and soft_labels learn from a corpus as a whole, which "
                "Augment never holds. Use `varitext run`, or give all rows to `varitext.Augmenter`."
            )
        self._augmenter.held_out(self._augmenter.settings.text_column or ("text",))  # Workers may not see the files.
        if resolved.gazetteer:
            self._augmenter.names.listed()

    def expand(self, rows: beam.PCollection) -> beam.PCollection:
        augmenter, settings = self._augmenter, self._augmenter.settings
        most = _MOST_SCORED_ROWS if scores_copies(settings) else _MOST_ROWS
        rows = rows | "Check" >> beam.FlatMap(_checked, most * _BATCHES_IN_A_TABLE)
        batches = rows | "BatchRows" >> _batched(_MOST_ROWS, lambda element: element)
        looks = batches | "Look" >> beam.FlatMap(_on_parts, kernel.look_at, settings)
        findings = beam.pvalue.AsSingleton(looks | "Merge" >> beam.CombineGlobally(kernel.merged).without_defaults())
        classes = gazetteer = None
        if settings.balance:
            counts = batches | "CountClasses" >> beam.FlatMap(_on_parts, kernel.count_classes, settings, findings)
            classes = beam.pvalue.AsDict(counts | "Classes" >> beam.FlatMap() | "AddCounts" >> beam.CombinePerKey(sum))
        if settings.swaps_entities:
            found = batches | "FindNames" >> beam.FlatMap(_on_parts, kernel.names_in, augmenter, findings)
            found |= "MergeNames" >> beam.CombineGlobally(entity_names.merge).without_defaults()
            gazetteer = beam.pvalue.AsSingleton(found | "Gazetteer" >> beam.Map(augmenter.names.gazetteer))
        if settings.id_column:
            ids = rows | "TablesIds" >> beam.FlatMap(_ids_by_group, augmenter) | "GroupIds" >> beam.GroupByKey()
            _ = ids | "CheckIds" >> beam.MapTuple(_check_ids, settings.id_column)
        numbered = (
            rows
            | "KeyById" >> beam.Map(_keyed, settings.id_column)
            | "GroupById" >> beam.GroupByKey()
            | "NumberRepeats" >> beam.FlatMapTuple(_numbered, settings.id_column)
        )
        if must_ask_alone(settings):
            together = numbered | "OneKey" >> beam.WithKeys(0) | "OneWorker" >> beam.GroupByKey()
            numbered = together | "Rows" >> beam.FlatMapTuple(lambda _, rows: rows)
        batched = numbered | "Batch" >> _batched(most, lambda pair: pair[1])
        return batched | "Augment" >> beam.FlatMap(_augmented, augmenter, findings, classes, gazetteer)


def _checked(element: Any, most_rows: int) -> Iterator[Element]:
    if isinstance(element, Mapping):
        yield element
    elif isinstance(element, pa.Table | pa.RecordBatch):
        for start in range(0, len(element), most_rows):
            with pa.ipc.new_stream(sink := pa.BufferOutputStream(), element.schema) as writer:
                writer.write(element.slice(start, most_rows))
            yield sink.getvalue().to_pybytes()
    else:
        kind = type(element).__name__
        raise UserError(f'Augment takes dicts or Arrow tables, not {kind}. Map each text to {{"text": text}} first.')


def _table(element: bytes) -> pa.Table:
    return pa.ipc.open_stream(element).read_all()


def _batched(most: int, element_of: Callable[[Any], Element]) -> beam.PTransform:
    """A table is a batch by itself."""
    return beam.BatchElements(
        most // 4, most, element_size_fn=lambda one: most if type(element_of(one)) is bytes else 1
    )


def _on_parts(batch: list[Element], action: Any, given: Any, findings: Any = None) -> Iterator[Any]:
    arguments = (given, findings) if findings else (given,)
    yield from (action(_table(element), *arguments) for element in batch if isinstance(element, bytes))
    if rows := [element for element in batch if not isinstance(element, bytes)]:
        yield action(rows, *arguments)


def _keyed(element: Element, id_column: str | None) -> tuple[str, Element]:
    if isinstance(element, bytes):
        return hashlib.sha256(element).hexdigest()[:12], element
    if id_column:
        return kernel.given_id(element, id_column), dict(element)
    # An object with no JSON form is known by its type alone, since its repr may hold an address.
    content = json.dumps(sorted(element.items()), default=lambda value: type(value).__name__)
    return hashlib.blake2b(content.encode(), digest_size=10).hexdigest(), dict(element)


def _numbered(key: str, elements: Iterable[Element], id_column: str | None = None) -> Iterator[tuple[str, Element]]:
    for number, element in enumerate(elements):
        if number and id_column and not isinstance(element, bytes):
            raise _repeated(key, id_column)
        yield f"{key}-{number}" if number else key, element


def _ids_by_group(element: Element, augmenter: Augmenter) -> Iterator[tuple[int, pa.Array]]:
    if isinstance(element, bytes):
        ids = kernel.ids_in(_table(element), augmenter.settings)
        groups = (Texts.from_arrow(ids).digests() % np.uint64(_ID_GROUPS)).astype(np.uint8)
        order = groups.argsort(kind="stable")
        for places in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
            yield int(groups[places[0]]), ids.take(places)


def _check_ids(_: int, parts: Iterable[pa.Array], id_column: str = "") -> None:
    found = pa.chunked_array(list(parts)).value_counts()
    if (counts := np.asarray(found.field("counts"))).max() > 1:
        raise _repeated(found.field("values")[counts.argmax()].as_py(), id_column)


def _repeated(value: str, id_column: str) -> UserError:
    return UserError(f"The id {value!r} stands more than once in {id_column!r}. Give each row an id of its own.")


def _augmented(
    batch: list[tuple[str, Any]], augmenter: Augmenter, findings: Any, classes: Any, gazetteer: Any
) -> Iterator[Any]:
    if not batch:  # Older versions of Beam send one before a table.
        return
    (ids, elements), whole = zip(*batch, strict=True), (findings, classes, gazetteer)
    if isinstance(elements[0], bytes):
        made = (kernel.augment_table(augmenter, _table(table), name, *whole) for name, table in batch)
        parts: Iterable[tuple[Iterable, Any]] = (([table], counts) for table, counts in made)
    else:
        parts = [kernel.augment_rows(augmenter, elements, ids, *whole)]
    for rows, counts in parts:
        for name, count in counts.items():
            Metrics.counter("varitext", name).inc(count)
        yield from rows
