import json
import random
import re
import tomllib

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pipelines.cli import main
from varitext.config.settings import ENGLISH_ENCODER
from varitext.evaluation.backbone import Backbone
from varitext.evaluation.entities import flat, tallies
from varitext.evaluation.page import _search_sections
from varitext.evaluation.tagger import LinearTagger
from varitext.evaluation.wording import surprises
from varitext.tables.tag_schemes import entities

FINE_TUNING = ["--learner", "finetune", "--updates", "20", "--batch-size", "4", "--learning-rates", "3e-4"]
ONE_ARM = ["--seeds", "2", "--strengths", "0.5", "--original-weights", "0.5"]


@pytest.fixture
def evaluate(tmp_path, capsys):
    def evaluate(*flags, code=0):
        assert main(["evaluate", *map(str, flags), "--output", str(tmp_path / "out"), *ONE_ARM]) == code
        said = "".join(capsys.readouterr())
        return said if code else (json.loads((tmp_path / "out/evaluation.json").read_text()), said)

    return evaluate


def test_noise_makes_the_choice_and_each_file_gets_both_scores(evaluate, tmp_path, make_rows, write_csv):
    train, *tests = (
        write_csv(tmp_path / f"{name}.csv", make_rows(n, n)) for name, n in {"train": 200, "a": 300, "b": 100}.items()
    )
    noise = ["--noise", "typo", "--noise-strength", "1", "--learner", "tfidf", "--no-filter", "--copies", "20"]
    figures, said = evaluate(train, "--test", *tests, *noise, "--edits", "typo,shuffle")
    assert [(one["name"], one["noisy"]) for one in figures["test_sets"]] == [
        (f"{n}.csv", is_noisy) for n in "ab" for is_noisy in (False, True)
    ]
    clean, noisy, *_ = (one["mean"] for one in figures["arms"][0]["test_sets"])
    assert clean > 95 and noisy < 70 and figures["data"]["training_rows"] <= 160
    assert figures["verdict"] == "gain" and "typo" in figures["chosen"]["edits"] and figures["gain"] > 10
    assert (
        "on noisy rows" in said
        and "b.csv, clean" in said
        and "b.csv, noisy" in (tmp_path / "out/evaluation.html").read_text()
    )


def test_noise_is_tried_as_an_edit_in_a_cross_validation(evaluate, tmp_path, make_rows, write_csv):
    train = write_csv(tmp_path / "train.csv", make_rows(40))
    figures, _ = evaluate(
        train,
        "--noise",
        "ocr+case",
        "--edit-option",
        "ocr.digits=true",
        "--learner",
        "tfidf",
        "--no-filter",
        "--updates",
        "2",
    )
    assert ["ocr+case"] in [arm["edits"] for arm in figures["search"]]
    assert [one["rows"] for one in figures["test_sets"]] == [40, 40]


@pytest.mark.parametrize(
    ("noise", "said"),
    [("paraphrase", "must not see test rows"), ("typos", "--noise takes"), ("punctuation", "changes none")],
)
def test_unfit_noise_is_refused(evaluate, tmp_path, make_rows, write_csv, noise, said):
    assert said in evaluate(write_csv(tmp_path / "train.csv", make_rows(40)), "--noise", noise, code=2)


def test_an_arm_that_wins_only_on_the_test_rows_is_pointed_out():
    arms = [{}, {"edits": ["typo"], "accuracy": {"gain": 12.6, "low": 9}}]
    figures = {"metric": "accuracy", "arms": arms, "interval": [-1, 4], "test_sets": [], "tested": {"test_sets": []}}
    assert "give --noise" in surprises(figures, True)[0] and not surprises(figures, False)


def write_conll(path, count, seed, cities=("Paris", "New York", "Berlin", "Rome")):
    draw, lines = random.Random(seed), []
    for number in range(count):
        lines += [
            f"{word} O" for word in [draw.choice(["we", "they"]), "flew", str(seed * 1000 + number), "miles", "to"]
        ]
        lines += [f"{word} {'BI'[at > 0]}-LOC" for at, word in enumerate(draw.choice(cities).split())]
        lines += ["with O", f"{draw.choice(['Anna', 'Peter', 'Maria'])} B-PER", ""]
    path.write_text("\n".join(lines) + "\n")
    return path


