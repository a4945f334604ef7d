"""The steps of a run that learn from its corpus: scoring the pool, and making the heads and the rows of classes."""

import dataclasses
import functools

import numpy as np

from varitext.job import vectors
from varitext.job.description import Job
from varitext.job.gather import Errand, Summary
from varitext.job.shape import Shape, load_blob, load_keys, load_table, save_blob, save_keys
from varitext.job.watch import watch_of
from varitext.kernel.teachers import Reordered, all_classes, fine_tuned, fit_checker, wants_a_checker, wants_lessons
from varitext.models.memo import Model
from varitext.output.folder import AUGMENTED
from varitext.output.manifest import Checker, Manifest, decode_schema
from varitext.output.shards import stage_table
from varitext.tables.columns import Columns
from varitext.tables.folding import KeySet
from varitext.tables.whole import Teacher, Whole
from varitext.text.gazetteer import Gazetteer


def pool_errands(job: Job, summary: Summary) -> list[tuple[int, Errand]]:
    """One for each slice of the pool. As many keep their vectors as the cache has room for."""
    from varitext.kernel.lessons import School

    folder, shape, held_out = job.folder, Shape.load(job, summary.shape), KeySet(summary.held_out)
    whole = Whole(Columns.parse(shape.columns), None, held_out)
    query = School(summary.classes.without(held_out), whole, job.settings, _embed(job)).query()
    topic, width = query.topic, len(query.topic.centre)
    shape.query = {
        "vectors": save_blob(folder, np.vstack([topic.centre, topic.references]).tobytes()),
        **{"width": width, "typical": topic.typical, "spread": topic.spread, "limit": query.limit},
        **{"held_out": save_keys(folder, query.held_out), "labelled": save_keys(folder, query.labelled)},
    }
    name, pieces = shape.save(folder), summary.pool_slices
    known = dataclasses.replace(summary, pool_slices=[], blocks=vectors.blocks_in_use(job))
    fitting = np.cumsum([piece.part.rows for piece in pieces]) * 4 * width <= job.vector_bytes
    watch_of(job.run).begin_augmenting(sum(piece.part.rows for piece in pieces))
    found = [
        Errand(name, known),
        *(Errand(name, piece, bool(keep)) for piece, keep in zip(pieces, fitting, strict=True)),
    ]
    return job.deal(found, [0, *(piece.part.text_size for piece in pieces)])


def learn(job: Job, summary: Summary, draft: Manifest, shape: Shape, held_out: KeySet) -> None:
    """Fill in the draft and the shape."""
    settings, census, schema = job.settings, summary.classes.without(held_out), decode_schema(draft.schema)
    whole = Whole(Columns.parse(draft.columns), draft.class_weights, held_out)
    if wants_a_checker(settings) and not draft.checker:
        head = fit_checker(census, _embed(job))
        draft.checker = Checker(
            save_blob(job.folder, head.encode()) if head else "", len(head.classes) if head else 0, job.run
        )
    shape.checker = draft.checker.digest if draft.checker and wants_a_checker(settings) else ""
    if settings.classifier or settings.soft_labels:
        shape.classes = all_classes(census, whole, schema, settings)
    teacher = _given(job, shape)
    if wants_lessons(settings, teacher):
        from varitext.classifier.teacher import HeadTeacher
        from varitext.kernel.lessons import School

        school = School(census, whole._replace(teacher=teacher), settings, _embed(job))
        lessons = school.teach(job.orders()["descriptions"], summary.candidates, schema)
        draft.class_counts = draft.class_counts or (dict(sorted(census.counts.items())) if lessons.shares else None)
        draft.shares = shape.shares = lessons.shares
        draft.class_row_counts, draft.notes = dict(lessons.counts), draft.notes + lessons.notes
        if lessons.rows is not None and len(lessons.rows):
            draft.class_rows = stage_table(job.folder, AUGMENTED, "classes", 0, lessons.rows, whole.columns.text)
        if isinstance(teacher := lessons.teacher, HeadTeacher):
            draft.teacher = shape.teacher = save_blob(job.folder, teacher.encode())
    if settings.soft_labels and teacher:
        draft.classes = Reordered(teacher, shape.classes).classes
    draft.vectors = vectors.within_bound(job, summary.blocks | vectors.blocks_in_use(job))


def whole_of(job: Job, shape: Shape) -> Whole:
    """For a worker that augments."""
    checker = teacher = _given(job, shape, keep=False)
    if shape.checker or shape.teacher:
        from varitext.classifier.teacher import HeadTeacher

        checker = HeadTeacher.decode(load_blob(job.folder, shape.checker)) if shape.checker else checker
        teacher = HeadTeacher.decode(load_blob(job.folder, shape.teacher)) if shape.teacher else teacher
    teacher = Reordered(teacher, shape.classes) if teacher and job.settings.soft_labels else None
    return Whole(
        Columns.parse(shape.columns),
        shape.class_weights,
        load_keys(job.folder, shape.held_out),
        shape.shares,
        checker,
        teacher,
        Gazetteer.of(load_table(job.folder, shape.gazetteer)) if shape.gazetteer else None,
    )


def _embed(job: Job) -> Model:
    return lambda sides: vectors.encoder_store(job)(sides, keep=job.vector_bytes > 0)


def _given(job: Job, shape: Shape, keep: bool = True) -> Teacher | None:
    if teacher := fine_tuned(job.settings, shape.classes):
        teacher.model = functools.partial(
            vectors.classifier_store(job, teacher.model), keep=keep and job.vector_bytes > 0
        )
    return teacher
