import itertools

import numpy as np
import pyarrow as pa
import pytest
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from torch.nn import functional

from benchmarks.papers import svm
from varitext import Augmenter
from varitext.classifier.softmax import Design
from varitext.config.settings import ENGLISH_ENCODER, Settings
from varitext.encoder import load_encoder
from varitext.evaluation.arms import BASELINE, Arm
from varitext.evaluation.cache import CachedEncoder
from varitext.evaluation.copies import Copier
from varitext.evaluation.examples import Examples
from varitext.evaluation.experiment import Problem
from varitext.evaluation.families import Families
from varitext.evaluation.linear import fit_arms
from varitext.evaluation.store import Store
from varitext.evaluation.tfidf import TfidfLearner
from varitext.training import consistency_loss, mtv_loss


@pytest.fixture
def problem():
    """40 originals, of which 10 have no copy, 20 have one and 10 have two."""
    random = np.random.default_rng(0)
    parents = np.array([*range(40), *sorted([*range(30), *range(10)])])
    labels = parents % 3
    features = np.c_[random.normal(size=(80, 5)) + np.eye(5)[labels], np.ones(80)]
    families = Families([(str(row),) for row in range(80)], labels, parents, random.uniform(1, 2, 40))
    return torch.tensor(features, dtype=torch.float32), families


def mtv(weight, consistency=0.0):
    return Arm(Settings(original_weight=weight), consistency)


def test_models_trained_together_are_those_of_scikit_learn(problem):
    features, families = problem
    models = list(itertools.product([mtv(0), mtv(0.3), mtv(1)], [0.1, 10]))
    for (arm, c), matrix in zip(models, fit_arms(Design(features), families, 3, models, 60), strict=True):
        weights = families.weights(arm.settings.original_weight)
        peer = LogisticRegression(alpha=1 / c, tol=1e-8, max_iter=1000)
        peer.fit(features[:, :-1].double(), families.labels, weights)
        assert (features @ matrix.T).softmax(1).numpy() == pytest.approx(peer.predict_proba(features[:, :-1]), abs=5e-3)


def whole_loss(logits, families, arm):
    weights, parents = torch.tensor(families.weights(arm.original_weight)), torch.tensor(families.parents)
    losses = functional.cross_entropy(logits, torch.tensor(families.labels), reduction="none")
    return mtv_loss(losses, weights, 1, parents) + arm.consistency * consistency_loss(logits, weights, 1, parents)


def test_the_linear_learner_minimises_the_loss_that_trainers_get(problem):
    features, families = problem
    matrix = fit_arms(Design(features), families, 3, [(mtv(0.4, 5), 2)], 60)[0].requires_grad_()
    (whole_loss(features @ matrix.T, families, mtv(0.4, 5)) + matrix[:, :-1].square().sum() / (2 * 2 * 40)).backward()
    assert matrix.abs().max() > 0.1 and matrix.grad.abs().max() < 2e-3


def test_soft_labels_are_the_targets(problem):
    from varitext.evaluation.finetuning import batch_loss, batches

    features, families = problem
    soft = families._replace(probabilities=np.tile(np.float32([0.7, 0.2, 0.1]), (80, 1)))
    logits = features @ fit_arms(Design(features), soft, 3, [(mtv(0.5), 1)], 40)[0].T
    assert logits.softmax(1).numpy() == pytest.approx(soft.probabilities, abs=0.01)
    batch = next(batches(soft, 8, 0))
    best = torch.tensor(batch.probabilities).log().requires_grad_()
    batch_loss(best, batch, mtv(0.5)).backward()
    assert best.grad.abs().max() < 1e-6


def test_tfidf_is_the_pipeline_of_scikit_learn():
    random, words = np.random.default_rng(0), [f"w{number}" for number in range(300)]
    texts = [" ".join([f"class{row % 3}"] * (row % 2) + [*random.choice(words, 5)]) for row in range(60)]
    texts = [f"first{row} {text}" for row, text in enumerate(texts)]  # So that no pair of words is common.
    families = Families([(text,) for text in texts[:45]], np.arange(45) % 3, np.arange(45), np.ones(45))
    found = TfidfLearner().fit(Problem(families, 3, [(text,) for text in texts[45:]], 0), [BASELINE], [10])[0, 0]
    peer = make_pipeline(TfidfVectorizer(binary=True), LogisticRegression(alpha=0.1, tol=1e-8))
    assert np.exp(found) == pytest.approx(peer.fit(texts[:45], families.labels).predict_proba(texts[45:]), abs=5e-3)


