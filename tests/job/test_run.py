"""A first run: what it writes, what it says, and what it refuses."""

import io
import json
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from job_tools import command, files_of, rows, succeed, table_of, write_csv, write_jsonl

import varitext
from pipelines import cli
from transforms.failures import carried_by, reported
from varitext.errors import UserError
from varitext.output.snapshot import Snapshot


def test_the_job_gives_the_rows_of_the_library(corpus, out, run, verify):
    summary = run(corpus, out, "--id-column", "key")
    table = table_of(out)
    given = pa.Table.from_pylist(rows(300, seed=1) + rows(60, seed=2))
    expected = varitext.Augmenter(min_similarity=None, id_column="key").augment(given).sort_by("aug_id")
    assert table.drop_columns("aug_source").to_pylist() == expected.drop_columns("aug_source").to_pylist()
    assert set(table["aug_source"].to_pylist()) == {str(corpus / "a.csv"), str(corpus / "b.csv")}
    assert (summary["rows"], summary["kept"]) == (360, len(table) - 360)
    assert summary["kept"] + sum(summary["dropped"].values()) >= 4 * 360
    assert verify(out) == []
    assert list(files_of(out / "_work")) == []


@pytest.mark.parametrize("flags", [("--workers", 1), ("--workers", 5), ("--slice-size", 100_000)])
def test_rows_do_not_depend_on_how_the_work_is_split(corpus, fresh, flags):
    assert fresh(corpus, *flags) == fresh(corpus, "--workers", 2)


@pytest.mark.parametrize("texts", [["a slow and quiet story", "the good old film"], ["42", "https://example.org"]])
def test_pandas_duckdb_and_datasets_read_the_output_with_or_without_copies(tmp_path, out, run, texts):
    import datasets
    import duckdb
    import pandas as pd

    summary = run(write_csv(tmp_path / "in.csv", [{"text": text} for text in texts]), out, "--language", "en")
    assert bool(summary["kept"]) == (texts[0] != "42")
    total, pattern = 2 + summary["kept"], f"{out}/*/*.parquet"
    assert len(pd.read_parquet(out)) == total
    assert duckdb.sql(f"select count(*), round(sum(aug_weight), 4) from '{pattern}'").fetchall() == [(total, 2)]
    assert len(datasets.Dataset.from_parquet(pattern, cache_dir=tmp_path / "cache")) == total


def test_files_of_different_columns_give_one_schema(tmp_path, out, run):
    write_jsonl(tmp_path / "in" / "a.jsonl", [{"note": "no text here", "text": None, "label": None}])
    write_jsonl(tmp_path / "in" / "b.jsonl", rows(200))
    write_jsonl(tmp_path / "in" / "c.jsonl", [{"Text": "the late story", "label": None, "extra": {"n": [1, 2]}}])
    run(tmp_path / "in", out)
    table = table_of(out)
    assert table.column_names[:5] == ["note", "text", "label", "key", "extra"]
    assert {"n": [1, 2]} in table["extra"].to_pylist()


def test_balance_counts_classes_over_the_whole_corpus(tmp_path, out, run, verify):
    write_csv(tmp_path / "in" / "a.csv", [row | {"label": "common"} for row in rows(200, seed=1)])
    write_csv(tmp_path / "in" / "b.csv", [row | {"label": "rare"} for row in rows(50, seed=2)])
    run(tmp_path / "in", out, "--balance")
    weights = table_of(out).group_by("label").aggregate([("aug_weight", "sum")])["aug_weight_sum"].to_pylist()
    assert weights[0] == pytest.approx(weights[1], rel=1e-3)
    assert Snapshot(out).manifest.class_counts == {"common": 200, "rare": 50}
    assert verify(out) == []


def test_the_summary_says_what_was_left_out_and_what_was_chosen(tmp_path, out, capsys):
    text = "Das Essen in diesem kleinen Restaurant war wirklich sehr gut und die Bedienung war freundlich"
    write_csv(tmp_path / "in" / "train.csv", [{"text": f"{text} {n}", "label": n % 2} for n in range(20)])
    write_csv(tmp_path / "in" / "test.csv", rows(5))
    succeed(tmp_path / "in", out, "--only", "label=1")
    printed = capsys.readouterr().out
    for part in ("Rows read    20", "German (de)", "dropout, shuffle", "test.csv", "Left out     10", str(out)):
        assert part in printed


