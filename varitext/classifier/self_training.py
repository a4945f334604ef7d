"""Labels unlabelled texts from a few labelled ones, and tests on those whether that helps."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from varitext.classifier.teacher import MAX_CELLS, Rows, fit_features, fit_head, softmax, unit
from varitext.classifier.topic import even_sample

MAX_CANDIDATES = 20_000
MAX_ORIGINALS = 10_000
SEED_DESCRIPTION_WEIGHT = 4.0
ROUNDS, CHECK_ROUNDS, FOLDS = 8, 3, 3
MAX_PAIRS = 100_000_000
NEIGHBOURS = 15
SMALL_POOL = 1500
PRIOR = 1.5
SHARPNESS = 6.0
LABELLED_WEIGHT = 10.0
SEED_VOTE, WORD_VOTE, GRAPH_VOTE = 0.5, 1.5, 4.5


class Trial(NamedTuple):
    """Of `checked` originals, each hidden in turn, how many get their label without the pool and with it."""

    checked: int = 0
    right_without: int = 0
    right_with: int = 0
    disputed: int = 0
    refusal: Literal["off topic", "too many originals", "nothing to check"] | None = None

    @property
    def trust(self) -> float:
        """1 unless the pool did worse; 0 once it did worse by two standard errors of a sign test."""
        if self.refusal:
            return 0.0
        return float(np.clip(1 + (self.right_with - self.right_without) / (2 * max(self.disputed, 1) ** 0.5), 0, 1))


def candidate_limit(classes: int) -> int:
    return min(MAX_CANDIDATES, MAX_CELLS // classes)


def label_candidates(
    originals: Rows, descriptions: Rows, texts: Sequence[str], vectors: np.ndarray, total: int
) -> tuple[np.ndarray, Trial]:
    """The on-topic candidates' probabilities, and what the originals, a sample of `total`, say of the pool."""
    classes = int(originals.labels.max()) + 1
    undecided = np.full((len(texts), classes), 1 / classes, np.float32)
    if not len(texts):
        return undecided, Trial(refusal="off topic")
    if total > min(MAX_ORIGINALS, candidate_limit(classes)):
        return undecided, Trial(refusal="too many originals")
    if len(originals.labels) == classes and not len(descriptions.labels):
        return undecided, Trial(refusal="nothing to check")
    sample = np.argsort(originals.labels, kind="stable")
    labels, count = originals.labels[sample], len(sample)
    texts = [*(originals.texts[at] for at in sample), *texts]
    vectors = np.vstack([originals.vectors[sample], vectors])
    features, present = fit_features(texts, vectors, classes)
    # A skewed pool's mean lies inside its largest class, so the originals' mean takes over as they grow in number.
    middle = np.average(vectors[:count].astype(np.float32), 0, 1 / np.bincount(labels)[labels])
    features = features._replace(centre=((count * middle + 10 * features.centre) / (count + 10)).astype(np.float32))
    dense, words = features.dense(vectors), features.weighted(present)
    graph, graph_trust = neighbour_graph(dense), _neighbours_agree(dense[:count], labels) ** 2
    described, meanings = _meanings(descriptions, features.centre)

    def first_scores(shown: np.ndarray, words: sparse.csr_array) -> np.ndarray:
        no_words = sparse.csr_array((len(described), words.shape[1]), dtype=np.float32)
        rows = np.vstack([dense[shown], meanings]), sparse.vstack([words[shown], no_words], "csr")
        weights = np.r_[np.ones(len(shown)), np.full(len(described), SEED_DESCRIPTION_WEIGHT)]
        return fit_head(*rows, np.r_[labels[shown], described], weights, classes).scores(dense, words)

    def trained(shown: np.ndarray, rounds: int) -> np.ndarray:
        known = np.full(len(dense), -1)
        known[shown] = labels[shown]
        return self_train(first_scores(shown, words), dense, words, graph, graph_trust, known, rounds)

    # The sample is sorted by label, so every fold leaves each class some rows; a class's only row is never hidden.
    folds = np.where(np.bincount(labels)[labels] > 1, np.arange(count) % FOLDS, -1)
    without, with_pool = np.zeros((2, count), bool)
    for fold in np.unique(folds[folds >= 0]):
        hidden, shown = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        without[hidden] = first_scores(shown, words[:, :0])[hidden].argmax(1) == labels[hidden]
        with_pool[hidden] = trained(shown, CHECK_ROUNDS)[hidden].argmax(1) == labels[hidden]
    trial = Trial(int((folds >= 0).sum()), int(without.sum()), int(with_pool.sum()), int((without != with_pool).sum()))
    return trained(np.arange(count), ROUNDS)[count:], trial


