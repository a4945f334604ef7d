"""Applies the edits of one entry of --edits in turn, and follows the tagged spans through them."""

from typing import NamedTuple

import numpy as np

from varitext.edits._editor import Editor, draws_of
from varitext.edits._splicing import SpliceEdit
from varitext.edits._stacking import Stack
from varitext.tables.mentions import Mentions
from varitext.text.bounds import Bounds
from varitext.text.chance import derive_all
from varitext.text.gazetteer import Gazetteer
from varitext.text.texts import Texts
from varitext.text.verdicts import NOTHING_TO_EDIT
from varitext.text.words import Words


class Edited(NamedTuple):
    texts: Texts
    verdicts: np.ndarray
    bounds: Bounds | None

    @staticmethod
    def concatenate(parts: list["Edited"]) -> "Edited":
        if len(parts) == 1:
            return parts[0]
        texts, verdicts, bounds = zip(*parts, strict=True)
        return Edited(Texts.concatenate(texts), np.concatenate(verdicts), bounds[0] and Bounds.concatenate(bounds))


class Chain:
    def __init__(self, editor: Editor, choice: str) -> None:
        self._editor, self.edits = editor, [editor.edit(name) for name in choice.split("+")]
        if self.edits[1:]:
            self.edits = [edit.in_a_chain() for edit in self.edits]

    def apply(
        self,
        words: Words,
        rows: np.ndarray,
        keys: np.ndarray,
        bounds: Bounds | None,
        names: Gazetteer | None,
        changed: np.ndarray | None,
    ) -> Edited:
        """`bounds` are those of the words' texts. `changed` is to say which steps changed each copy."""
        texts, verdicts, bounds = self._step(0, words, rows, keys, bounds and bounds.take(rows), names)
        if changed is not None:
            digests, every = [words.texts.digests()[rows], texts.digests()], np.arange(len(rows))
            stack, spliced = Stack(self._editor, words), False
            for step, edit in enumerate(self.edits[1:], 1):
                spliced |= isinstance(self.edits[step - 1], SpliceEdit)
                read = stack.read(
                    texts, rows, bounds if spliced else None, spliced and not isinstance(edit, SpliceEdit)
                )
                texts, of_step, bounds = self._step(step, read, every, derive_all(keys, step), bounds, names)
                verdicts = either(verdicts, of_step)
                digests.append(texts.digests())
            changed[:, : len(self.edits)] |= np.diff(digests, axis=0).T != 0
        return Edited(texts, verdicts, bounds)

    def _step(
        self,
        step: int,
        words: Words,
        rows: np.ndarray,
        keys: np.ndarray,
        bounds: Bounds | None,
        names: Gazetteer | None,
    ) -> Edited:
        edit, draws = self.edits[step], draws_of(words, rows, keys, self._editor.settings.strength)
        if bounds and isinstance(edit, SpliceEdit):
            splices = edit.splice(words, draws, names and Mentions(bounds, names))
            return Edited(*edit.render(splices, words, draws), edit.move(splices, bounds, words, draws))
        texts, verdicts = edit.apply(words, draws)
        return Edited(texts, verdicts, bounds and bounds.found_in(texts, words.texts, rows))


def either(verdicts: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Of a pair's sides or a chain's steps: the whole is edited if either part is, and fails if either does."""
    return np.where((verdicts == NOTHING_TO_EDIT) | (others > NOTHING_TO_EDIT), others, verdicts)
