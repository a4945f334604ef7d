"""What needs the whole corpus: each slice or held-out file gives a small summary, and the summaries are merged."""

import dataclasses
from collections import Counter
from collections.abc import Iterable

import numpy as np

from varitext.formats.discovery import InputFile
from varitext.job.description import Job
from varitext.job.shape import Shape
from varitext.job.tasks import Task, rows_of
from varitext.output.manifest import decode_schema, parse
from varitext.tables.columns import Columns
from varitext.tables.held_out import keys_of_file, keys_of_found
from varitext.tables.selection import Selection


@dataclasses.dataclass
class Errand:
    """With no subject, it only brings the shape's name to the next step."""

    shape: str
    subject: Task | InputFile | None = None
    is_named: bool = False  # A held-out file that the user named must be readable.


@dataclasses.dataclass
class Summary:
    shape: str = ""
    class_counts: Counter[str] = dataclasses.field(default_factory=Counter)
    held_out: list[np.ndarray] = dataclasses.field(default_factory=list)
    notes: list[str] = dataclasses.field(default_factory=list)


def errands(job: Job, tasks: list[Task], columns: Columns, shape: str) -> list[tuple[int, Errand]]:
    orders = job.orders()
    files, tasks = parse(orders["held_out"], list[InputFile]), tasks if columns.split or job.settings.balance else []
    found = [Errand(shape), *(Errand(shape, task) for task in tasks)]
    found += [Errand(shape, file, file.url in orders["named"]) for file in files]
    return job.deal(found, [0, *(task.text_size for task in tasks), *(file.size for file in files)])


def summarise(job: Job, errand: Errand, shape: Shape) -> Summary:
    summary, columns = Summary(errand.shape), Columns.parse(shape.columns)
    if isinstance(errand.subject, Task):
        selection = Selection(rows_of(job.folder, errand.subject, decode_schema(shape.schema)), columns, job.settings)
        summary.class_counts.update(selection.class_counts() if job.settings.balance else ())
        summary.held_out.append(selection.held_out_keys())
    elif errand.subject and errand.is_named:
        summary.held_out.append(keys_of_file(errand.subject, job.read_options, columns.text))
    elif errand.subject:
        summary.held_out.append(keys_of_found(errand.subject, job.read_options, columns.text, summary.notes))
    return summary


def merge(summaries: Iterable[Summary]) -> Summary:
    merged = Summary()
    for summary in summaries:
        merged.shape = merged.shape or summary.shape
        merged.class_counts.update(summary.class_counts)
        merged.held_out += summary.held_out
        merged.notes += summary.notes
    return merged