def test_fine_tuning_gives_every_arm_the_same_originals_and_an_unbiased_loss(problem):
    from varitext.evaluation.finetuning import batch_loss, batches

    features, families = problem
    alone = Families(families.texts[:40], families.labels[:40], families.parents[:40], families.family_weights)
    losses = []
    for batch, plain in itertools.islice(zip(batches(families, 8, 1), batches(alone, 8, 1), strict=True), 500):
        assert batch.texts[:8] == plain.texts
        losses.append(batch_loss(features[[int(text) for (text,) in batch.texts], :3], batch, mtv(0.3, 2)))
    assert np.mean(losses) == pytest.approx(float(whole_loss(features[:, :3], families, mtv(0.3, 2))), rel=0.01)


def test_fine_tuning_learns_and_repeats_itself_where_the_cpu_takes_over(make_rows, tmp_path, monkeypatch, capsys):
    from varitext.evaluation.finetuning import FineTuner

    monkeypatch.setattr("varitext.models.placing.pick_devices", lambda _: [torch.device("meta")])  # It holds no values.
    examples = Examples.of(make_rows(60), None, Settings())
    families = Copier(examples, Settings(), tmp_path).families(None, np.arange(40))
    tuner = FineTuner(ENGLISH_ENCODER, "auto", updates=8, batch_size=6)
    one, other = tuner.fit(Problem(families, 2, examples.texts[40:], seed=0), [BASELINE], [1e-4, 1e-4])[0]
    assert (one.argmax(axis=1) == examples.labels[40:]).mean() >= 0.85
    assert one == pytest.approx(other, abs=1e-4) and "meta is left out" in capsys.readouterr().err


@pytest.mark.parametrize("classes", [2, 3])
def test_the_papers_svm_is_linear_svc(problem, classes):
    features, families = problem
    labels, weights = families.labels % classes, families.weights(0)
    found = svm.solve(features, torch.tensor(labels), torch.tensor(weights).float(), classes, [0.01, 1])
    for c, matrix in zip([0.01, 1], found.numpy(), strict=True):
        peer = LinearSVC(C=c, tol=1e-8).fit(features[:, :-1], labels, weights)
        assert matrix[int(classes == 2) :] == pytest.approx(np.c_[peer.coef_, peer.intercept_], abs=5e-3)


@pytest.mark.parametrize("changes", [{}, {"balance": True}, {"skip": "label=food"}, {"min_similarity": 0.8}])
def test_an_arm_trains_on_the_rows_and_weights_that_run_writes(make_rows, tmp_path, changes):
    table = pa.concat_tables([make_rows(6), pa.table({"text": ["not", None], "label": ["food", "food"]})])
    settings = Settings.from_dict({"min_similarity": None, "original_weight": 0.3, "copies": 2} | changes)
    families = Copier(Examples.of(table, None, settings), settings, tmp_path).families(settings, np.arange(8))
    written = Augmenter(settings).augment(table)
    assert families.texts == [(text or "",) for text in written["text"].to_pylist()] and len(families.texts) > 8
    assert families.weights(0.3) == pytest.approx(written["aug_weight"].to_numpy())


def test_each_text_is_encoded_once_and_rightly(tmp_path):
    first = CachedEncoder(ENGLISH_ENCODER, tmp_path)
    first.embed(["a good film", "a fine film"])
    second, texts = CachedEncoder(ENGLISH_ENCODER, tmp_path), ["new", "a fine film", "a good film", "new"]
    assert second.embed(texts) == pytest.approx(load_encoder(ENGLISH_ENCODER).embed(texts), abs=1e-5)
    assert sorted(block.name.rpartition("-")[2] for block in tmp_path.rglob("*x384")) == ["1x384", "2x384"]


def test_a_damaged_step_is_done_again(tmp_path):
    store, table = Store(tmp_path), pa.table({"a": [1, 2]})
    store.put("key", table)
    assert store.get("key") == table
    (tmp_path / "key").write_bytes((tmp_path / "key").read_bytes()[:-9])
    assert store.get("key") is None
