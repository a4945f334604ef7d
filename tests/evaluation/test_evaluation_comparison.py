import dataclasses
from collections import Counter

import numpy as np
import pytest

from varitext.config.evaluation import EvaluateOptions
from varitext.config.settings import Settings
from varitext.evaluation.arms import grid
from varitext.evaluation.comparison import Comparison
from varitext.evaluation.examples import Examples
from varitext.evaluation.experiment import Experiment
from varitext.evaluation.store import digest
from varitext.evaluation.trials import plan_folds

GIVEN = {"edits": ["substitute"], "synonyms": "uniform", "min_similarity": None, "copies": 4}


@pytest.fixture
def compare(word_learner, tmp_path):
    def run(examples, seeds=3):
        arms = grid(GIVEN, EvaluateOptions(strengths="0.9", original_weights="0.3,0.7"), "en")
        experiment = Experiment(examples, Settings(), word_learner, tmp_path)
        comparison = Comparison(experiment, arms, plan_folds(examples, seeds), search_rows=40)
        comparison.search()
        comparison.confirm()
        return comparison.figures()

    return run


@pytest.fixture
def synonyms_help(make_rows):
    train = make_rows(80, topics={"0": ["movie"], "1": ["automobile"]})
    topics = {"0": ["film", "picture", "flick", "pic"], "1": ["car", "auto", "motorcar"]}
    return Examples.of(train, make_rows(200, 1, topics), Settings(), validation=make_rows(60, 2, topics))


def test_the_default_grid():
    arms = grid({}, EvaluateOptions(), "en")
    assert Counter(arm.kind for arm in arms) == {"traditional": 15, "mtv": 45, "mtv_unfiltered": 45}
    assert not any(arm.settings.filtered for arm in arms if arm.kind == "traditional")


def test_options_of_run_narrow_the_grid():
    arms = grid({"edits": "shuffle", "strength": 0.3, "original_weight": 0.6}, EvaluateOptions(), "en")
    assert [(arm.kind, arm.settings.strength, arm.original_weight) for arm in arms] == [
        ("traditional", 0.3, 0),
        ("mtv_unfiltered", 0.3, 0.6),
        ("mtv", 0.3, 0.6),
    ]


def test_an_edits_options_go_only_to_the_arms_that_use_it():
    given = {"edits": "dropout,backtranslate", "edit_option": "backtranslate.forward_model=mine"}
    assert {arm.settings.edits: len(arm.settings.edit_option) for arm in grid(given, EvaluateOptions(), "en")} == {
        ("dropout",): 0,
        ("backtranslate",): 1,
        ("dropout", "backtranslate"): 1,
    }


def test_a_real_gain_is_found(compare, synonyms_help):
    figures = compare(synonyms_help)
    assert figures["verdict"] == "gain" and 0 < figures["interval"][0] < figures["gain"]
    assert figures["gain"] == pytest.approx(
        figures["chosen"]["accuracy"]["mean"] - figures["arms"][0]["accuracy"]["mean"]
    )


def test_a_gain_that_validation_did_not_see_is_not_recommended(compare, synonyms_help, make_rows):
    examples = synonyms_help
    texts = [
        *examples.texts[:80],
        *((text,) for text in make_rows(60, 2, {"0": ["movie"], "1": ["automobile"]})["text"].to_pylist()),
        *examples.texts[140:],
    ]
    figures = compare(dataclasses.replace(examples, texts=texts))
    assert figures["interval"][0] > 0 and figures["tested"]["kind"] != "none"
    assert (figures["verdict"], figures["chosen"]["kind"], figures["recommended"]) == (
        "too little data to tell",
        "none",
        "none",
    )


def test_test_labels_have_no_say_in_any_choice(compare, synonyms_help):
    labels = synonyms_help.labels.copy()
    labels[synonyms_help.test_rows] ^= 1
    right, wrong = compare(synonyms_help), compare(dataclasses.replace(synonyms_help, labels=labels))
    assert wrong["gain"] == pytest.approx(-right["gain"]) and wrong["search"] == right["search"]
    for one, other in zip([right["chosen"], *right["arms"]], [wrong["chosen"], *wrong["arms"]], strict=True):
        assert one | {"accuracy": 0, "macro-f1": 0} == other | {"accuracy": 0, "macro-f1": 0}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("where", ["training", "everywhere"])
def test_shuffled_labels_give_no_gain(compare, synonyms_help, where, seed):
    labels = synonyms_help.labels.copy()
    np.random.default_rng(seed).shuffle(labels[: 80 if where == "training" else None])
    assert compare(dataclasses.replace(synonyms_help, labels=labels))["verdict"] == "no gain"


def test_shuffled_labels_give_no_gain_in_a_cross_validation(compare, make_rows):
    table = make_rows(90).set_column(1, "label", [np.random.default_rng(0).choice(2, 90, p=[0.8, 0.2])])
    assert compare(Examples.of(table, None, Settings()), seeds=2)["verdict"] == "no gain"


def test_a_stopped_comparison_does_only_what_is_left(compare, synonyms_help, word_learner, monkeypatch):
    fit, calls = word_learner.fit, []

    def stopping(problem, arms, tunings):
        calls.append(digest(problem, str(arms), tunings))
        if len(calls) == 3:
            raise KeyboardInterrupt
        return fit(problem, arms, tunings)

    monkeypatch.setattr(word_learner, "fit", stopping)
    with pytest.raises(KeyboardInterrupt):
        compare(synonyms_help)
    figures, needed = compare(synonyms_help), len(calls)
    assert len(set(calls)) == needed - 1
    assert compare(synonyms_help) == figures and len(calls) == needed
