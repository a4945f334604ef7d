"""Columns that are not as expected, and options that name what is not there."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from job_tools import rows, table_of, write_csv, write_jsonl

import varitext
from pipelines import cli


def test_text_and_labels_stored_as_bytes_are_text(tmp_path, out, run, fresh, capsys):
    table, flags = pa.Table.from_pylist(rows(20)), ("--id-column", "key", "--only", "label=rare")
    pq.write_table(table.cast(pa.schema(dict.fromkeys(table.column_names, pa.binary()))), tmp_path / "old.parquet")
    pq.write_table(table, tmp_path / "new.parquet")
    assert run(tmp_path / "old.parquet", out, *flags)["kept"]
    assert table_of(out)["text"] == fresh(tmp_path / "new.parquet", *flags)["text"]
    assert varitext.load(out)[0]["label"] == b"rare"
    assert cli.main(["preview", str(tmp_path / "old.parquet"), "--no-filter"]) == 0
    assert f"\n{rows(1)[0]['text']}\n" in capsys.readouterr().out


@pytest.mark.parametrize(("name", "flags"), [("text", ()), ("tokens", ("--tags-column", "tags"))])
def test_a_corpus_of_null_texts_loads_and_grows(tmp_path, out, run, verify, name, flags):
    write_jsonl(tmp_path / "in" / "a.jsonl", [{name: None, "tags": None}])
    run(tmp_path / "in", out, *flags)
    assert varitext.load(out)[0][name] is None
    write_jsonl(
        tmp_path / "in" / "b.jsonl",
        [{name: ["big", "car"] if flags else "big car", "tags": ["O", "O"] if flags else None}],
    )
    assert run(tmp_path / "in", out, *flags)["kept"] + 2 == len(varitext.load(out)) > 2
    assert verify(out) == []


def test_a_misspelt_column_to_drop_is_refused(corpus, out, refused):
    assert "'kee', and there is no such column" in (message := refused(corpus, out, "--drop-columns", "label,kee"))
    assert "Did you mean key?" in message


def test_a_column_to_drop_may_stand_in_one_file_or_late(tmp_path, out, run):
    write_csv(tmp_path / "in" / "day=1" / "a.csv", rows(3))
    pq.write_table(pa.table({"text": ["a big car"], "Email": ["x"]}), tmp_path / "in" / "b.parquet")
    write_jsonl(tmp_path / "in" / "c.jsonl", [{"text": "7" * 3000}] * 1000 + [{"text": "7", "phone": 1}])
    run(tmp_path / "in", out, "--drop-columns", "email,phone,day,key", "--slice-size", 10**7, "--language", "en")
    assert [name for name in table_of(out).column_names if not name.startswith("aug_")] == ["text", "label"]


def test_the_summary_names_values_that_no_row_has(corpus, out, run):
    notes = run(corpus, out, "--only", "label=RARE,comon", "--skip", "key=2-59", "--skip", "key=none")["notes"]
    assert [note.partition(",")[0] for note in notes] == ["No row has label=comon", "No row has key=none"]


def test_a_recipe_cannot_turn_the_filter_off_by_a_quoted_false(tmp_path, corpus, out, refused):
    (tmp_path / "r.toml").write_text('no-filter = "false"')
    assert "takes true or false" in refused(corpus, out, "--recipe", tmp_path / "r.toml")


def test_tagged_tokens_go_through_verify_load_and_report(tmp_path, out, run, verify):
    (tmp_path / "day=1").mkdir()
    (tmp_path / "day=1" / "a.conll").write_text(
        "a\tO\nbig\tO\nhouse\tO\nin\tO\nNew\tB-LOC\nYork\tI-LOC\n\nRome\tB-LOC\n"
    )
    assert run(tmp_path, out)["kept"] == 4
    assert verify(out) == []
    assert [len(row["tokens"]) - len(row["tags"]) for row in varitext.load(out)] == [0] * 6
    assert cli.main(["report", str(out), "--output", str(tmp_path / "page.html")]) == 0
    assert "New York" in (tmp_path / "page.html").read_text()


def test_bytes_that_are_no_text_are_refused(tmp_path, out, refused):
    pq.write_table(pa.table({"text": [b"caf\xe9"]}), tmp_path / "a.parquet")
    assert "not UTF-8" in refused(tmp_path / "a.parquet", out)
