import csv
import functools
import zlib
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
import torch

from varitext.classifier.teacher import unit
from varitext.evaluation.linear import LinearLearner

TOPICS = {
    "food": ["bread", "soup", "cheese", "dinner", "apple", "kitchen", "salad", "butter"],
    "travel": ["train", "hotel", "flight", "ticket", "journey", "luggage", "harbour", "passport"],
}
FILLERS = ["we", "saw", "the", "old", "small", "new", "talked", "about", "liked", "our", "big", "found", "near", "good"]


@functools.cache
def word_vector(word):
    return np.random.default_rng(zlib.crc32(word.encode())).normal(size=WordCounts.width)


class WordCounts:
    """An encoder that costs nothing, and knows no synonyms."""

    identity, width = "words", 64
    model = SimpleNamespace(devices=(torch.device("cpu"),), lanes=SimpleNamespace(count=2, map=map))

    def embed(self, texts):
        vectors = np.zeros((len(texts), self.width), np.float32)
        for row, text in enumerate(texts):
            for word in text.split():
                vectors[row] += word_vector(word)
        return vectors


@pytest.fixture
def word_learner():
    return LinearLearner(WordCounts(), updates=15)


@pytest.fixture
def word_vectors():
    return lambda sides: unit(WordCounts().embed(sides[0].to_list()))


@pytest.fixture(scope="session")
def make_rows():
    def make(count, seed=0, topics=TOPICS):
        random, labels = np.random.default_rng(seed), [list(topics)[row % len(topics)] for row in range(count)]
        texts = [
            " ".join(random.permutation([*random.choice(FILLERS, 5), random.choice(topics[label])])) for label in labels
        ]
        return pa.table({"text": texts, "label": labels})

    return make


@pytest.fixture(scope="session")
def write_csv():
    def write(path, table):
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([table.column_names, *zip(*table.to_pydict().values(), strict=True)])
        return str(path)

    return write


@pytest.fixture(autouse=True)
def one_thread():
    """Threads that share tiny products wait on each other for long on a busy machine."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)
