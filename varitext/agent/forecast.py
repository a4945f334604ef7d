"""A rough guess at what an edit will do to a text's embedding, from those of the words that it adds and removes.

Which words an edit happens to hit matters far more than its kind. Words recur, so their embeddings cost little.
"""

from typing import NamedTuple

import numpy as np

from varitext.edits._editor import Editor
from varitext.edits._stacking import word_marks
from varitext.text.jit import compiled
from varitext.text.texts import Texts

# Set roughly, from one-step edits of TREC's and SST-2's training texts. The policy learns how far to trust the result.
_REACH, _LEAST_WEIGHT, _WEIGHT_BY_LIKENESS = 1.1, 0.3, 2.0


class Differences(NamedTuple):
    """Text `owners[i]` gains the word `words[which[i]]` so many times: `counts[i]`, which is negative for a loss."""

    owners: np.ndarray
    which: np.ndarray
    counts: np.ndarray
    words: Texts  # Distinct, and the last is the empty text.


def differences(editor: Editor, before: Texts, after: Texts) -> Differences:
    both, texts = editor.read(Texts.concatenate([before, after])), np.tile(np.arange(after.size), 2)
    _, examples, kinds = np.unique(word_marks(both, texts), return_index=True, return_inverse=True)
    counts = np.bincount(kinds, np.where(np.arange(len(kinds)) < both.first[after.size], -1, 1))
    changed = examples[counts != 0]
    bounds = np.column_stack([both.items["start"][changed], both.items["end"][changed]]).ravel()
    spelt = Texts(both.texts.data, bounds).take(2 * np.arange(len(changed)))
    _, distinct, which = np.unique(spelt.digests(), return_index=True, return_inverse=True)
    words = Texts.concatenate([spelt.take(distinct), Texts.from_list([""])])
    return Differences(texts.repeat(np.diff(both.first))[changed], which, counts[counts != 0].astype(float), words)


def shifted(vectors: np.ndarray, lengths: np.ndarray, changes: Differences, word_vectors: np.ndarray) -> np.ndarray:
    """The unit vectors of texts of so many words, after the changes."""
    # A word that the encoder takes for next to nothing, as it does "the", lies near the empty text.
    emptiness = np.einsum("nd,d->n", word_vectors, word_vectors[-1])[:, None]
    meanings = word_vectors - emptiness * word_vectors[-1]
    only_loses = np.bincount(changes.owners, changes.counts > 0, len(vectors)) == 0
    shifts = _shifts(vectors, *changes[:3], only_loses, meanings, 1 - emptiness[:, 0])
    moved = vectors + _REACH * shifts / np.sqrt(np.maximum(lengths, 1), dtype=np.float32)[:, None]
    return moved / np.linalg.norm(moved, axis=1, keepdims=True)


@compiled
def _shifts(
    vectors: np.ndarray,
    owners: np.ndarray,
    which: np.ndarray,
    counts: np.ndarray,
    only_loses: np.ndarray,
    meanings: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    shifts = np.zeros(vectors.shape, np.float32)
    for change in range(len(owners)):
        text, word = owners[change], which[change]
        weight = weights[word]
        if only_loses[text]:  # The text's own embedding then shows how much the word counted in it.
            likeness = 0.0
            for axis in range(vectors.shape[1]):
                likeness += vectors[text, axis] * meanings[word, axis]
            weight = _LEAST_WEIGHT + _WEIGHT_BY_LIKENESS * max(likeness, 0.0)
        for axis in range(vectors.shape[1]):
            shifts[text, axis] += counts[change] * weight * meanings[word, axis]
    return shifts
