"""No copy of a held-out text, and no copy that is one."""

import re
import unicodedata
from types import SimpleNamespace

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pytest
from apache_beam.testing.util import assert_that, equal_to
from hypothesis import given
from hypothesis import strategies as st
from job_tools import rows, shards_of, table_of, write_csv, write_jsonl

import varitext
from pipelines import cli
from transforms import Augment
from varitext.tables.folding import KeySet, folded_keys
from varitext.text.texts import Texts

LONG, SHORT = "Please close my savings account today.", "Please close my savings account."
DROPOUT = ("--edits", "dropout", "--strength", 0.1, "--copies", 20)
KEYWORDS = {"edits": "dropout", "strength": 0.1, "copies": 20, "no_filter": True}


def copies(out):
    return [row["text"] for row in table_of(out).to_pylist() if row["aug_kind"] == "augmented"]


def key(*texts):
    return folded_keys([Texts.from_list([text]) for text in texts])[0]


@given(st.text())
def test_a_key_is_blind_to_case_spacing_punctuation_and_form(text):
    assert key(text) == key(f" «{text.lower()}» !".replace(" ", "\u00a0\t")) == key(unicodedata.normalize("NFKD", text))
    assert key(text) != key(f"{text}x") and key(f"a{text}", "b") != key("b", f"a{text}")


@given(*[st.lists(st.integers(1, 2**64 - 1) | st.integers(1, 9))] * 2)
def test_a_set_of_keys_holds_exactly_its_keys(members, asked):
    found = KeySet([np.array(members, np.uint64)]).has(np.array([0, *asked, *members], np.uint64))
    assert found.tolist() == [value in members for value in (0, *asked, *members)]


def marked(column="split", train="train", test="test"):
    return [{"text": LONG, column: train}, {"text": SHORT.upper().replace(".", " !"), column: test}]


@pytest.mark.parametrize("values", [("split",), ("set",), ("partition", "Training", "dev"), ("fold", "", "test")])
def test_test_rows_get_no_copies_and_no_copy_equals_one(tmp_path, out, run, values):
    summary = run(write_csv(tmp_path / "a.csv", marked(*values)), out, *DROPOUT)
    assert summary["columns"]["split"] == values[0] and summary["left_out"] == {"split": 1}
    assert summary["dropped"]["held_out"] == 1 and len(copies(out)) == 5 and SHORT not in copies(out)
    assert len(varitext.load(out)) == 6
    assert varitext.Augmenter(**KEYWORDS).augment(marked(*values))["text"].to_pylist()[2:] == sorted(
        copies(out), key=varitext.load(out)["text"].index
    )


def test_the_split_column_is_found_where_its_test_rows_come_last(tmp_path, out, run):
    write_csv(tmp_path / "in/a.csv", [row | {"part": "train"} for row in rows(300)])
    run(tmp_path / "in", out)
    write_csv(tmp_path / "in/b.csv", [row | {"part": "test"} for row in rows(5, seed=1)])
    assert run(tmp_path / "in", out)["left_out"] == {"split": 5}


def test_a_column_that_only_looks_like_a_split(tmp_path, out, run, refused):
    def corpus(*values):
        return write_csv(
            tmp_path / "a.csv", [row | {"topic": value} for row, value in zip(rows(9), values * 3, strict=False)]
        )

    for values in (("dev", "test", "prod"), ("train", "bus", "car")):
        assert run(corpus(*values), out, "--overwrite")["left_out"] == {}
    message = refused(corpus("train", "test", "exam"), out)
    assert "--split-column topic" in message and "--split all" in message
    assert run(tmp_path / "a.csv", out, "--split-column", "topic", "--overwrite")["left_out"] == {"split": 3}
    assert run(tmp_path / "a.csv", out, "--split", "all", "--overwrite")["left_out"] == {}


def test_an_original_that_is_held_out_gets_no_copies(tmp_path, out, run, verify):
    write_csv(tmp_path / "in/all.csv", [{"text": LONG}, {"text": "the big old house"}])
    write_jsonl(tmp_path / "in/test.jsonl", [{"text": LONG.lower()}])
    summary = run(tmp_path / "in", out)
    assert (summary["rows"], summary["left_out"], summary["held_out_texts"]) == (2, {"held_out": 1}, 1)
    assert all("house" in copy or "big" in copy for copy in copies(out)) and verify(out) == []


