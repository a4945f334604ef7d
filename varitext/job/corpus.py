"""Questions that only the rows of the whole corpus can answer, and that a few of them often settle."""

import dataclasses
from collections.abc import Iterator

import pyarrow as pa

from varitext.config.settings import Settings
from varitext.errors import UserError
from varitext.job.tasks import Task, rows_of
from varitext.output.folder import Folder
from varitext.output.repeats import first_repeat
from varitext.tables.columns import Columns, given_ids
from varitext.tables.selection import Selection, absent_values


@dataclasses.dataclass
class Corpus:
    """It reads no row unless the settings raise the question."""

    folder: Folder
    tasks: list[Task]
    schema: pa.Schema
    columns: Columns
    settings: Settings

    def check_ids(self) -> None:
        if self.columns.id and (repeat := first_repeat(self._ids, sum(task.rows for task in self.tasks))):
            value, first, second = repeat
            places = f"twice in {first}" if first == second else f"in {first} and again in {second}"
            raise UserError(
                f"The id {value!r} in column {self.columns.id!r} is repeated: it stands {places}. "
                "Make the ids unique, or leave out --id-column."
            )

    def check_selection(self, where: str) -> None:
        """A selection that leaves no row at all is a misspelt value. The search ends at the first that it leaves."""
        settings = self.settings.replace(balance=False)
        rules = [f"--split {settings.split}"] if self.columns.split else []
        rules += [f"--only {rule}" for rule in settings.only] + [f"--skip {rule}" for rule in settings.skip]
        if rules and not any(selection.quota().copies.any() for selection in self._selections(settings)):
            raise UserError(f"No row of {where} would get copies under {' '.join(rules)}. Check the values.")

    def absent_values(self) -> list[str]:
        return absent_values(self._selections(self.settings), self.settings)

    def _selections(self, settings: Settings) -> Iterator[Selection]:
        return (Selection(table, self.columns, settings) for table in self._tables())

    def _tables(self) -> Iterator[pa.Table]:
        at_once = 1 if self.folder.local else 8
        for start in range(0, len(self.tasks), at_once):
            batch = self.tasks[start : start + at_once]
            yield from self.folder.each(lambda task: rows_of(self.folder, task, self.schema), batch)

    def _ids(self) -> Iterator[tuple[str, pa.Array]]:
        for task, table in zip(self.tasks, self._tables(), strict=True):
            for piece, rows in task.by_file(table):
                yield piece.source, given_ids(rows, self.columns, piece.source, piece.part.first_row)