@pytest.mark.parametrize("learner", [[], pytest.param(FINE_TUNING, marks=pytest.mark.slow)])
def test_tags_are_scored_by_entity_f1(evaluate, tmp_path, learner):
    train, test = write_conll(tmp_path / "train.conll", 30, 1), write_conll(tmp_path / "test.conll", 40, 2)
    (tmp_path / "names.csv").write_text("type,text\nLOC,San Diego\n")
    figures, said = evaluate(
        train, "--test", test, "--edits", "entity", "--gazetteer", tmp_path / "names.csv", "--noise", "case", *learner
    )
    assert figures["metric"] == "entity-f1" and "Precision" in said and "chance" not in figures["reason"]
    assert all(arm["entity-f1"]["mean"] > 80 for arm in figures["arms"])
    assert [arm["kind"] for arm in figures["arms"]] == ["none", "traditional", "mtv_unfiltered"]
    recipe = tmp_path / "out/recipe.toml"
    assert ("gazetteer" in tomllib.loads(recipe.read_text())) == (figures["recommended"] != "none")
    assert main(["run", str(train), "--recipe", str(recipe), "--output", str(tmp_path / "run")]) == 0


@pytest.mark.parametrize("flags", ["--learner tfidf", "--metric accuracy", "--soft-labels", "--edits describe"])
def test_what_needs_one_label_is_refused_for_tags(evaluate, tmp_path, flags):
    assert "a tag for each token" in evaluate(write_conll(tmp_path / "train.conll", 30, 1), *flags.split(), code=2)


@given(
    st.lists(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=6), min_size=1, max_size=4)
)
def test_tallies_count_whole_entities(rows):
    truth, predicted = ([[pair[side] for pair in row] for row in rows] for side in (0, 1))
    names = ["O", "B-a", "I-a", "B-b", "I-b"]
    sets = [
        [set(entities([names[tag] for tag in tags])) for tags in both] for both in zip(truth, predicted, strict=True)
    ]
    assert tallies(truth, flat(predicted)).tolist() == [[len(a & b), len(a), len(b)] for a, b in sets]


def test_each_word_of_any_row_gets_the_vector_of_its_own_pieces():
    backbone = Backbone(ENGLISH_ENCODER, by_word=True)
    with torch.no_grad():
        vectors = backbone.vectors(backbone.network, [("word " * 399 + "end",), ("to \xa0 Zzyzx !",)]).numpy()
        tokens = backbone._tokenizer("to Zzyzx !", return_tensors="pt")
        states = backbone.network(**tokens).last_hidden_state[0].numpy()
    assert len(vectors) == 404 and vectors[:401].any(axis=1).all()
    np.testing.assert_allclose(
        vectors[400:], [states[1], states[1] * 0, states[2:-2].mean(axis=0), states[-2]], atol=1e-4
    )


@pytest.mark.parametrize("precision", ["float32", "auto"])
def test_frozen_word_vectors_point_as_those_of_transformers_do(precision):
    rows, backbone = [("word " * 99 + "end",), ("to \xa0 Zzyzx !",), ("a",)], Backbone(ENGLISH_ENCODER, by_word=True)
    with torch.no_grad():
        expected = backbone.vectors(backbone.network, rows)
    found = torch.from_numpy(LinearTagger(ENGLISH_ENCODER, "cpu", precision)._features(rows))
    assert (torch.cosine_similarity(found, expected) < 0.995).nonzero().tolist() == [[101]]  # The blank has no piece.


def test_the_panels_share_one_scale():
    arm = {"kind": "mtv", "strength": 0.3, "original_weight": 0.5}
    search = [
        arm | {"edits": ["typo"], "min_similarity": None, "validation_gain": 12.0},
        arm | {"edits": ["shuffle"], "min_similarity": 0.8, "validation_gain": 0.4},
    ]
    lines, cells = map(str, _search_sections({"search": search, "data": {"search_rows": 9}}))
    high, low = map(float, re.findall(r'cy="([\d.]+)"', lines))
    strong, faint = map(float, re.findall(r'opacity="([\d.]+)"', cells))
    assert low - high > 150 and strong > 5 * faint
