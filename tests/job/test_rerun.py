"""Reruns: only the new work is done, and the result is that of a fresh run."""

import json
import os
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from job_tools import files_of, rows, shards_of, table_of, write_csv, write_jsonl

import varitext
from varitext.job import finish, ingest
from varitext.output.snapshot import Snapshot


@pytest.fixture
def opened(monkeypatch):
    """The names of the input files that the pipeline reads."""
    names, read = [], ingest.sound_tables
    monkeypatch.setattr(
        ingest, "sound_tables", lambda f, *rest: names.append(os.path.basename(f.url)) or read(f, *rest)
    )
    return names


def test_with_nothing_new_nothing_is_read_or_written(corpus, out, run, opened):
    first = run(corpus, out)
    before = files_of(out)
    opened.clear()
    second = run(corpus, out, "--workers", 1, "--device", "cpu")
    assert (second["status"], second["rows_processed"], second["kept"]) == ("up to date", 0, first["kept"])
    assert files_of(out) == before and opened == []


def test_a_new_file_costs_only_its_rows(corpus, out, run, fresh, opened):
    run(corpus, out)
    before = shards_of(out)
    write_csv(corpus / "0.csv", rows(25, seed=3))
    opened.clear()
    assert run(corpus, out)["rows_processed"] == 25
    assert opened == ["0.csv"] and before.items() <= shards_of(out).items()
    assert table_of(out) == fresh(corpus)


@pytest.mark.parametrize("name", ["in.csv", "in.jsonl", "in.parquet"])
def test_a_file_that_grew_costs_only_its_last_slices(tmp_path, out, run, fresh, name):
    writers = {"in.csv": write_csv, "in.jsonl": write_jsonl}
    write = writers.get(name, lambda path, records: pq.write_table(pa.Table.from_pylist(records), path))
    write(tmp_path / name, rows(600))
    run(tmp_path / name, out)
    last = list(Snapshot(out).manifest.slices())[-1]
    write(tmp_path / name, rows(630))
    assert run(tmp_path / name, out)["rows_processed"] <= last.rows + 30
    assert table_of(out) == fresh(tmp_path / name)


def test_a_rewrite_of_the_same_size_is_noticed_and_a_touch_rewrites_nothing(corpus, out, run, fresh):
    run(corpus, out)
    source = corpus / "b.csv"
    source.write_bytes(source.read_bytes().replace(b"film", b"book"))
    assert run(corpus, out)["rows_processed"] > 0
    assert table_of(out) == fresh(corpus)
    before = shards_of(out)
    os.utime(source, (1, 1))
    assert run(corpus, out)["rows_processed"] == 0
    assert shards_of(out) == before
    assert run(corpus, out)["status"] == "up to date"


def test_a_file_that_shrank_loses_its_rows(corpus, out, run, refused, fresh, verify):
    run(corpus, out)
    write_csv(corpus / "a.csv", rows(100, seed=1))
    (corpus / "b.csv").write_text("text,label,key\n")
    assert "b.csv (now empty)" in refused(corpus, out)
    summary = run(corpus, out, "--missing", "drop")
    assert (summary["rows"], summary["rows_removed"]) == (100, 260)
    assert table_of(out) == fresh(corpus) and verify(out) == []


def test_a_column_that_comes_and_goes_rewrites_shards_without_augmenting_again(corpus, out, run, fresh, monkeypatch):
    run(corpus, out)
    before, augmented, real = table_of(out), [], varitext.Augmenter.run
    monkeypatch.setattr(varitext.Augmenter, "run", lambda a, t, **k: augmented.append(len(t)) or real(a, t, **k))
    extra = write_jsonl(corpus / "0.jsonl", [{"stars": [5]} | row for row in rows(3)])
    run(corpus, out)
    assert augmented == [3]
    assert table_of(out) == fresh(corpus)
    extra.unlink()
    run(corpus, out, "--missing", "drop")
    assert table_of(out) == before


@pytest.mark.parametrize("column", ["label", "stars"])
def test_a_type_that_widens_and_narrows_again_gives_the_rows_of_a_fresh_run(tmp_path, out, run, fresh, column):
    source = tmp_path / "in"
    write_jsonl(source / "a.jsonl", [row | {column: number} for number, row in enumerate(rows(30))])
    run(source, out)
    before = table_of(out)
    for write, name, value in ((write_jsonl, "b.jsonl", 0.5), (write_csv, "c.csv", "007")):
        write(source / name, [rows(1, seed=5)[0] | {column: value}])
        run(source, out)
        assert table_of(out) == fresh(source)
    (source / "b.jsonl").unlink()
    (source / "c.csv").unlink()
    run(source, out, "--missing", "drop")
    assert table_of(out) == before


