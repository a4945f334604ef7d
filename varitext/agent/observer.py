"""What the models make of a text: its embedding, the policy's view of it, and the predicted label."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from varitext.agent.network import Weights, affine, softmax
from varitext.classifier.features import head_inputs
from varitext.models.memo import Memo, embedded
from varitext.text.texts import Texts

if TYPE_CHECKING:
    from varitext.encoder.model import Encoder
    from varitext.models.sequence_classifier import Classifier


def jensen_shannon(p: np.ndarray, q: np.ndarray) -> np.ndarray:
    """The divergence of each pair of rows, in nats: from 0 to ln 2."""
    return np.maximum(_entropy((p + q) / 2) - (_entropy(p) + _entropy(q)) / 2, 0)


def _entropy(p: np.ndarray) -> np.ndarray:
    return -(p * np.log(np.where(p > 0, p, 1))).sum(axis=-1)


class Sight(NamedTuple):
    vectors: np.ndarray  # [text, side, width], from the encoder.
    states: np.ndarray
    predictions: np.ndarray

    def take(self, rows: np.ndarray) -> "Sight":
        return Sight(*(array[rows] for array in self))

    def against(self, originals: "Sight") -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The divergence, the cosine of the side that strayed furthest, and whether the predicted label changed."""
        cosines = np.einsum("nsd,nsd->ns", self.vectors, originals.vectors).min(axis=1).clip(-1, 1)
        flipped = self.predictions.argmax(axis=1) != originals.predictions.argmax(axis=1)
        return jensen_shannon(self.predictions, originals.predictions), cosines.astype(np.float64), flipped


class Observer:
    """Predicts with the classifier if there is one, which `head` then only imitates. Threads may share it."""

    def __init__(self, encoder: "Encoder", classifier: "Classifier | None" = None, head: Weights | None = None) -> None:
        self.encoder, self.classifier, self.head = encoder, classifier, head or {}
        self._embed = Memo(lambda sides: encoder.embed(sides[0].to_arrow()))
        self._classify = classifier and Memo(lambda sides: classifier([side.to_list() for side in sides]))

    def embed(self, parts: Sequence[Texts]) -> list[np.ndarray]:
        return embedded(self._embed, list(parts))

    def see(self, sides: list[Texts]) -> Sight:
        return self.see_with(sides, [])[0]

    def see_with(self, sides: list[Texts], others: list[Texts]) -> tuple[Sight, list[np.ndarray]]:
        """Also gives the vectors of other texts."""
        embedded = self.embed(sides + others)
        vectors = np.stack(embedded[: len(sides)], axis=1)
        if self.classifier and self._classify:
            logits, states = np.hsplit(self._classify(sides), [len(self.classifier.classes)])
        else:
            logits, states = affine(head_inputs(vectors), self.head, "head"), vectors.reshape(len(vectors), -1)
        return Sight(vectors, states, softmax(logits)), embedded[len(sides) :]

    def imagine(self, now: Sight, vectors: np.ndarray) -> Sight:
        """The texts as they would be if their embeddings moved to these vectors."""
        moved = affine(head_inputs(vectors) - head_inputs(now.vectors), self.head, "head") - self.head["head.bias"]
        return Sight(vectors, now.states, softmax(np.log(now.predictions + 1e-300) + moved))
