"""The second step: settle what holds for the whole corpus, and find the slices that have no valid receipt."""

import dataclasses
from collections.abc import Iterable

import pyarrow as pa

from varitext.config.settings import Settings
from varitext.errors import UserError
from varitext.formats.discovery import as_a_place
from varitext.formats.schemas import unify
from varitext.job.corpus import Corpus
from varitext.job.description import Job
from varitext.job.packing import tasks_of
from varitext.job.receipts import adopt_staged_receipts
from varitext.job.tasks import Shape, Task
from varitext.job.watch import watch_of
from varitext.kernel.resolving import checks_of, output_schema
from varitext.output.folder import DRAFT, PLAN, SHAPES
from varitext.output.manifest import Manifest, Source, decode_schema, digest, encode_schema, read_manifest
from varitext.tables.columns import ADDED, Columns, find_column, resolve_columns, with_text_types
from varitext.tables.selection import conditions

_COST_OF_A_SLICE = 1 / 200  # Of a full one, whatever it holds.


def plan(job: Job, read: Iterable[Source]) -> list[tuple[int, Task]]:
    """Write the next manifest, less the receipts that the tasks returned here will bring."""
    folder, orders = job.folder, job.orders()
    previous = read_manifest(folder) if orders["builds_on"] else None
    sources = _todays_sources(previous, read, orders)
    tasks = tasks_of(job, sources)
    where = as_a_place([source.url for source in sources])
    if not tasks:
        raise UserError(f"There are no rows in {where}. Give an input that has some.")
    schema = unify({source.url: decode_schema(source.schema) for source in sources if source.schema})
    schema = with_text_types(schema, job.settings)
    columns = resolve_columns(schema, job.settings, where)
    corpus = Corpus(folder, tasks, schema, columns, job.settings)
    corpus.check_ids()
    corpus.check_selection(where)
    classes, absent = corpus.class_counts(), corpus.absent_values()
    facts = _facts(schema, columns, classes, job.settings)
    standing = _standing(previous, facts, job) if previous and not orders["replaces"] else {}
    written = output_schema(schema, job.settings)
    scores = written.names[len(schema) + len(ADDED) :]
    shape = Shape(
        encode_schema(schema),
        digest(encode_schema(schema), *scores),
        classes,
        digest(job.fingerprint, facts),
        sorted(standing),
    )
    name = digest(vars(shape))
    adopt_staged_receipts(folder, tasks, shape)
    tasks = [Task(task.slices, name) for task in tasks if not shape.accepts(task, task.receipt)]
    draft = Manifest(
        run=job.run,
        settings=job.settings.to_dict(),
        read_options=job.read_options.to_dict(),
        given=orders["given"],
        fingerprint=job.fingerprint,
        earlier=standing,
        checks={
            check.name: {"reasons": check.reasons, "columns": check.columns, "edits": suited}
            for check, suited in checks_of(job.settings).items()
        },
        slice_size=job.slice_size,
        columns=columns._asdict(),
        schema=encode_schema(written),
        class_counts=classes,
        notes=orders["notes"] + absent,
        inputs=sources,
    )
    folder.write_json(f"{SHAPES}/{name}.json", shape)
    folder.write(DRAFT, draft.encode())
    work = {task.key: {part.key: part.rows for part in task.slices.values()} for task in tasks}
    folder.write_json(PLAN, {"run": job.run, "tasks": work})
    watch_of(job.run).begin_augmenting(sum(task.rows for task in tasks))
    overhead = int(job.slice_size * _COST_OF_A_SLICE)
    return job.deal(tasks, [overhead + sum(part.text_size for part in task.slices.values()) for task in tasks])


def _todays_sources(previous: Manifest | None, read: Iterable[Source], orders: dict) -> list[Source]:
    """Those just read and those kept, by URL, with every committed receipt whose shards are sound."""
    earlier = {source.url: source for source in previous.inputs} if previous else {}
    receipts = {part.key: part.receipt for source in earlier.values() for part in source.slices}
    held = {key for _, keys in orders["read"] for key in keys}
    sources = {url: earlier[url] for url in orders["keep"]}
    for source in read:  # Copied, since Beam forbids changing an element.
        slices = [
            dataclasses.replace(part, receipt=receipts[part.key] if part.key in held else None)
            for part in source.slices
        ]
        sources[source.url] = dataclasses.replace(source, slices=slices)
    broken = set(orders["broken"])
    for source in sources.values():
        for part in source.slices:
            if part.receipt and any(shard.path in broken for shard in part.shards):
                part.receipt = dataclasses.replace(part.receipt, recipe="")  # Its originals still serve as input.
    return [sources[url] for url in sorted(sources)]


def _facts(schema: pa.Schema, columns: Columns, classes: dict[str, int] | None, settings: Settings) -> str:
    """A digest of what the copies depend on in the corpus. A change to the rest only calls for rewriting shards."""
    selecting = [find_column(schema, condition.column) for condition in conditions(settings)]
    names = [*columns.used, *filter(None, selecting)]
    types = [str(schema.field(name).type) for name in names]
    return digest(columns._asdict(), types, str((schema.metadata or {}).get(b"huggingface")), classes)


def _standing(previous: Manifest, facts: str, job: Job) -> dict[str, dict]:
    """The recipes of other versions of varitext that the output holds, with their fingerprints."""
    columns = Columns.parse(previous.columns)
    if _facts(decode_schema(previous.schema), columns, previous.class_counts, job.settings) != facts:
        return {}
    made_by = {done.recipe: previous.fingerprint_of(done) for done in previous.receipts()}
    return {recipe: marks for recipe, marks in made_by.items() if marks != job.fingerprint}
