"""A copy keeps its label in the eyes of a classifier: --classifier, or a head that is fitted on the corpus."""

from typing import ClassVar

import numpy as np

from varitext.checks import Check, Judge, Round
from varitext.config.settings import Settings
from varitext.tables.batch import Batch


class Label(Check):
    """A policy holds its copies to a classifier of its own."""

    cost = 200
    reasons: ClassVar = {"label_changed": "A classifier takes it for another class, and more so than its original."}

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
            pending = drawn.pending()
            if len(pending := pending[classes[drawn.rows[pending]] >= 0]):
                rows, of_copy = np.unique(drawn.rows[pending], return_inverse=True)
                before = _lead(
                    checker.probabilities([words.texts.take(rows) for words in batch.sides], embed), classes[rows]
                )
                after = _lead(
                    checker.probabilities([side.take(pending) for side in drawn.sides], embed), classes[rows][of_copy]
                )
                drawn.drop(pending[after < np.minimum(before[of_copy], 0)], "label_changed")

        return judge


def _lead(probabilities: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """By how much each row's class is more probable than any other."""
    is_label = np.arange(probabilities.shape[1]) == classes[:, None]
    return probabilities[is_label] - np.where(is_label, 0, probabilities).max(axis=1)
