"""A copy keeps its label in the eyes of a classifier: --classifier, or a head that is fitted on the corpus."""

from typing import ClassVar

import numpy as np

from varitext.checks import Check, Judge, Round
from varitext.config.settings import Settings
from varitext.models.memo import Model
from varitext.tables.batch import Batch
from varitext.tables.whole import Teacher
from varitext.text.texts import Texts


class Label(Check):
    """A policy holds its copies to a classifier of its own."""

    cost = 200
    reasons: ClassVar = {"label_changed": "A classifier is far less sure of its label than of its original's."}

    @classmethod
    def is_on(cls, settings: Settings) -> bool:
        return (settings.filtered or bool(settings.classifier)) and not (settings.no_label_check or settings.policy)

    def begin(self, batch: Batch, first_slot: np.ndarray) -> Judge | None:
        checker, embed, labels = batch.checker, batch.embed, batch.sides[0].labels
        if not (checker and embed and labels):
            return None
        place: dict[tuple[str, ...], int] = {(name,): number for number, name in enumerate(checker.classes)}
        classes = np.array([place.get(names, -1) for names in labels.names])[labels.index]

        def judge(drawn: Round) -> None:
            pending, originals = drawn.pending(), [words.texts for words in batch.sides]
            copies = [side.take(pending) for side in drawn.sides]
            drawn.drop(
                pending[lose_label(checker, embed, originals, classes, copies, drawn.rows[pending])], "label_changed"
            )

        return judge


def lose_label(
    checker: Teacher,
    embed: Model,
    originals: list[Texts],
    classes: np.ndarray,
    copies: list[Texts],
    parents: np.ndarray,
) -> np.ndarray:
    """Which copies keep under half of their original's lead. `classes` is -1 for an original that goes unchecked."""
    lost, checked = np.zeros(len(parents), bool), np.flatnonzero(classes[parents] >= 0)
    if len(checked):
        rows, of_copy = np.unique(parents[checked], return_inverse=True)
        before = lead(checker.probabilities([side.take(rows) for side in originals], embed), classes[rows])
        after = lead(checker.probabilities([side.take(checked) for side in copies], embed), classes[rows][of_copy])
        lost[checked] = after < np.minimum(before, before / 2)[of_copy]
    return lost


def lead(probabilities: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """By how much each row's class is more probable than any other."""
    is_label = np.arange(probabilities.shape[1]) == classes[:, None]
    return probabilities[is_label] - np.where(is_label, 0, probabilities).max(axis=1)
