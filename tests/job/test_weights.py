"""Labels as people store them, under --balance; files that lack a column; and wide rows."""

from collections import Counter

import pyarrow as pa
import pytest
from job_tools import rows, table_of, write_csv, write_jsonl

import varitext
from pipelines import cli
from varitext.output.snapshot import Snapshot
from varitext.tables import intake
from varitext.tables.balance import balance


def weights(out):
    totals = Counter()
    for row in table_of(out).to_pylist():
        totals[str(row["label"])] += row["aug_weight"]
    return {label: round(total, 6) for label, total in totals.items()}


def labelled(*counts):
    labels = [label for label, count in counts for _ in range(count)]
    return [{"text": row["text"], "label": label} for row, label in zip(rows(len(labels)), labels, strict=True)]


def test_several_fasttext_labels_are_several(tmp_path, out, run):
    records = labelled(("a", 6), ("b", 6), ("a __label__b", 1), ("b __label__a", 1))
    (source := tmp_path / "a.txt").write_text("".join(f"__label__{row['label']} {row['text']}\n" for row in records))
    run(source, out, "--balance")
    assert weights(out) == {"a": 6, "b": 6, "a b": 1, "b a": 1}
    assert run(source, out, "--only", "label=a", "--overwrite")["left_out"] == {"only": 6}
    assert varitext.load(out).encode_labels().classes == ["a", "b"]


@pytest.mark.parametrize(
    "kinds",
    [
        ([1, 0, 0], [0, 1, 0], [0, 0, 1]),
        ([0.8, 0.1, 0.1], [0.3, 0.4, 0.3], [0.0, 0.0, 1.0]),
        ([True, False], [False, True]),
    ],
)
def test_one_hot_lists_are_balanced(tmp_path, out, run, kinds):
    run(write_jsonl(tmp_path / "a.jsonl", labelled(*zip(kinds, (12, 6, 3), strict=False))), out, "--balance")
    assert weights(out) == {str(kind): 12 for kind in kinds}


def test_lists_of_ids_are_no_one_hot_lists(tmp_path, out, run):
    run(write_jsonl(tmp_path / "a.jsonl", labelled(([0], 8), ([1], 3), ([0, 1], 1))), out, "--balance")
    assert Snapshot(out).manifest.class_counts == {"0": 9, "1": 4}


def test_stray_labels_are_named_and_cannot_dominate(tmp_path, out, run, verify):
    counts = ("billing", 120), ("returns", 30), ("4800", 1), ("biling", 2), ("Billing", 12)
    (note,) = run(write_csv(tmp_path / "a.csv", labelled(*counts)), out, "--balance")["notes"]
    assert weights(out) == {"billing": 120, "returns": 120, "4800": 1, "biling": 2, "Billing": 12}
    assert "'4800' (1), 'Billing' (12), 'biling' (2)" in note and verify(out) == []


def test_a_rare_class_is_no_stray_and_joined_labels_follow_their_rarer_part():
    assert balance({"ok": 20_000, "fraud": 20}) == ({"ok": 1, "fraud": 1000}, [])
    assert balance({"1": 30, "2": 9, "1,2": 1, "very good": 31}) == ({"1": 1, "2": 3.1, "1,2": 3.1, "very good": 1}, [])


@pytest.mark.parametrize(("old", "new"), [("text", "review"), ("label", "category")])
def test_a_file_that_calls_a_column_otherwise_is_refused_by_name(corpus, out, refused, capsys, old, new):
    write_csv(
        corpus / "c.csv", [{new if name == old else name: value for name, value in row.items()} for row in rows(3)]
    )
    message = refused(corpus, out)
    assert f"c.csv has no column {old!r}" in message and repr(new) in message
    assert cli.main(["preview", str(corpus), "--no-filter"]) == 2 and "c.csv has no" in capsys.readouterr().err


def test_the_summary_names_its_columns_and_counts_rows_without_a_label(corpus, out, run, capsys):
    write_csv(corpus / "c.csv", [{"text": row["text"]} for row in rows(3)])
    summary = run(corpus, out)
    assert (summary["columns"]["text"], summary["columns"]["label"], summary["rows_without_label"]) == (
        ["text"],
        "label",
        3,
    )
    assert cli.main(["run", str(corpus / "c.csv"), "--output", f"{out}2", "--no-filter"]) == 0
    printed = capsys.readouterr().out
    assert "text in 'text'; no label column" in printed and "Rows removed 0" in printed


def test_wide_rows_get_small_slices_or_a_refusal(tmp_path, out, run, refused, monkeypatch):
    source = write_jsonl(tmp_path / "a.jsonl", [row | {"page": "x" * 1_000_000} for row in rows(4)])
    assert "--drop-columns page" in refused(source, out, "--copies", 1000)
    assert run(source, out, "--copies", 40, "--edits", "dropout", "--strength", 0)["slices_processed"] >= 3
    monkeypatch.setattr(intake, "MOST_REPEATED", 1000)
    table = pa.Table.from_pylist([row | {"page": "x" * 200} for row in rows(6)])
    assert len(varitext.Augmenter(no_filter=True).run(table).copies.to_batches()) >= 4