def neighbour_graph(dense: np.ndarray) -> sparse.csr_array:
    """Links each text with its nearest ones, which are sought in an even sample where there are too many pairs."""
    sample = np.linspace(0, len(dense) - 1, min(len(dense), MAX_PAIRS // len(dense))).round().astype(np.int32)
    count, others, nearest, cosines = min(NEIGHBOURS + 1, len(sample)), dense[sample], [], []
    for start in range(0, len(dense), 256):
        block = dense[start : start + 256] @ others.T
        best = np.argpartition(block, -count, axis=1)[:, -count:]
        nearest.append(sample[best].ravel())
        cosines.append(np.take_along_axis(block, best, axis=1).ravel())
    rows, columns = np.repeat(np.arange(len(dense)), count), np.concatenate(nearest)
    strengths = np.concatenate(cosines).clip(0) ** 3 * (rows != columns)
    links = sparse.csr_array((strengths, (rows, columns)), (len(dense), len(dense)))
    links = links + links.T
    return sparse.csr_array(links.multiply(1 / (links.sum(1)[:, None] + np.float32(1e-9))))


def self_train(
    seed: np.ndarray,
    dense: np.ndarray,
    words: sparse.csr_array,
    graph: sparse.csr_array,
    graph_trust: float,
    labels: np.ndarray,
    rounds: int,
) -> np.ndarray:
    """Every text's probabilities. `labels` is -1 where unknown, and `seed` has a first head's scores.

    Each round, three learners that err in different ways are fitted to the present guesses and vote on the next ones.
    The seed keeps its vote, which stops the classes from drifting to whatever clusters the texts have.
    """
    known, classes = np.flatnonzero(labels >= 0), seed.shape[1]
    weights = np.where(labels >= 0, LABELLED_WEIGHT, 1).astype(np.float32)[:, None]
    covariance = (dense * weights).T @ dense / weights.sum()
    covariance += np.eye(len(covariance), dtype=np.float32) * (np.trace(covariance) / len(covariance) + 1e-6)
    precision, present = np.linalg.inv(covariance), (words > 0).astype(np.float32).T
    # On a small pool the learners mostly repeat the guesses they were given.
    seed_vote = SEED_VOTE * (1 + SMALL_POOL / (len(labels) - len(known)))
    votes = seed = _unit_margin(seed)
    for _ in range(rounds):
        guesses = softmax(SHARPNESS * _unit_margin(votes))
        guesses[known] = 0
        guesses[known, labels[known]] = LABELLED_WEIGHT
        means = guesses.T @ dense / (guesses.sum(0)[:, None] + 1e-6)
        directions = means @ precision
        votes = seed_vote * seed + _unit_margin(dense @ directions.T - (means * directions).sum(1) / 2)
        counts = present @ guesses
        counts *= counts.sum() / classes / (counts.sum(0) + 1e-6)
        votes += WORD_VOTE * _unit_margin(words @ np.log(counts + 0.3))
        if graph_trust:
            nearby = graph @ (graph @ guesses)
            nearby /= nearby.sum(1, keepdims=True) + 1e-9
            votes += GRAPH_VOTE * graph_trust * _unit_margin(np.log(nearby + 0.1 / classes))
        # A skewed pool needs its class sizes heeded, but among many classes that would starve the small ones.
        sizes = guesses.sum(0) - guesses[known].sum(0)
        votes = _unit_margin(votes) + PRIOR / classes / SHARPNESS * np.log1p(sizes.clip(0))
    return softmax(SHARPNESS * _unit_margin(votes))


def _unit_margin(scores: np.ndarray) -> np.ndarray:
    """Scaled so that the best class leads the second by 1 on average: unlike learners' votes can then be added."""
    second, best = np.partition(scores[:: 1 + len(scores) // 2000], -2, axis=1)[:, -2:].T
    return scores / np.float32((best - second).mean() + 1e-6)


def _meanings(descriptions: Rows, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The described classes and a direction for each, less what descriptions share just by being descriptions."""
    described = np.unique(descriptions.labels)
    means = [descriptions.vectors[descriptions.labels == label].mean(0, dtype=np.float32) for label in described]
    table = np.array(means, np.float32).reshape(len(described), len(centre))
    return described, unit(table - (table.mean(0) if len(described) > 1 else centre))


def _neighbours_agree(dense: np.ndarray, labels: np.ndarray) -> float:
    """How often an original's nearest one has its label: 0 by chance, 1 always."""
    asked = even_sample(labels, 1000)
    cosines = dense[asked] @ dense.T
    cosines[np.arange(len(asked)), asked] = -2
    chance = float(((np.bincount(labels) / len(labels)) ** 2).sum())
    return max(0.0, (float((labels[cosines.argmax(1)] == labels[asked]).mean()) - chance) / (1 - chance))
