"""In one process, the steps by which the job learns from a corpus as a whole."""

from collections import Counter
from collections.abc import Iterable

import pyarrow as pa

from varitext.config.reading import ReadOptions
from varitext.config.settings import Settings
from varitext.edits.describe import read_descriptions
from varitext.formats.discovery import InputFile
from varitext.formats.roles import find_roles
from varitext.kernel import pool
from varitext.kernel.lessons import Lessons, School
from varitext.kernel.teachers import Reordered, all_classes, fine_tuned, fit_checker, wants_lessons
from varitext.models.memo import Model
from varitext.tables import census as counting
from varitext.tables.folding import KeySet
from varitext.tables.held_out import keys_of_found
from varitext.tables.whole import Whole

_TEXTS_AT_ONCE = 2048


def study(
    parts: Iterable[tuple[pa.Table, pa.Array]],
    whole: Whole,
    settings: Settings,
    schema: pa.Schema,
    embed: Model,
    reading: ReadOptions,
    with_checker: bool,
    most_classes: int | None = None,
) -> tuple[Whole, Lessons]:
    """`parts` are the corpus's tables, each with its ids, and `schema` is the output's."""
    notes: list[str] = []
    files, whole = _pool_files(settings, reading, whole, notes) if settings.unlabelled else ([], whole)
    census = counting.Census()
    for table, ids in parts:
        census = counting.merge([census, counting.take_census(table, ids, whole.columns, settings)])
    census = census.without(whole.held_out)
    classes = all_classes(census, whole, schema, settings)
    given, lessons = whole.teacher or fine_tuned(settings, classes), Lessons()
    whole = whole._replace(checker=given or (fit_checker(census, embed) if with_checker else None), teacher=given)
    if wants_lessons(settings, given):
        school, found = School(census, whole, settings, embed), pool.Candidates()
        query, skipped = school.query() if files else None, Counter[str]()
        for file in files:
            first_row = 0
            for table in pool.pool_tables(file, reading, settings, whole.columns.text, [], skipped):
                for start in range(0, len(table), _TEXTS_AT_ONCE):
                    assert query
                    part = pool.score(table.slice(start, _TEXTS_AT_ONCE), file.url, first_row + start, query, embed)
                    found = pool.merge([found, part])
                first_row += len(table)
        found.counts.update(skipped)
        lessons = school.teach(read_descriptions(settings), found, schema, most_classes)
    teacher, lessons.notes = lessons.teacher or given, notes + lessons.notes
    return whole._replace(
        shares=lessons.shares, teacher=(teacher and settings.soft_labels and Reordered(teacher, classes)) or None
    ), lessons


def _pool_files(
    settings: Settings, reading: ReadOptions, whole: Whole, notes: list[str]
) -> tuple[list[InputFile], Whole]:
    """The test files and rows among them are held out too."""
    found, text = find_roles(settings, reading).pool, whole.columns.text
    notes += found.notes
    keys = [keys_of_found(file, reading, text, notes) for file in found.held_out]
    for file in found.files:
        for _ in pool.pool_tables(file, reading, settings, text, keys):
            pass
    return found.files, whole._replace(held_out=KeySet([(whole.held_out or KeySet()).keys, *keys]))