def test_bad_rows_stop_the_run_or_are_set_aside(tmp_path, out, run, refused, verify):
    source = write_jsonl(tmp_path / "in.jsonl", rows(50))
    source.write_text(source.read_text() + '{"text": broken\n' + json.dumps(rows(1, start=50)[0]) + "\n")
    assert "51" in refused(source, out)
    assert not out.exists()
    summary = run(source, out, "--bad-rows", "skip")
    assert (summary["rows"], summary["bad_rows"]) == (51, 1)
    [saved] = (out / "_bad_rows").iterdir()
    assert json.loads(saved.read_text())["line"] == 51
    assert verify(out) == []
    assert "51" in refused(source, out)
    assert run(write_jsonl(source, rows(51)), out)["bad_rows"] == 0
    assert list((out / "_bad_rows").iterdir()) == []


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (("--text-column", "body"), "body"),
        (("--strength", "3"), "--strength"),
        (("--copis", "3"), "Did you mean --copies?"),
        (("--flink_mastr=x",), "Did you mean --flink_master?"),
        (("--direct_num_workers", "many"), "--direct_num_workers"),
        (("--runner", "NoSuchRunner"), "NoSuchRunner"),
        (("--only", "colour=red"), "colour"),
        (("--only", "label=rair"), "--only label=rair"),
        (("--id-column", "label"), "is repeated"),
        (("absent.csv",), "absent.csv"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing(corpus, tmp_path, refused, flags, named):
    assert named in refused(corpus, tmp_path / "deep" / "out", *flags)
    assert not (tmp_path / "deep").exists()


def test_ids_are_checked_across_files_before_any_slice_is_augmented(tmp_path, out, refused, monkeypatch):
    monkeypatch.setattr(varitext.Augmenter, "run", lambda *_, **__: pytest.fail("The costly work began."))
    write_jsonl(tmp_path / "in" / "a.jsonl", rows(200))
    write_jsonl(tmp_path / "in" / "b.jsonl", rows(100, start=199))
    message = refused(tmp_path / "in", out, "--id-column", "key")
    assert all(part in message for part in ("'0-199'", "a.jsonl", "b.jsonl"))
    write_jsonl(tmp_path / "in" / "b.jsonl", [*rows(100, start=200), {"text": "no id"}])
    assert "b.jsonl" in refused(tmp_path / "in", out, "--id-column", "key")
    assert not out.exists()


def test_a_conflict_of_types_names_both_files(tmp_path, out, refused):
    for number in range(30):  # More than the launcher samples, so the pipeline is the one to find it.
        write_jsonl(tmp_path / "in" / f"{number:02}.jsonl", [{"text": "a story", "tags": [1] if number == 1 else 1}])
    message = refused(tmp_path / "in", out, "--language", "en")
    assert "00.jsonl" in message and "01.jsonl" in message


def test_an_input_without_rows_is_refused(tmp_path, out, refused):
    (tmp_path / "in.csv").write_text("text,label\n")
    assert "no rows" in refused(tmp_path / "in.csv", out)


@pytest.mark.parametrize("name", ["thesis.txt", "_manifest.json", "_work/notes.txt", "original/part-0.parquet"])
@pytest.mark.parametrize("flags", [(), ("--overwrite",)])
def test_a_folder_that_holds_other_things_is_left_alone(corpus, out, refused, name, flags):
    (out / name).parent.mkdir(parents=True)
    (out / name).write_text("{}")
    before = sorted(out.glob("**/*")), files_of(out)
    assert str(out) in refused(corpus, out, *flags)
    assert (sorted(out.glob("**/*")), files_of(out)) == before


def test_an_output_that_cannot_be_a_folder_is_refused(corpus, refused):
    assert "is a file" in refused(corpus / "a.csv", corpus / "b.csv")
    assert "b.csv/out" in refused(corpus / "a.csv", corpus / "b.csv" / "out")


def test_beams_options_pass_through_wherever_they_stand(corpus, tmp_path, out):
    recipe = tmp_path / "nightly.toml"
    recipe.write_text(f'inputs = ["{corpus}"]\noutput = "{out}"\nno-filter = true\n')
    assert cli.main(["run", "--recipe", str(recipe), "--runner", "DirectRunner"]) == 0
    assert cli.main(["run", "--job_name", "x", str(corpus / "a.csv"), "--recipe", str(recipe), "--overwrite"]) == 0
    assert Snapshot(out).manifest.counts["rows"] == 300


def test_a_user_error_survives_a_runner_that_passes_on_only_text():
    message = 'The "naïve" column\nof C:\\data is wrong.'
    with pytest.raises(RuntimeError) as raised, reported("a run in another process"):
        raise UserError(message)
    carried = carried_by(Exception(f"Job failed: java.lang.RuntimeException: {raised.value} [while running 'x']"))
    assert (type(carried), str(carried)) == (UserError, message)
    assert carried_by(Exception("Job failed")) is None


def test_a_dry_run_writes_nothing(corpus, out, run):
    summary = run(corpus, out, "--dry-run")
    assert summary["would_read"] == [str(corpus / "a.csv"), str(corpus / "b.csv")]
    assert summary["estimated_seconds"] > 0 and not out.exists()
    run(corpus, out)
    write_csv(corpus / "c.csv", rows(5))
    before = files_of(out)
    assert run(corpus, out, "--dry-run")["files"] == {"new": 1, "changed": 0, "unchanged": 2, "gone": 0}
    assert files_of(out) == before


def test_a_name_that_the_terminal_cannot_show_does_not_fail_the_run(corpus, out, monkeypatch):
    (corpus / "café.md").touch()
    monkeypatch.setattr(sys, "stdout", terminal := io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True))
    succeed(corpus, out)
    assert rb"caf\xe9.md" in terminal.buffer.getvalue()


