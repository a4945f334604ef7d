"""Training sets of originals with the copies that `varitext run` would give them."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from varitext.config.reading import ReadOptions
from varitext.config.settings import Settings
from varitext.evaluation.cache import CachedEncoder
from varitext.evaluation.examples import Examples, Row, keys_of
from varitext.evaluation.store import Store, digest
from varitext.job.fingerprint import fingerprint
from varitext.kernel.augmenter import Augmenter
from varitext.output.weights import share_out
from varitext.tables.balance import balance
from varitext.tables.folding import KeySet
from varitext.tables.selection import Selection
from varitext.tables.whole import Whole, columns_of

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
        self._columns = columns_of(examples.table, shared)
        selection = Selection(examples.table, self._columns, shared)
        self._whole = Whole(self._columns, balance(selection.class_counts()).weights, examples.held_out)
        self._weights = selection.quota().weights
        self._made: dict[Settings, dict[int, list[Row]]] = {}

    def make(self, settings: Settings, rows: np.ndarray) -> None:
        """Makes the copies that these rows still lack."""
        made = self._made.setdefault(settings, {})
        if not (lacking := sorted(set(rows.tolist()) - made.keys())):
            return
        augmenter = Augmenter(settings)
        shaping = (
            fingerprint(augmenter.settings, ReadOptions()),
            settings.balance and self._whole.class_weights,
            digest(self._examples.held_out.keys),
        )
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

    def families(self, settings: Settings | None, rows: np.ndarray, scored: Sequence[Row] = ()) -> Families:
        """No copy equals one of the `scored` texts. It would favour the arms that augment."""
        texts, parents = self._examples.take(rows), list(range(len(rows)))
        if settings:
            self.make(settings, rows)
            made = [(parent, copy) for parent, row in enumerate(rows) for copy in self._made[settings][row]]
            leaks = KeySet([keys_of(list(scored))]).has(keys_of([copy for _, copy in made]))
            texts += [copy for _, copy in itertools.compress(made, ~leaks)]
            parents += [parent for parent, _ in itertools.compress(made, ~leaks)]
        return Families(texts, self._examples.labels[rows][parents], np.array(parents), self._weights[rows])

    def _augment(self, augmenter: Augmenter, table: pa.Table) -> pa.Table:
        settings = augmenter.settings
        if settings.filtered and settings.encoder:  # What the filter encodes, the linear learner need not.
            augmenter.encoder = CachedEncoder(settings.encoder, self._folder, settings.device, settings.precision)
        ids = pa.array(map(str, range(table.num_rows)), pa.string())
        return augmenter.run(table, ids, whole=self._whole).copies.select(["aug_parent", *self._columns.text])
