"""A user's fine-tuned model as the teacher."""

from collections.abc import Collection

import numpy as np

from varitext.classifier.teacher import softmax
from varitext.errors import UserError
from varitext.models.memo import Memo, Model
from varitext.models.sequence_classifier import load_classifier
from varitext.text.texts import Texts


class FineTuned:
    """Its classes are the corpus's `labels`, matched by name or else by number, and then any others that it knows."""

    def __init__(self, name: str, device: str, labels: Collection[str]) -> None:
        classifier = load_classifier(name, device)
        self.model: Model = Memo(
            lambda sides: classifier([side.to_list() for side in sides])[:, : len(classifier.classes)]
        )
        by_name = {_plain(known): number for number, known in enumerate(classifier.classes)}
        by_number = {str(number): number for number in range(len(classifier.classes))}
        for places in (by_name, by_number):
            if all(_plain(label) in places for label in labels) and len({*map(_plain, labels)}) == len(labels):
                self._order = [places[_plain(label)] for label in labels]
                break
        else:
            raise UserError(
                f"The classifier {name} knows the classes {', '.join(classifier.classes[:20])}, and the corpus has "
                f"{', '.join(list(labels)[:20])}. Write the labels as its names or as its numbers, "
                "or leave out --classifier."
            )
        others = [number for number in range(len(classifier.classes)) if number not in self._order]
        self.classes = [
            *labels,
            *(str(number) if places is by_number else classifier.classes[number] for number in others),
        ]
        self._order += others

    def probabilities(self, sides: list[Texts], embed: Model) -> np.ndarray:
        if len(sides) > 2:
            raise UserError("A --classifier reads one text or a pair. Give --text-column at most twice.")
        return softmax(self.model(sides)[:, self._order])


def _plain(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())
