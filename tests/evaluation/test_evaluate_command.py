import json
import tomllib
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import varitext
from pipelines.cli import main
from varitext.config.settings import Settings
from varitext.evaluation.comparison import Comparison
from varitext.evaluation.copies import Copier
from varitext.evaluation.examples import Examples

SMALL = ["--seeds", "2", "--edits", "dropout", "--strengths", "0.2,0.4", "--original-weights", "0.5", "--copies", "1"]
JUDGE = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def files(tmp_path, make_rows, write_csv):
    return write_csv(tmp_path / "train.csv", make_rows(24)), write_csv(tmp_path / "test.csv", make_rows(40, 1))


def figures_in(folder):
    return json.loads((folder / "evaluation.json").read_text(encoding="utf-8"))


def test_from_files_to_a_recipe_that_run_takes(files, tmp_path, capsys, monkeypatch):
    out, odd = tmp_path / "out", '<script>"\\\x7f é'
    command = ["evaluate", files[0], "--test", files[1], "--output", str(out), *SMALL, "--protect", odd]
    # Copies and originals are too much alike here for validation to tell which wins.
    monkeypatch.setattr(Comparison, "chosen", Comparison.best)
    assert main(command) == 0
    figures, said = figures_in(out), capsys.readouterr().out
    assert [arm["kind"] for arm in figures["arms"]] == ["none", "traditional", "mtv", "mtv_unfiltered"]
    assert figures["arms"][0]["accuracy"]["mean"] > 80 and figures["arms"][0]["macro-f1"]["mean"] > 80
    assert figures["verdict"].capitalize() in said and "Macro-F1" in said

    page = (out / "evaluation.html").read_text(encoding="utf-8")
    assert page.count("<svg") == 3 and "<script" not in page and "&lt;script" in page

    assert main([*command, "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == figures

    assert main(["run", files[0], "--output", str(tmp_path / "run"), "--recipe", str(out / "recipe.toml")]) == 0
    used = json.loads((tmp_path / "run/_manifest.json").read_text(encoding="utf-8"))["settings"]
    shaping = ("edits", "strength", "copies", "original_weight", "min_similarity")
    assert [used[name] for name in shaping] == [figures["chosen"][name] for name in shaping]
    assert used["protect"] == [odd]


def run_elsewhere(tmp_path, monkeypatch):
    """The rows that the recipe makes, from another folder."""
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    assert main(["run", "../train.csv", "--output", "run", "--recipe", "../out/recipe.toml"]) == 0
    assert main(["verify", "run"]) == 0
    return pa.concat_tables(map(pq.read_table, sorted(Path("run").glob("[ao]*/*.parquet"))))


@pytest.mark.parametrize("chosen", ["describe", "none"])
def test_harm_gets_a_recipe_without_copies(make_rows, write_csv, tmp_path, monkeypatch, chosen):
    """The descriptions teach the opposite of what `alpha` and `beta` mean in the test rows, and no encoder exists."""
    monkeypatch.chdir(tmp_path)
    right, wrong = {"0": ["alpha"], "1": ["beta"]}, {"0": ["beta"], "1": ["alpha"]}
    write_csv(Path("train.csv"), pa.concat_tables([make_rows(10, 0, right), make_rows(3, 3, {"0": ["alpha"]})]))
    write_csv(Path("a.csv"), make_rows(100, 1, right))
    write_csv(Path("b.csv"), make_rows(40, 2, right if chosen == "none" else wrong))
    write_csv(Path("names.csv"), pa.table({"label": ["0", "1"], "description": ["beta", "alpha"]}))
    rows = ["train.csv", "--test", "a.csv", "--validation", "b.csv", "--label-descriptions", "names.csv", "--balance"]
    assert (
        main(
            ["evaluate", *rows, "--edits", "describe", "--learner", "tfidf", "--encoder", "./absent", "--output", "out"]
        )
        == 0
    )
    figures = figures_in(tmp_path / "out")
    assert (figures["verdict"], figures["recommended"], figures["tested"]["kind"]) == ("harm", "none", "describe")
    assert figures["chosen"]["kind"] == chosen
    assert "Harm: -" in Path("out/evaluation.html").read_text(encoding="utf-8")
    written = run_elsewhere(tmp_path, monkeypatch)
    assert written["aug_kind"].to_pylist() == ["original"] * 13 and sum(
        written["aug_weight"].to_pylist()
    ) == pytest.approx(16)
    assert len(varitext.load("run")) == 13


@pytest.mark.slow
def test_a_pool_helps_and_its_recipe_retrieves(make_rows, write_csv, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, count, seed in (("train", 10, 0), ("a", 100, 1), ("b", 100, 2), ("logs", 300, 3)):
        write_csv(Path(f"{name}.csv"), make_rows(count, seed))
    rows = ["train.csv", "--test", "a.csv", "--validation", "b.csv", "--unlabelled", "logs.csv"]
    assert main(["evaluate", *rows, "--learner", "tfidf", "--edits", "describe,retrieve", "--output", "out"]) == 0
    figures = figures_in(tmp_path / "out")
    assert (figures["verdict"], figures["recommended"]) == ("gain", "retrieve")
    assert "retrieved texts" in Path("out/evaluation.html").read_text(encoding="utf-8")
    assert run_elsewhere(tmp_path, monkeypatch)["aug_edits"].to_pylist().count(["retrieve"]) > 50


@pytest.mark.slow
def test_a_classifier_teaches_every_kind_of_arm(make_rows, write_csv, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # In the other order than the classifier's, once sorted.
    topics = {
        "Positive": ["wonderful", "superb", "brilliant", "delightful"],
        "negative": ["awful", "dreadful", "boring", "horrible"],
    }
    write_csv(Path("train.csv"), make_rows(12, 0, {label: words[:1] for label, words in topics.items()}))
    for name, seed in (("a", 1), ("b", 2), ("logs", 3)):
        write_csv(Path(f"{name}.csv"), make_rows(80, seed, topics))
    rows = ["train.csv", "--test", "a.csv", "--validation", "b.csv", "--unlabelled", "logs.csv", "--output", "out"]
    teaching = ["--classifier", JUDGE, "--soft-labels", "--learner", "tfidf", "--edits", "retrieve,dropout"]
    assert main(["evaluate", *rows, *teaching, "--strength", "0.2", "--copies", "1", "--consistency", "1"]) == 0
    arms = {arm["kind"]: arm for arm in figures_in(tmp_path / "out")["arms"]}
    assert list(arms) == ["none", "traditional", "mtv", "mtv_unfiltered", "retrieve", "mixed", "soft_labels"]

    settings = Settings(edits="describe", classifier=JUDGE, soft_labels=True)
    families = Copier(Examples.of(make_rows(20, 4, topics), None, settings), settings, tmp_path).families(
        settings, np.arange(20)
    )
    assert (families.probabilities.argmax(axis=1) == families.labels).mean() > 0.7


def test_pairs_are_cross_validated_without_a_test_set(make_rows, write_csv, tmp_path):
    table = make_rows(20).append_column("other", make_rows(20, 1)["text"])
    sides = ["--text-column", "text", "--text-column", "other", "--no-filter", "--metric", "macro-f1", "--updates", "5"]
    out = tmp_path / "out"
    assert main(["evaluate", write_csv(tmp_path / "a.csv", table), "--output", str(out), *SMALL, *sides]) == 0
    figures = figures_in(out)
    assert (figures["data"]["protocol"], figures["data"]["test_rows"]) == ("cross-validation", 20)
    assert (figures["verdict"], figures["metric"]) == ("too little data to tell", "macro-f1")


@pytest.mark.slow
def test_a_policy_is_one_more_arm_and_fine_tuning_takes_it(make_rows, files, tmp_path, monkeypatch):
    from varitext.policy.training import train_policy

    train_policy(make_rows(40, 2), tmp_path / "policy", episodes=16, batch_size=8, check_every=8, held_out=4, steps=3)
    learner = ["--learner", "finetune", "--updates", "2", "--batch-size", "4", "--learning-rates", "1e-4"]
    command = ["evaluate", files[0], "--test", files[1], "--output", str(tmp_path / "out"), *SMALL, *learner]
    assert main([*command, "--policy", str(tmp_path / "policy"), "--consistency", "1"]) == 0
    figures = figures_in(tmp_path / "out")
    assert figures["arms"][-1]["kind"] == "policy" and figures["learner"]["updates"] == 2

    monkeypatch.chdir(tmp_path)
    for name, recipe in (("a", EXAMPLES / "sda.toml"), ("b", tmp_path / "out/recipe.toml")):
        assert main(["run", files[0], "--output", name, "--recipe", str(recipe)]) == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--strengths", "0.1,lots"], "--strengths is 0.1,lots"),
        (["--original-weights", "5"], "numbers from 0 to 1"),
        (["--seeds", "1"], "--seeds is 1"),
        (["--edits", "dropuot"], "Did you mean dropout?"),
        (["--label-column", "topic"], "no column 'topic'"),
        (["--learning-rates", "1e-4"], "--learner finetune"),
        (["--test", "absent.csv"], "absent.csv"),
        (["--validation", "absent.csv"], "absent.csv"),
        (["--unlabelled", "absent.csv"], "absent.csv"),
        (["--label-descriptions", "absent.csv"], "absent.csv"),
        (["--unlabelled", str(EXAMPLES / "logs"), "--edits", "dropout"], "Give both, or neither"),
        (["--learner", "tfidf", "--model", "bert"], "builds on no model"),
        (["--copies", "0"], "nothing to compare"),
    ],
)
def test_mistakes_get_one_message_and_leave_nothing(files, tmp_path, capsys, arguments, message):
    assert main(["evaluate", files[0], "--output", str(tmp_path / "out"), *arguments]) == 2
    assert message in capsys.readouterr().err and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("recipe.toml", "copies = 9", "would be lost"),
        ("_manifest.json", "{}", "output of `varitext run`"),
        ("evaluation.json", '{"format_version": 2}', "newer varitext"),
    ],
)
def test_the_files_of_others_are_not_overwritten(files, tmp_path, capsys, name, content, message):
    (tmp_path / name).write_text(content)
    assert main(["evaluate", files[0], "--output", str(tmp_path)]) == 2
    assert message in capsys.readouterr().err and (tmp_path / name).read_text() == content


@pytest.mark.parametrize("name", ["mtv", "few-shot"])
def test_the_shipped_recipes_make_copies(make_rows, name):
    settings = Settings.from_dict(tomllib.loads((EXAMPLES / f"{name}.toml").read_text(encoding="utf-8")))
    kinds = varitext.Augmenter(settings).augment(make_rows(2))["aug_kind"]
    assert pa.scalar("augmented") in kinds
