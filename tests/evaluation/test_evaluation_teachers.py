import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from varitext import Augmenter
from varitext.config.evaluation import EvaluateOptions
from varitext.config.reading import ReadOptions
from varitext.config.settings import Settings
from varitext.errors import UserError
from varitext.evaluation import copies
from varitext.evaluation.arms import BASELINE, Arm, grid
from varitext.evaluation.copies import Copier
from varitext.evaluation.examples import Examples, keys_of
from varitext.evaluation.experiment import Experiment
from varitext.evaluation.sources import read_sources
from varitext.evaluation.trials import plan_folds
from varitext.kernel.resolving import resolved
from varitext.tables.folding import KeySet
from varitext.tables.whole import Whole, columns_of


@pytest.fixture
def shown(word_vectors, monkeypatch):
    """Every text whose vector a filter or a teacher asks for."""
    texts = set()

    class Watched:
        def __init__(self, *_):
            self.vectors = lambda sides: texts.update(sides[0].to_list()) or word_vectors(sides)

    monkeypatch.setattr(copies, "cached_encoder", Watched)
    return texts


def pool_of(path, *tables):
    pq.write_table(pa.table({"text": [text for table in tables for text in table["text"].to_pylist()]}), path)
    return str(path)


def kinds(given, describable=True):
    return list(dict.fromkeys(arm.kind for arm in grid(given, EvaluateOptions(), "en", describable)))


def test_which_arms_are_tried():
    words = ["traditional", "mtv_unfiltered", "mtv"]
    assert kinds({}) == [*words, "describe"] and kinds({}, False) == kinds({"edits": "dropout"}) == words
    assert kinds({"unlabelled": "a", "soft_labels": True}) == [*words, "describe", "retrieve", "soft_labels"]
    assert kinds({"unlabelled": "a", "edits": "describe,retrieve"}, False) == ["retrieve"]
    assert kinds({"edits": "describe,dropout"}) == [*words, "describe", "mixed"]
    assert len(grid({"unlabelled": "a"}, EvaluateOptions(), "en", True)) == len(grid({}, EvaluateOptions(), "en")) + 2
    with pytest.raises(UserError, match="describe can make no rows"):
        kinds({"edits": "describe"}, False)


def test_a_teacher_never_sees_validation_or_test_rows(make_rows, word_learner, shown, tmp_path):
    train, test, fresh = make_rows(40), make_rows(30, 1), make_rows(60, 2)
    shouted = pa.table({"text": [f"{text.upper()}!" for text in test["text"].to_pylist()]})
    settings = Settings(unlabelled=pool_of(tmp_path / "pool.parquet", train, test, shouted, fresh), soft_labels=True)
    examples, arm = Examples.of(train, test, settings), Arm(resolved(settings))
    for trial in plan_folds(examples, seeds=2, shots=4)[0]:
        shown.clear()
        experiment = Experiment(examples, settings, word_learner, tmp_path)
        experiment.run([BASELINE, arm], [trial], [1])
        scored = KeySet([keys_of(examples.take(np.r_[trial.validation, trial.test]))])
        trained = experiment.families(arm, trial).texts
        assert set(fresh["text"].to_pylist()) < shown and len(trained) > 50
        assert not scored.has(keys_of([*trained, *((text,) for text in shown)])).any()


@pytest.mark.parametrize(
    "changes",
    [{"edits": "describe", "unlabelled": ()}, {"balance": True}, {"soft_labels": True, "edits": "retrieve,dropout"}],
)
def test_class_rows_are_those_of_the_trials_rows_alone(make_rows, word_vectors, shown, tmp_path, changes):
    table, rows = make_rows(60), np.r_[0:12, 12:20:2]
    given = {"unlabelled": pool_of(tmp_path / "pool.parquet", make_rows(80, 1)), "min_similarity": None} | changes
    augmenter = Augmenter(**given)
    augmenter.embed, settings = word_vectors, augmenter.settings
    written = augmenter.augment(table.take(rows))
    families = Copier(Examples.of(table, None, settings), settings, tmp_path).families(settings, rows)

    order = [written["text"].to_pylist().index(text) for (text,) in families.texts]
    assert len(order) == len(written) and families.heads > len(rows)
    written = written.take(order)
    assert families.weights(0.5) == pytest.approx(written["aug_weight"].to_numpy())
    assert [("food", "travel")[label] for label in families.labels] == written["label"].to_pylist()
    assert (families.parents[families.heads :] < len(rows)).all()
    if settings.soft_labels:
        assert families.targets(2) == pytest.approx(np.array(written["aug_probabilities"].to_pylist()), abs=1e-5)


def test_filtered_arms_have_the_label_check_of_their_trial(make_rows, word_vectors, shown, tmp_path):
    table = make_rows(260)
    augmenter = Augmenter(edits="dropout", strength=0.5, copies=2, min_similarity=0.1)
    augmenter.embed, settings = word_vectors, augmenter.settings
    copier = Copier(Examples.of(table, None, settings), settings, tmp_path)
    for rows in (np.arange(220), np.arange(40, 260)):
        whole, _ = augmenter.study(table.take(rows), None, Whole(columns_of(table, settings)), with_checker=True)
        result = augmenter.run(table.take(rows), whole=whole)
        assert result.counts["dropped/label_changed/dropout"] > 10
        assert copier.families(settings, rows).texts[220:] == [(text,) for text in result.copies["text"].to_pylist()]
    unchecked = copier.families(settings.replace(no_label_check=True), rows).texts
    assert unchecked == [(text,) for text in augmenter.augment(table.take(rows))["text"].to_pylist()]


def test_a_copy_that_equals_a_scored_text_is_drawn_again(make_rows, tmp_path):
    settings = Settings(edits="shuffle", copies=1, min_similarity=None)
    copier = Copier(Examples.of(make_rows(4), None, settings), settings, tmp_path)
    before = copier.families(settings, np.arange(4)).texts
    after = copier.families(settings, np.arange(4), [(before[-1][0].upper(),)]).texts
    assert after[:-1] == before[:-1] and after[-1] != before[-1]


def test_a_changed_pool_is_not_taken_from_the_cache(make_rows, shown, tmp_path):
    for seed in (1, 2):
        pool = make_rows(40, seed)
        settings = resolved(Settings(unlabelled=pool_of(tmp_path / "pool.parquet", pool), soft_labels=True))
        sources = read_sources(settings, ReadOptions(), ("text",), str(tmp_path / "out"))
        copier = Copier(Examples.of(make_rows(10), None, settings), settings, tmp_path / "out", sources)
        assert {text for (text,) in copier.families(settings, np.arange(10)).texts} & set(pool["text"].to_pylist())
