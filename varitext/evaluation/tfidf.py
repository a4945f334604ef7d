"""Logistic regression on the TF-IDF of words. It needs no encoder."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import torch

from varitext.classifier.softmax import BIAS, Design
from varitext.classifier.teacher import MAX_TERMS, Features, terms_of
from varitext.evaluation.experiment import Problem
from varitext.evaluation.linear import UPDATES, Logistic
from varitext.models.lanes import on_one_core

_FEWEST_OF_A_PAIR = 3  # Rarer pairs of words would be most of the terms, and of the time.


class TfidfLearner(Logistic):
    def __init__(self, updates: int | None = None) -> None:
        self._updates = updates or UPDATES
        self.described = {"name": "tfidf", "updates": self._updates}

    def _designs(self, problem: Problem) -> tuple[Design, Design]:
        train, asked = ([" ".join(row) for row in rows] for rows in (problem.families.texts, problem.asked))
        features = _vocabulary(train, problem.families.heads)
        return _design(features, train), _design(features, asked)

    def _map(self, work: Callable, parts: Sequence) -> Iterable:
        return on_one_core(lambda: list(map(work, parts)))


def _vocabulary(texts: list[str], heads: int) -> Features:
    found = list(map(terms_of, texts))
    counts, in_heads = (Counter(term for terms in part for term in terms) for part in (found, found[:heads]))
    kept = [term for term in counts if " " not in term or in_heads[term] >= _FEWEST_OF_A_PAIR]
    kept = sorted(kept, key=lambda term: (-counts[term], term))[:MAX_TERMS]
    rarity = 1 + np.log((len(texts) + 1) / (1 + np.array([counts[term] for term in kept], np.float32)))
    return Features(np.zeros(0), {term: at for at, term in enumerate(kept)}, rarity)


def _design(features: Features, texts: list[str]) -> Design:
    return Design(torch.full((len(texts), 1), BIAS), features.words(texts))
