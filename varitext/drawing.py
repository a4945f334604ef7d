"""What a way of drawing copies is given and returns, and the default way: one edit a copy, at random."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from varitext.annotations import Annotations
from varitext.chance import derive_all
from varitext.editor import Editor
from varitext.jit import compiled
from varitext.labels import Labels
from varitext.text.texts import Texts
from varitext.text.words import Words
from varitext.verdicts import Verdict


class Batch(NamedTuple):
    """Rows to be copied. A side is one text column, so a pair has two. `keys` hash the seed and a row's texts."""

    sides: list[Words]
    labels: Labels | None
    keys: np.ndarray
    annotations: Annotations | None = None


class Drawn(NamedTuple):
    """One candidate for each slot, in any order: candidate i is for the slot at `order[i]`."""

    order: np.ndarray
    sides: list[Texts]
    edits: np.ndarray  # [candidate, step]: indices into the drawer's `edits`, then -1.
    verdicts: np.ndarray  # KEPT where the drawer has nothing against it.
    similarity: np.ndarray | None = None  # From a drawer that has scored them itself.


class Drawer(Protocol):
    edits: tuple[str, ...]

    def draw(self, batch: Batch, rows: np.ndarray, numbers: np.ndarray, keys: np.ndarray) -> Drawn:
        """Slot i is copy `numbers[i]` of `rows[i]`, and `keys[i]` is all the chance that its candidate may use."""

    def variety(self, batch: Batch) -> np.ndarray | None:
        """At most how many different candidates each row has, where that is known."""
        return None


class RandomEdits(Drawer):
    """A row's copies take the edits in turn, starting at one that its key picks."""

    def __init__(self, editor: Editor) -> None:
        assert editor.settings.edits
        self.edits = editor.settings.edits
        self._editor = editor
        for name in self.edits:
            editor.edit(name)

    def draw(self, batch: Batch, rows: np.ndarray, numbers: np.ndarray, keys: np.ndarray) -> Drawn:
        order, chosen, ends = _by_edit(batch.keys, rows, numbers, len(self.edits))
        rows, keys, bounds = rows[order], keys[order], ends.tolist()
        strength, verdicts = self._editor.settings.strength, None
        sides: list[Texts] = []
        for words in batch.sides:
            keys = derive_all(keys, 0) if sides else keys
            parts = [
                self._editor.attempt(name, words, rows[start:end], keys[start:end], strength)
                for name, start, end in zip(self.edits, bounds, bounds[1:], strict=False)
                if start < end
            ]
            texts, own = parts[0] if len(parts) == 1 else _joined(*zip(*parts, strict=True))
            sides.append(texts)
            # A pair is edited if either side is, and fails if either side does.
            verdicts = own if verdicts is None else np.where(_stands_back(verdicts, own), own, verdicts)
        assert verdicts is not None
        return Drawn(order, sides, chosen[:, None], verdicts)

    def variety(self, batch: Batch) -> np.ndarray | None:
        if len(self.edits) > 1 or len(batch.sides) > 1:
            return None
        return self._editor.variety(self.edits[0], batch.sides[0], self._editor.settings.strength)


@compiled
def _by_edit(row_keys: np.ndarray, rows: np.ndarray, numbers: np.ndarray, edits: int) -> tuple:
    """The slots in the order of their edits, those edits, and where each edit's slots begin and end."""
    order, chosen, ends = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64), np.empty(edits + 1, np.int64)
    own = np.empty(len(rows), np.int64)
    for slot in range(len(rows)):
        own[slot] = (np.int64(row_keys[rows[slot]] % np.uint64(edits)) + numbers[slot]) % edits if edits > 1 else 0
    ends[0] = count = 0
    for edit in range(edits):
        for slot in range(len(rows)):
            if own[slot] == edit:
                order[count], chosen[count] = slot, edit
                count += 1
        ends[edit + 1] = count
    return order, chosen, ends


def _joined(texts: Sequence[Texts], verdicts: Sequence[np.ndarray]) -> tuple[Texts, np.ndarray]:
    return Texts.concatenate(texts), np.concatenate(verdicts)


def _stands_back(verdicts: np.ndarray, others: np.ndarray) -> np.ndarray:
    return (verdicts == Verdict.NOTHING_TO_EDIT) | (others > Verdict.NOTHING_TO_EDIT)
