"""Points of accuracy that logistic regression gains from the output of `varitext run few --unlabelled pool`.

python -m benchmarks.teaching.linear DATA_DIR [PART ...] --cache DIR [--test]
"""

import itertools
import sys
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa
import torch
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier

from benchmarks.teaching.draws import POOLS, Bench, Draw, run_parts
from benchmarks.timing import print_table
from varitext.classifier.softmax import BIAS, Design, fit_softmax

PENALTIES = (0.1, 1, 10, 100, 1000, 10_000)
Predict = Callable[[list[str]], np.ndarray]


def accuracy(predict: Predict, rows: pa.Table) -> float:
    return 100 * float((predict(rows["text"].to_pylist()) == np.array(rows["label"])).mean())


def best(draw: Draw, models: Iterable[Predict]) -> float:
    """On the test rows, of the model that is best on the validation rows."""
    scores = [(accuracy(model, draw.validation), accuracy(model, draw.test)) for model in models]
    return max(scores, key=lambda pair: pair[0])[1]


def regressions(features: Callable, texts: list[str], labels: np.ndarray, weights: np.ndarray) -> Iterator[Predict]:
    model, inputs = LogisticRegression(max_iter=300), features(texts)
    for penalty in PENALTIES:
        model.set_params(C=penalty).fit(inputs, labels, weights)
        yield lambda texts: model.predict(features(texts))


def trained(bench: Bench, draw: Draw, rows: pa.Table) -> float:
    weights = np.array(rows["aug_weight"]) if "aug_weight" in rows.column_names else np.ones(len(rows))
    return best(draw, regressions(bench.embed, rows["text"].to_pylist(), np.array(rows["label"]), weights))


def report(bench: Bench, title: str, scores: Callable[[str, int], dict[str, float]], gains: bool = True) -> None:
    """A column for each corpus. The first score is the baseline, and the others are gains over it."""
    found = defaultdict(list)
    for name, seed in itertools.product(bench.args.sets, range(bench.args.first_draw, bench.args.draws)):
        for arm, score in scores(name, seed).items():
            found[arm].append(score)
            print(f"{name}, draw {seed}, {arm}: {score:.1f}", file=sys.stderr, flush=True)
    tables = {arm: np.reshape(values, (len(bench.args.sets), -1)) for arm, values in found.items()}
    rows = []
    for number, (arm, table) in enumerate(tables.items()):
        sign = "+" * bool(gains and number)
        table = table - next(iter(tables.values())) * bool(sign)
        rows.append([arm, *(f"{value:{sign}.1f}" for value in (*table.mean(1), table.mean(), table.min()))])
    print_table([title, *map(str, bench.args.sets), "Mean", "Worst draw"], rows)


def gains(bench: Bench) -> None:
    def scores(name: str, seed: int) -> dict[str, float]:
        draw = bench.draw(name, shots, seed)
        arms = {
            "Baseline": draw.labelled,
            "`describe` alone": bench.run(draw, "--edits", "describe", pool=False),
            "With the pool": bench.run(draw),
        }
        return {arm: trained(bench, draw, rows) for arm, rows in arms.items()}

    for shots in bench.args.shots:
        report(bench, f"{shots} rows a class", scores)


def pools(bench: Bench) -> None:
    def scores(name: str, seed: int) -> dict[str, float]:
        draws = {pool: bench.draw(name, shots, seed, pool) for pool in POOLS[1:]}
        first = draws[POOLS[1]]
        found = {pool.capitalize(): trained(bench, draw, bench.run(draw)) for pool, draw in draws.items()}
        return {"Baseline": trained(bench, first, first.labelled), **found}

    for shots in bench.args.shots:
        report(bench, f"Bad pools, {shots} rows a class", scores)


def peers(bench: Bench) -> None:
    """On the same vectors, each tuned on the same validation rows."""

    def scores(name: str, seed: int) -> dict[str, float]:
        draw = bench.draw(name, 5, seed)
        classes, labels = np.unique(np.array(draw.labelled["label"]), return_inverse=True)
        vectors = bench.embed(draw.labelled["text"].to_pylist() + draw.pool)
        labels = np.r_[labels, np.full(len(draw.pool), -1)]

        def fitted(model: LabelSpreading | SelfTrainingClassifier) -> Predict:
            model.fit(vectors, labels)
            return lambda texts: classes[model.predict(bench.embed(texts))]

        self_training = (SelfTrainingClassifier(LogisticRegression(alpha=1 / c)) for c in (3, 10, 30, 100))
        spreading = (LabelSpreading("knn", n_neighbors=k, alpha=alpha) for k in (10, 30) for alpha in (0.2, 0.9))
        return {
            "Baseline": trained(bench, draw, draw.labelled),
            "scikit-learn's self-training": best(draw, map(fitted, self_training)),
            "scikit-learn's label spreading": best(draw, map(fitted, spreading)),
        }

    report(bench, "5 rows a class", scores)


def student(bench: Bench) -> None:
    """The student is logistic regression on the TF-IDF of words and word pairs."""

    def learnt(draw: Draw, texts: list[str], classes: np.ndarray, shares: np.ndarray) -> float:
        words, weights = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, dtype=np.float32), shares.sum(1)
        design = Design(torch.full((len(texts), 1), BIAS), sparse.csr_array(words.fit_transform(texts)))

        def fitted(penalty: float) -> Predict:
            # scikit-learn takes no soft labels.
            table = fit_softmax(design, shares / weights[:, None], [weights], [1 / penalty], 30)[0].numpy().T
            return lambda texts: classes[(words.transform(texts) @ table[:-1] + BIAS * table[-1]).argmax(1)]

        return best(draw, map(fitted, PENALTIES[2:]))

    def scores(name: str, seed: int) -> dict[str, float]:
        draw = bench.draw(name, {"TREC": 20, "SST-2": 50}.get(name, 5), seed)
        rows, (classes, labels) = (
            bench.run(draw, "--soft-labels"),
            np.unique(np.array(draw.labelled["label"]), False, True),
        )
        shares = np.stack(rows["aug_probabilities"].to_numpy()) * np.array(rows["aug_weight"])[:, None]
        teacher = bench.teacher
        return {
            "The student alone": learnt(draw, draw.labelled["text"].to_pylist(), classes, np.eye(len(classes))[labels]),
            "The teacher": accuracy(
                lambda texts: np.array(teacher.classes)[teacher.of_rows(texts, bench.embed(texts)).argmax(1)], draw.test
            ),
            "The student on `--soft-labels`": learnt(draw, rows["text"].to_pylist(), classes, shares),
        }

    report(bench, "Soft labels", scores)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_parts(__doc__, {"gains": gains, "pools": pools, "peers": peers, "student": student})
