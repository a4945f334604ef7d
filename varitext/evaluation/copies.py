"""Training sets of originals with the copies that `varitext run` would give them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from varitext.config.reading import ReadOptions
from varitext.config.settings import Settings
from varitext.evaluation.cache import CachedEncoder
from varitext.evaluation.examples import Examples, Row
from varitext.evaluation.store import Store, digest
from varitext.job.fingerprint import fingerprint
from varitext.kernel.augmenter import Augmenter
from varitext.output.weights import share_out
from varitext.tables.columns import resolve_columns
from varitext.tables.selection import Selection
from varitext.tables.whole import Whole

_ROWS_AT_ONCE = 1000  # What a stop can lose.


class Families(NamedTuple):
    """The originals, then their copies. `labels` and `parents` have an entry for each of those."""

    texts: list[Row]
    labels: np.ndarray
    parents: np.ndarray
    family_weights: np.ndarray  # 1 for each original, but under --balance.

    @property
    def originals(self) -> int:
        return len(self.family_weights)

    def weights(self, original_weight: float) -> np.ndarray:
        """The column `aug_weight`."""
        return np.concatenate(share_out(self.family_weights, self.parents[self.originals :], original_weight))


class Copier:
    """`shared` names the columns, and says whether classes are balanced: in every arm, the baseline too."""

    def __init__(self, examples: Examples, shared: Settings, folder: Path) -> None:
        self._examples, self._folder, self._store = examples, folder, Store(folder / "copies")
        self._columns = resolve_columns(examples.table.schema, shared)
        selection = Selection(examples.table, self._columns, shared)
        self._classes, self._weights = selection.class_counts(), selection.quota().weights
        self._made: dict[Settings, dict[int, list[Row]]] = {}

    def make(self, settings: Settings, rows: np.ndarray) -> None:
        """Makes the copies that these rows still lack."""
        made = self._made.setdefault(settings, {})
        if not (lacking := sorted(set(rows.tolist()) - made.keys())):
            return
        augmenter = Augmenter(settings)
        shaping = fingerprint(augmenter.settings, ReadOptions()), settings.balance and self._classes
        for first in range(0, len(lacking), _ROWS_AT_ONCE):
            part = np.array(lacking[first : first + _ROWS_AT_ONCE])
            table = self._examples.table.take(part)
            labels = [self._examples.classes[label] for label in self._examples.labels[part]]
            key = digest(shaping, repr(table.to_pydict()), labels)
            if (copies := self._store.get(key)) is None:
                copies = self._store.put(key, self._augment(augmenter, table))
            made.update({row: [] for row in part.tolist()})
            for parent, *texts in zip(*copies.to_pydict().values(), strict=True):
                made[part[int(parent)]].append(tuple(text or "" for text in texts))

    def families(self, settings: Settings | None, rows: np.ndarray) -> Families:
        texts, parents = self._examples.take(rows), list(range(len(rows)))
        if settings:
            self.make(settings, rows)
            for parent, copies in enumerate(self._made[settings][row] for row in rows):
                texts += copies
                parents += [parent] * len(copies)
        return Families(texts, self._examples.labels[rows][parents], np.array(parents), self._weights[rows])

    def _augment(self, augmenter: Augmenter, table: pa.Table) -> pa.Table:
        settings = augmenter.settings
        if settings.filtered and settings.encoder:  # What the filter encodes, the linear learner need not.
            augmenter.encoder = CachedEncoder(settings.encoder, self._folder, settings.device, settings.precision)
        ids = pa.array(map(str, range(table.num_rows)), pa.string())
        return augmenter.run(table, ids, whole=Whole(self._columns, self._classes)).copies.select(
            ["aug_parent", *self._columns.text]
        )