def test_balance_follows_todays_classes_without_reading_old_files(corpus, out, run, fresh, opened):
    run(corpus, out, "--balance")
    write_csv(corpus / "c.csv", [row | {"label": "rare"} for row in rows(40, seed=3)])
    opened.clear()
    run(corpus, out, "--balance")
    assert opened == ["c.csv"]
    assert table_of(out) == fresh(corpus, "--balance")


def test_a_new_id_that_repeats_a_committed_one_is_refused(corpus, out, run, refused):
    run(corpus, out, "--id-column", "key")
    before = files_of(out)
    write_csv(corpus / "c.csv", rows(1, seed=1, start=250))
    assert "'1-250'" in refused(corpus, out, "--id-column", "key")
    assert files_of(out) == before


def test_a_source_that_has_gone_needs_a_decision(corpus, out, run, refused, fresh):
    run(corpus, out)
    before = table_of(out)
    (corpus / "b.csv").unlink()
    message = refused(corpus, out)
    assert "b.csv" in message and "--missing keep" in message
    assert run(corpus, out, "--missing", "keep")["files"]["gone"] == 1
    assert table_of(out) == before
    write_csv(corpus / "c.csv", [row | {"new": "column"} for row in rows(5)])
    assert run(corpus, out, "--missing", "keep")["rows"] == 365
    run(corpus, out, "--missing", "drop")
    assert table_of(out) == fresh(corpus)


def test_an_unmounted_disk_never_empties_the_output(corpus, out, run, refused):
    run(corpus, out)
    before = files_of(out)
    shutil.rmtree(corpus)
    assert "--missing" in refused(corpus, out)
    assert "does not exist" in refused(corpus, out, "--missing", "drop")
    assert "does not exist" in refused(corpus, out, "--overwrite")
    assert run(corpus, out, "--missing", "keep")["rows"] == 360
    assert files_of(out) == before


def test_other_settings_are_refused_until_overwrite(corpus, out, run, refused, fresh):
    run(corpus, out)
    before = files_of(out)
    message = refused(corpus, out, "--seed", 7, "--copies", 2)
    assert "--seed was 0, and is now 7" in message and "--copies was 4, and is now 2" in message
    assert files_of(out) == before
    (out / "original" / "notes.txt").write_text("mine")
    assert "notes.txt" in run(corpus, out, "--seed", 7, "--overwrite")["notes"][0]
    assert table_of(out) == fresh(corpus, "--seed", 7)
    assert (out / "original" / "notes.txt").read_text() == "mine"


def test_the_language_is_detected_once(tmp_path, out, run):
    text = "Das Essen in diesem kleinen Restaurant war wirklich sehr gut und die Bedienung war freundlich"
    write_csv(tmp_path / "in" / "a.csv", [{"text": text}])
    assert run(tmp_path / "in", out)["language"] == "de"
    write_csv(tmp_path / "in" / "b.csv", rows(200))
    assert run(tmp_path / "in", out)["language"] == "de"
    assert run(tmp_path / "in", out, "--overwrite")["language"] == "en"


def test_an_output_inside_the_input_is_not_read_back(corpus, run):
    run(corpus, corpus / "out")
    assert run(corpus, corpus / "out")["status"] == "up to date"


def test_a_file_that_changes_during_the_run_fails_the_commit(corpus, out, run, refused, fresh, monkeypatch):
    run(corpus, out)
    before, real = shards_of(out), finish.finish_commit
    write_csv(corpus / "c.csv", rows(200, seed=3))
    with monkeypatch.context() as patch:
        patch.setattr(finish, "finish_commit", lambda f: write_csv(corpus / "c.csv", rows(201, seed=3)) and real(f))
        assert "c.csv changed during the run" in refused(corpus, out, code=1)
    assert shards_of(out) == before
    assert run(corpus, out)["slices_processed"] == 1
    assert table_of(out) == fresh(corpus)


def test_a_newer_or_damaged_manifest_is_refused(corpus, out, run, refused, verify):
    run(corpus, out)
    before, manifest = table_of(out), out / "_manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 4}))
    assert "version 4" in refused(corpus, out, "--overwrite")
    manifest.write_text("{")
    assert "--overwrite" in refused(corpus, out)
    run(corpus, out, "--overwrite")
    assert table_of(out) == before and verify(out) == []
