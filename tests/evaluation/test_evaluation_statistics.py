import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score

from varitext.evaluation.intervals import Interval, Pair, paired_interval
from varitext.evaluation.metrics import score
from varitext.evaluation.verdict import GAIN, HARM, NO_GAIN, UNSURE, beats_chance, decide


def pair(baseline_right, rival_right, groups=None):
    truth = np.arange(len(baseline_right)) % 2
    baseline, rival = (np.where(right, truth, 1 - truth) for right in (baseline_right, rival_right))
    return Pair(truth, np.arange(len(truth)) if groups is None else groups, baseline, rival)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 5)), min_size=1))
def test_scores_are_those_of_scikit_learn(rows):
    truth, predicted = np.array(rows).T
    assert score("accuracy", truth, predicted) == pytest.approx(100 * accuracy_score(truth, predicted))
    expected = f1_score(truth, predicted, labels=np.unique(truth), average="macro")
    assert score("macro-f1", truth, predicted) == pytest.approx(100 * expected)


@pytest.mark.parametrize("metric", ["accuracy", "macro-f1"])
@pytest.mark.parametrize("luck", ["rows", "seeds"])
def test_equal_models_rarely_show_a_gain(metric, luck):
    random, lows = np.random.default_rng(0), []
    for _ in range(200):
        if luck == "rows":  # Every seed agrees, so a test over the seeds alone would be certain.
            pairs = [pair(*random.random((2, 300)) < 0.8)] * 5
        else:
            pairs = [pair(*random.random((2, 300)) < random.normal(0.75, 0.08, (2, 1))) for _ in range(5)]
        lows.append(paired_interval(metric, pairs).low)
    assert np.mean(np.array(lows) > 0) <= 0.045


def test_the_interval_is_the_textbook_one_for_a_single_seed():
    baseline, rival = np.random.default_rng(1).random((2, 2000)) < [[0.75], [0.8]]
    differences = 100 * (rival.astype(int) - baseline)
    gain, low, high = paired_interval("accuracy", [pair(baseline, rival)])
    assert gain == pytest.approx(differences.mean())
    assert (high - low) / 2 == pytest.approx(1.96 * differences.std() / 2000**0.5, rel=0.15)
    assert low > 0


@pytest.mark.parametrize(("wins", "shown"), [(0, False), (4, False), (5, False), (9, True)])
def test_a_few_lucky_rows_prove_nothing(wins, shown):
    pairs = [pair(np.arange(500) >= wins, np.ones(500, bool))] * 5
    assert (paired_interval("accuracy", pairs).low > 0) is shown


def test_duplicates_count_once():
    baseline, rival = np.arange(500) >= 30, np.ones(500, bool)
    assert paired_interval("accuracy", [pair(baseline, rival)]).low > 0
    assert paired_interval("accuracy", [pair(baseline, rival, np.arange(500) // 10)]).low < 0


def test_folds_that_share_training_rows_widen_the_interval():
    folds = [
        pair(np.arange(400) >= wins, np.ones(400, bool), np.arange(400) + 400 * (at % 5))
        for at, wins in enumerate([5, 65, 5, 15, 55, 5, 5, 75, 15, 5])
    ]
    assert paired_interval("accuracy", folds, overlap=0.25).low < 0 < paired_interval("accuracy", folds).low


def test_always_guessing_the_largest_class_does_not_beat_chance():
    truth, rows = (np.arange(500) < 50).astype(int), np.arange(500)
    assert not beats_chance([Pair(truth, rows, rows % 2, np.zeros(500, int))])
    assert beats_chance([Pair(truth, rows, rows % 2, truth)] * 2)


@pytest.mark.parametrize(
    ("interval", "learned", "rows", "verdict"),
    [
        ((2, 0.5, 3.5), True, 500, GAIN),
        ((2, 0.5, 3.5), False, 500, NO_GAIN),
        ((20, 5, 35), True, 20, UNSURE),
        ((0.2, -0.6, 1), True, 500, NO_GAIN),
        ((-5, -9, -1), True, 500, HARM),
        ((-5, -9, -1), False, 500, NO_GAIN),
        ((3, -1, 7), True, 500, UNSURE),
    ],
)
def test_verdicts(interval, learned, rows, verdict):
    assert decide(Interval(*interval), learned, rows)[0] == verdict
