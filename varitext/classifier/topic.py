"""Which unlabelled texts are of the same kind as the originals: roughly for each slice, then closely."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import regex
from scipy import sparse

from varitext.classifier.teacher import Rows, fit_features, unit

MAX_REFERENCES = 2_000
TOPIC_ROUNDS = 8
DENSE_CONTRAST, WORD_CONTRAST = 3.0, 6.0
ON_TOPIC = 2.75
_NO_LETTERS = regex.compile(r"[^\p{L}\p{M}]+")
_STRAY = 15  # The last tier: far less like the originals than any of those is.


class Topic(NamedTuple):
    """All that a slice of the pool is scored against."""

    references: np.ndarray
    centre: np.ndarray
    typical: float
    spread: float


def repeat_form(text: str) -> str:
    """What to hash, so that texts that differ only in case, numbers or punctuation are one candidate."""
    return _NO_LETTERS.sub(" ", text.lower()).strip() or text


def find_topic(originals: Rows) -> Topic:
    references = originals.vectors[even_sample(originals.labels, MAX_REFERENCES)].astype(np.float16).astype(float)
    cosines = references @ references.T
    others = cosines[~np.eye(len(cosines), dtype=bool)].reshape(len(cosines), -1)
    closeness = others.max(1) + others.mean(1)
    centre = references.mean(0).astype(np.float16).astype(float)
    return Topic(references, centre, float(np.median(closeness)), max(float(closeness.std()), 0.05))


def candidate_keys(topic: Topic, vectors: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """The lowest distinct keys are kept. Texts near enough come first, and among them the hash decides.

    The very nearest texts would teach nothing new, so all those that are about as near as an original rank alike.
    """
    closeness = np.empty(len(vectors))
    for start in range(0, len(vectors), 1024):
        # Sums of float16 products are exact in float64, so no key depends on the slice or on the machine.
        block = vectors[start : start + 1024].astype(np.float16).astype(float)
        closeness[start : start + 1024] = (block @ topic.references.T).max(1) + block @ topic.centre
    tiers = np.ceil(2 * ((topic.typical - closeness) / topic.spread - 1)).clip(0, _STRAY - 1)
    tiers[closeness < min(topic.typical / 2, topic.typical - 3 * topic.spread)] = _STRAY
    return tiers.astype(np.uint64) << np.uint64(60) | hashes >> np.uint64(4)


def on_topic(originals: Rows, texts: Sequence[str], vectors: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """The positions of the candidates that could pass for originals."""
    sample = even_sample(originals.labels, MAX_REFERENCES)
    count, kept = len(sample), np.arange(len(texts))
    texts, vectors = [*(originals.texts[at] for at in sample), *texts], np.vstack([originals.vectors[sample], vectors])
    # Common words tell kinds of text apart best, so rarity is left out.
    features, present = fit_features(texts, vectors, classes=2)
    words = features._replace(rarity=np.ones_like(features.rarity)).weighted(present)
    for _ in range(TOPIC_ROUNDS):
        if not len(kept):
            break
        rows = np.r_[:count, count + kept]
        closeness = _closeness(vectors[rows], words[rows], count)
        # Half of the on-topic texts are closer than the median original, so those tell how many there are.
        # Taking more than twice as many allows for a median of few rows.
        wanted = int(ON_TOPIC * (closeness[count:] > np.median(closeness[:count])).sum())
        if wanted >= len(kept):
            break
        kept = np.sort(kept[np.argsort(-closeness[count:], kind="stable")[:wanted]])
    kept = kept[keys[kept] >> np.uint64(60) != _STRAY]
    # A few originals are like some small part of any pool, by chance.
    return kept if 2 * count * len(kept) >= len(texts) - count else kept[:0]


def _closeness(vectors: np.ndarray, words: sparse.csr_array, count: int) -> np.ndarray:
    """How like the first `count` rows each row is, apart from itself, in what sets those apart from the rest."""
    dense = unit(vectors - vectors[count:].mean(0, dtype=np.float32))
    nearest = np.concatenate([(block @ dense[:count].T).max(1) for block in np.array_split(dense[count:], 20)])
    nearest = np.r_[(dense[:count] @ dense[:count].T - 2 * np.eye(count)).max(1), nearest]
    usual = words[count:].mean(0)
    apart = words[:count].sum(0) - count * usual
    shared = DENSE_CONTRAST * dense @ dense[:count].sum(0) + WORD_CONTRAST * (words @ apart - usual @ apart)
    with_itself = words[:count].power(2).sum(1) - 2 * words[:count] @ usual + usual @ usual
    shared[:count] -= DENSE_CONTRAST + WORD_CONTRAST * with_itself
    # The error of a small pool's mean makes the originals look alike, by about this much.
    nearest[:count] -= (1 + DENSE_CONTRAST + WORD_CONTRAST * (1 - usual @ usual)) / (len(dense) - count)
    return nearest + shared / (count - (np.arange(len(dense)) < count))


def even_sample(labels: np.ndarray, limit: int) -> np.ndarray:
    """Positions, sorted by label, of about `limit` rows: the largest classes give way first, and none vanishes."""
    order = np.argsort(labels, kind="stable")
    ranks = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
    return order[ranks < max(1, np.sort(ranks)[limit])] if len(order) > limit else order