def test_the_process_is_quiet_and_imports_only_what_it_needs(corpus, out):
    script = "import sys; from pipelines.cli import main; main(); print({'apache_beam', 'torch'} & set(sys.modules))"
    for imported in ("{'apache_beam'}", "set()"):
        done = subprocess.run([sys.executable, "-c", script, *command(corpus, out)], capture_output=True, text=True)
        assert done.stdout.splitlines()[-1] == imported
        assert all(line[20:].startswith(("Reading", "Augmenting")) for line in done.stderr.splitlines())


@pytest.mark.slow
def test_the_default_job_filters_and_needs_no_model_when_nothing_is_new(tmp_path, out, verify, monkeypatch, capsys):
    source = write_csv(tmp_path / "in.csv", rows(40))
    arguments = ["run", str(source), "--output", str(out)]
    assert cli.main(arguments) == 0
    copies = pq.read_table(out / "augmented")
    assert 0.8 <= pc.min(copies["aug_similarity"]).as_py() < 1
    assert Snapshot(out).manifest.fingerprint["encoder_revision"]
    assert verify(out) == []
    monkeypatch.setattr(varitext.Augmenter, "__init__", lambda *_: pytest.fail("A model was loaded."))
    write_csv(source, rows(40))
    assert cli.main([*arguments, "--device", "cpu"]) == 0
    assert cli.main([*arguments, "--encoder", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"]) == 2
    assert "encoder revision" in capsys.readouterr().err


def test_the_cron_line_runs_the_nightly_recipe(corpus, tmp_path, out):
    deploy = Path(__file__).parents[2] / "deploy"
    recipe = (deploy / "nightly.toml").read_text().replace("/srv/corpus", str(corpus))
    (tmp_path / "nightly.toml").write_text(recipe.replace("/srv/augmented", str(out)) + "no_filter = true\n")
    line = (deploy / "crontab").read_text().splitlines()[-1].split(maxsplit=5)[5]
    line = line.replace("/opt/varitext/bin/varitext", f"{sys.executable} -m pipelines.cli")
    line = f"HOME={tmp_path}; {line.replace('/etc/varitext', str(tmp_path))}"
    succeed(corpus, out)
    assert subprocess.run(["sh", "-c", line], capture_output=True, text=True).stdout == ""
    assert "up to date" in (tmp_path / "varitext.log").read_text()
    (out / "_manifest.json").write_text("{")
    assert subprocess.run(["sh", "-c", line], capture_output=True, text=True).stdout.startswith("varitext exited 2")


def test_label_names_reach_datasets(tmp_path, out, run):
    import datasets

    given = datasets.Dataset.from_list(rows(20)).class_encode_column("label")
    given.save_to_disk(tmp_path / "saved")
    run(tmp_path / "saved", out)
    loaded = datasets.Dataset.from_parquet(f"{out}/*/*.parquet", cache_dir=tmp_path / "cache")
    assert loaded.features["label"].names == ["common", "rare"] and "aug_weight" in loaded.features
