"""Rows with several texts at one path, such as the turns of a chat.

Each turn is edited and checked like a row of its own, and is drawn again by itself. Copy n of a row then takes each
turn's copy n. So the chance of a copy does not fall with the number of turns.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from varitext.checks.new import REPEATS
from varitext.formats.paths import find_path
from varitext.kernel.drawing import Drawer
from varitext.kernel.sampling import Candidates, Sampler
from varitext.models.memo import Model
from varitext.tables.annotations import Annotations
from varitext.tables.batch import Batch
from varitext.tables.columns import Columns
from varitext.tables.nesting import follow, paths_among
from varitext.tables.surroundings import items_of, opened
from varitext.tables.whole import Teacher
from varitext.text.bounds import Bounds
from varitext.text.chance import derive_all
from varitext.text.ranges import ranges
from varitext.text.texts import Texts
from varitext.text.verdicts import KEPT, REASONS


class Joined(NamedTuple):
    """The copies of whole rows. They have one cell for each of their turns, in order."""

    copies: Candidates
    drawn: Candidates  # Of single turns.
    turns: np.ndarray  # Of each cell.
    sources: np.ndarray  # Of each cell: the candidate that fills it, or -1 where the turn stays as it is.
    counts: Counter[str]


class Turns:
    """A batch's texts, row by row. A row without any has an empty one, so that its candidates are counted too."""

    def __init__(self, rows: pa.RecordBatch, text: tuple[str, ...]) -> None:
        self._rows, self._text = rows, text
        paths = [path for name in text if (path := find_path(rows.schema, name))]
        found = [follow(rows[path.column], path.steps) for path in paths]
        owners = [each.rows for each in found]
        owners.append(np.flatnonzero(np.bincount(np.concatenate(owners), minlength=rows.num_rows) == 0))
        values = [each.values.cast(pa.string()) for each in found] + [pa.nulls(len(owners[-1]), pa.string())]
        self._sizes, self._order = list(map(len, owners)), np.argsort(np.concatenate(owners), kind="stable")
        self._values = pa.concat_arrays(values).take(self._order) if any(self._sizes[1:]) else values[0]
        self.rows = np.concatenate(owners)[self._order]
        self._sides = np.arange(len(owners)).repeat(self._sizes)[self._order]
        self._first = self.rows.searchsorted(np.arange(rows.num_rows + 1))
        self.texts = Texts.from_arrow(self._values)

    @classmethod
    def of(cls, rows: pa.RecordBatch, text: tuple[str, ...]) -> "Turns | None":
        return cls(rows, text) if any(path.several for path in paths_among(rows.schema, text).values()) else None

    def of_copies(self, parents: np.ndarray) -> np.ndarray:
        """The turns of these rows, one row after the other."""
        return ranges(self._first[parents], np.diff(self._first)[parents])

    def as_rows(self, columns: Columns, apart: bool) -> pa.RecordBatch:
        """A row for each turn, with its item and with the phrases of its whole row."""
        rows, items = opened(self._rows, self._text, apart), items_of(self._rows.schema, self._text)
        held = {self._text[0]: self._values}
        for name in {*columns.moved, *columns.phrases}:
            if name not in items:
                held[name] = rows[name].take(self.rows)
                continue
            path = find_path(self._rows.schema, name)
            assert path
            values = (
                rows[name].flatten()
                if path.several
                else rows[name].take(follow(self._rows[path.column], path.steps).rows)
            )
            has_it = [items_of(self._rows.schema, [side]) == [name] for side in self._text] + [False]
            parts = [
                values if has else pa.nulls(size, values.type) for has, size in zip(has_it, self._sizes, strict=True)
            ]
            held[name] = pa.concat_arrays(parts).take(self._order)
        return pa.RecordBatch.from_pydict(held)

    def sample(self, sampler: Sampler, batch: Batch, wanted: np.ndarray) -> Joined:
        """Up to `wanted` copies of each row."""
        # A key's remainder picks the entry of --edits that its copies begin with, which all turns of a row share.
        starts = batch.keys % np.uint64(len(sampler.drawer.choices))
        batch = batch._replace(keys=batch.keys - starts + starts[self._first[self.rows]])
        if batch.checker and self._text[1:]:
            batch = batch._replace(checker=_OnEachSide(batch.checker, len(self._text)))
        return self._join(sampler.sample(batch, wanted[self.rows]), wanted, sampler.drawer)

    def _join(self, drawn: Candidates, wanted: np.ndarray, drawer: Drawer) -> Joined:
        kept, first_slot = drawn.kept, np.append(0, wanted.cumsum())
        of_turn, number = drawn.rows[kept], drawn.numbers[kept]
        if len(self.rows) == len(wanted):
            return Joined(drawn, drawn, of_turn, kept, drawn.counts(drawer.choices))
        slots = first_slot[self.rows[of_turn]] + number
        choices = np.full(first_slot[-1], -1)
        choices[slots] = drawn.choices[kept]
        made = np.flatnonzero(choices >= 0)
        rows = np.arange(len(wanted)).repeat(wanted)[made]
        numbers, choices, sizes = made - first_slot[rows], choices[made], np.diff(self._first)[rows]
        starts, of_cell = sizes.cumsum() - sizes, np.arange(len(made)).repeat(sizes)
        turns = self.of_copies(rows)

        by_number, by_choice = (np.full((len(self.rows), n), -1) for n in (wanted.max(), len(drawer.choices)))
        by_number[of_turn, number] = by_choice[of_turn, drawn.choices[kept]] = kept
        # A short turn has few versions, so it repeats one where it has no new one. Then two copies may be equal.
        sources, verdicts = by_number[turns, numbers[of_cell]], np.full(len(made), KEPT)
        lacking = np.flatnonzero(sources < 0)
        sources[lacking] = by_choice[turns[lacking], choices[of_cell[lacking]]]
        if (sources[lacking] >= 0).any():
            marks = np.add.reduceat(derive_all(sources.astype(np.uint64), 0), starts)
            verdicts[:] = REPEATS[1]
            verdicts[np.unique(marks, return_index=True)[1]] = KEPT

        edits = choices[:, None]
        if drawer.edits != drawer.choices:  # The steps of a chain or a policy differ from turn to turn.
            used, edited = np.zeros((len(made), len(drawer.edits) + 1), bool), sources >= 0
            used[of_cell[edited, None], drawn.edits[sources[edited]]] = True
            edits = np.where(used[:, :-1], np.arange(len(drawer.edits)), -1)
        scores = {
            name: np.fmin.reduceat(np.append(values, np.nan)[sources], starts) for name, values in drawn.scores.items()
        }
        copies = Candidates(rows, numbers, [], choices, edits, verdicts, scores, np.flatnonzero(verdicts == KEPT))
        counts = Counter(
            {key: n for key, n in drawn.counts(drawer.choices).items() if not key.startswith(REASONS[KEPT])}
        )
        stays = (verdicts == KEPT)[of_cell]
        return Joined(copies, drawn, turns[stays], sources[stays], counts + copies.counts(drawer.choices))

    def edited(self, joined: Joined, annotations: Annotations | None) -> dict[str, pa.Array]:
        """For each path that changes, the values that the copies have there."""
        _, drawn, turns, sources, _ = joined
        places = np.where(sources < 0, turns, len(self.rows) + sources)
        texts, sides = pa.concat_arrays([self._values, drawn.sides[0].to_arrow()]), self._sides[turns]
        new = {
            name: pa.DictionaryArray.from_arrays(places[sides == side], texts, safe=False)
            for side, name in enumerate(self._text)
        }
        if not (annotations and drawn.bounds):
            return new
        places, bounds = places[sides == 0], Bounds.concatenate([annotations.bounds, drawn.bounds])
        return annotations.columns(Texts.from_arrow(texts).take(places), turns[sides == 0], bounds.take(places)) | new

    def shown(self, joined: Joined) -> Candidates:
        """The copies, and each dropped turn in its row, with a row's turns joined as `text_of` does."""
        copies, drawn = joined.copies, joined.drawn
        dropped = np.flatnonzero(drawn.verdicts != KEPT)
        originals, texts = self._values.to_pylist(), drawn.sides[0].to_list()
        cuts = np.diff(self._first)[copies.rows[copies.kept]].cumsum()[:-1]
        cells = zip(np.split(joined.turns, cuts), np.split(joined.sources, cuts), strict=True)
        changes = [dict(zip(turns, sources, strict=True)) for turns, sources in cells if len(turns)]
        changes += [{drawn.rows[at]: at} for at in dropped]

        def side(number: int, row: int, change: dict[int, int]) -> str:
            turns = [turn for turn in range(*self._first[row : row + 2]) if self._sides[turn] == number]
            parts = (texts[change[turn]] if change.get(turn, -1) >= 0 else originals[turn] for turn in turns)
            return " ".join(part for part in parts if part is not None)

        def both(of_copies: np.ndarray, of_turns: np.ndarray) -> np.ndarray:
            return np.concatenate([of_copies[copies.kept], of_turns[dropped]])

        rows, width = both(copies.rows, self.rows[drawn.rows]), max(copies.edits.shape[1], drawn.edits.shape[1])
        edits = (np.pad(e, ((0, 0), (0, width - e.shape[1])), constant_values=-1) for e in (copies.edits, drawn.edits))
        return Candidates(
            rows,
            both(copies.numbers, drawn.numbers),
            [
                Texts.from_list([side(n, *each) for each in zip(rows, changes, strict=True)])
                for n in range(len(self._text))
            ],
            both(copies.choices, drawn.choices),
            both(*edits),
            both(copies.verdicts, drawn.verdicts),
            {name: both(scores, drawn.scores[name]) for name, scores in copies.scores.items()},
            np.arange(len(copies.kept)),
        )


class _OnEachSide:
    """A classifier of pairs, which sees a turn on each of its sides."""

    def __init__(self, teacher: Teacher, sides: int) -> None:
        self._teacher, self._sides, self.classes = teacher, sides, teacher.classes

    def probabilities(self, sides: list[Texts], embed: Model) -> np.ndarray:
        return self._teacher.probabilities(sides * self._sides, embed)