def test_held_out_texts_may_come_and_go_and_only_their_slices_are_remade(
    corpus, out, run, fresh, tmp_path, monkeypatch
):
    # A slice counts as processed even where it takes just as long as before.
    monkeypatch.setattr("varitext.job.augment.time", SimpleNamespace(perf_counter=lambda: 0.0))
    write_csv(corpus / "c.csv", [{"text": LONG, "label": "rare", "key": "c"}])
    run(corpus, out, *DROPOUT)
    before, shards = table_of(out), shards_of(out)
    (held := tmp_path / "gold.txt").write_text(f"{SHORT}\n")
    assert SHORT in copies(out) and run(corpus, out, *DROPOUT, "--held-out", held)["rows_processed"] == 1
    assert SHORT not in copies(out) and len(shards.items() - shards_of(out).items()) <= 2
    assert table_of(out) == fresh(corpus, *DROPOUT, "--held-out", held)
    assert run(corpus, out, *DROPOUT, "--held-out", held)["status"] == "up to date"
    held.write_text(f"{SHORT}\nsomething else\n")
    assert run(corpus, out, *DROPOUT, "--held-out", held)["rows_processed"] == 0
    assert run(corpus, out, *DROPOUT)["rows_processed"] == 1 and table_of(out) == before


def test_a_held_out_file_among_the_inputs_is_not_read_as_one(corpus, out, run):
    run(corpus, out)
    summary = run(corpus, out, "--held-out", corpus / "b.csv", "--missing", "keep")
    assert (summary["rows"], summary["rows_removed"]) == (300, 60)


def test_a_held_out_file_must_have_texts_if_the_user_named_it(corpus, out, run, refused):
    scores = write_csv(corpus / "test_scores.csv", [{"model": "a", "accuracy": "0.9"}])
    assert any("not held out" in note for note in run(corpus, out)["notes"])
    assert "no column 'text'" in refused(corpus, out, "--held-out", scores)
    assert "does not exist" in refused(corpus, out, "--held-out", corpus / "absent.csv")


def test_python_preview_and_the_transform_hold_texts_out_too(tmp_path, capsys):
    (held := tmp_path / "gold.txt").write_text(f"{SHORT}\n")
    augmenter = varitext.Augmenter(held_out=held, **KEYWORDS)
    allowed = augmenter.copies(LONG)
    assert len(allowed) == 5 and SHORT not in allowed and augmenter.copies(SHORT) == []
    source = write_csv(tmp_path / "a.csv", marked("set"))
    assert cli.main(["preview", str(source), "--no-filter", *map(str, DROPOUT)]) == 0
    assert capsys.readouterr().out.count("(held out)") == 1
    with beam.Pipeline(runner="FnApiRunner") as pipeline:
        for name, records, options in (("named", [{"text": LONG}], {"held_out": held}), ("found", marked("set"), {})):
            made = pipeline | name >> beam.Create(records) | f"{name}!" >> Augment(**KEYWORDS, **options)
            texts = made | f"{name}?" >> beam.FlatMap(lambda row: [row["text"]] * (row["aug_kind"] == "augmented"))
            assert_that(texts, equal_to(allowed), label=f"{name} copies")


def test_split_leaves_out_the_copies_that_equal_a_validation_text(tmp_path, out, run):
    records = [{"text": f"{row['text']}{ending}"} for row in rows(60) for ending in ("", " today")]
    run(write_csv(tmp_path / "a.csv", records), out, *DROPOUT)
    dataset = varitext.load(out)
    training, validation = dataset.split(validation=0.3)
    table, held = training.to_arrow(), {re.sub(r"\W", "", text) for text in validation["text"]}
    assert held.isdisjoint(re.sub(r"\W", "", text) for text in table["text"].to_pylist())
    whole = dataset.to_arrow().filter(
        pa.compute.is_in(dataset.to_arrow()["aug_parent"], table["aug_parent"].combine_chunks())
    )
    assert len(whole) > len(table) == len(training) == len(list(training))
    weights = table.group_by("aug_parent").aggregate([("aug_weight", "sum"), ("aug_weight", "max")])
    assert np.allclose(weights["aug_weight_sum"], 1) and np.allclose(weights["aug_weight_max"], 0.5)


def test_no_page_shows_this_machines_folders(tmp_path, out, run):
    source = write_csv(tmp_path / "Ann Lee" / "a.csv", rows(5))
    held = write_csv(tmp_path / "Ann Lee" / "gold.csv", rows(5, seed=1))
    write_csv(tmp_path / "Ann Lee" / "test_scores.csv", [{"model": "a", "accuracy": "0.9"}])
    run(source.parent, out, "--held-out", held)
    assert cli.main(["report", str(out), "--output", str(tmp_path / "page.html")]) == 0
    page = (tmp_path / "page.html").read_text()
    assert "a.csv" in page and "gold.csv" in page and "Lee" not in page and tmp_path.name not in page
