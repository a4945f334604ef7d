"""Files that move, rotate, shrink or fail between runs."""

import gzip
import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from job_tools import rows, shards_of, table_of, write_csv

import varitext
from pipelines import cli

KEEP = ("--missing", "keep")


def originals(out):
    """Each row's id by its key."""
    table = varitext.load(out).originals().to_arrow()
    assert len(set(table["key"].to_pylist())) == len(table)
    return dict(zip(table["key"].to_pylist(), table["aug_id"].to_pylist(), strict=True))


def compress(path, to):
    to.write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()


@pytest.mark.parametrize("grows", [0, 3])
def test_numbered_rotation_keeps_every_row_once_with_its_id(tmp_path, out, run, verify, grows):
    logs, known, total = tmp_path / "logs", {}, 0
    for day in range(5):
        if day:
            write_csv(logs / "app.csv", rows(70 + grows, seed=day - 1))
            if day > 2:
                (logs / "app.csv.2.gz").unlink()
            if day > 1:
                compress(logs / "app.csv.1", logs / "app.csv.2.gz")
            (logs / "app.csv").rename(logs / "app.csv.1")
        write_csv(logs / "app.csv", rows(70, seed=day))
        summary, total = run(logs, out, *KEEP), total + 70 + grows * bool(day)
        assert (summary["rows"], summary["rows_removed"], summary["files_moved"]) == (total, 0, min(day, 2))
        assert summary["rows_processed"] == 70 or grows
        assert known.items() <= originals(out).items() and verify(out) == []
        known = originals(out)
    assert run(logs, out, *KEEP)["status"] == "up to date"
    assert run(logs, out, "--missing", "drop")["rows_removed"] == 2 * (70 + grows)


@pytest.mark.parametrize("flags", [(), KEEP])
def test_a_compressed_file_and_a_moved_project_cost_nothing(corpus, out, run, tmp_path, flags):
    run(corpus, out, *flags)
    before, shards = table_of(out), shards_of(out)
    compress(corpus / "a.csv", corpus / "a.csv.gz")
    summary = run(corpus, out, *flags)
    assert (summary["files_moved"], summary["rows_processed"], summary["files"]["gone"]) == (1, 0, 0)
    assert shards_of(out) == shards
    corpus, out = (path.rename(tmp_path / f"moved-{path.name}") for path in (corpus, out))
    assert run(corpus, out, *flags)["files_moved"] == 2 and table_of(out) == before
    assert run(corpus, out, *flags)["status"] == "up to date"
    ids = originals(out)
    assert run(corpus, out, *flags, "--seed", 1, "--overwrite")["rows_processed"] == 360 and originals(out) == ids


def test_packed_files_move_too(tmp_path, out, run, verify):
    for number in range(120):
        write_csv(tmp_path / "in" / f"{number:03}.csv", rows(2, seed=number))
    run(tmp_path / "in", out)
    ids = originals(out)
    for number in range(120):
        (tmp_path / "in" / f"{number:03}.csv").rename(tmp_path / "in" / f"x{119 - number:03}.csv")
    assert run(tmp_path / "in", out)["rows_processed"] == 0
    (tmp_path / "in" / "x050.csv").unlink()
    assert run(tmp_path / "in", out, "--missing", "drop")["rows_removed"] == 2
    assert originals(out) == {key: id for key, id in ids.items() if not key.startswith("69-")} and verify(out) == []


@pytest.mark.parametrize("left", ["", "text,label,key\n"])
def test_an_emptied_file_counts_as_missing(corpus, out, run, refused, left):
    run(corpus, out)
    before = table_of(out)
    (corpus / "a.csv").write_text(left)
    assert "a.csv (now empty)" in refused(corpus, out)
    summary = run(corpus, out, *KEEP)
    assert (summary["rows"], summary["rows_removed"]) == (360, 0) and table_of(out) == before
    assert run(corpus, out, *KEEP)["status"] == "up to date" and "a.csv" in refused(corpus, out)
    write_csv(corpus / "a.csv", rows(300, seed=1)[:9:-1])
    summary = run(corpus, out, *KEEP)
    assert (summary["rows"], summary["rows_removed"]) == (350, 10)


def test_a_file_with_none_of_its_texts_is_another_file_under_keep(corpus, out, run, fresh, verify, tmp_path):
    run(corpus, out)
    shutil.copytree(out, other := tmp_path / "other")
    ids = originals(out)
    write_csv(corpus / "b.csv", rows(5, seed=9))
    summary = run(corpus, out, *KEEP)
    assert (summary["rows"], summary["rows_removed"]) == (365, 0) and ids.items() < originals(out).items()
    assert verify(out) == [] and run(corpus, out, *KEEP)["status"] == "up to date"
    assert run(corpus, other)["rows_removed"] == 60 and table_of(other) == fresh(corpus)


def test_the_same_texts_with_other_values_are_no_move(tmp_path, out, run):
    write_csv(tmp_path / "in/monday.csv", [{"text": "hello there", "key": "monday"}])
    run(tmp_path / "in", out)
    (tmp_path / "in/monday.csv").unlink()
    write_csv(tmp_path / "in/tuesday.csv", [{"text": "hello there", "key": "tuesday"}])
    run(tmp_path / "in", out, *KEEP)
    assert originals(out).keys() == {"monday", "tuesday"}


@pytest.mark.slow
@settings(max_examples=5)
@given(
    st.lists(
        st.tuples(st.sampled_from(["new", "grow", "move", "empty", "delete"]), *[st.sampled_from("abc")] * 2),
        min_size=5,
        max_size=8,
    )
)
def test_under_keep_no_row_is_lost_or_doubled(tmp_path_factory, steps):
    folder, held, seen = tmp_path_factory.mktemp("nightly"), {"z": rows(1, seed="z")}, {}
    for day, (step, name, other) in enumerate(steps):
        if step in ("new", "grow"):
            held[name] = (held.get(name, []) if step == "grow" else []) + rows(2, seed=day)
        elif step == "move" and name in held:
            held[other] = held.pop(name)
        elif name in held:
            held = {key: [] if key == name else value for key, value in held.items() if key != name or step == "empty"}
        shutil.rmtree(folder / "in", ignore_errors=True)
        for key, records in held.items():
            path = write_csv(folder / "in" / f"{key}.csv", records or rows(1))
            path.write_text(path.read_text() if records else "")
        assert cli.main(["run", str(folder / "in"), "--output", str(folder / "out"), "--no-filter", *KEEP]) == 0
        now = originals(folder / "out")
        assert now.keys() == seen.keys() | {row["key"] for records in held.values() for row in records}
        assert seen.items() <= now.items()
        seen = now


def test_a_file_that_is_newly_left_out_is_not_up_to_date(corpus, out, run):
    run(corpus, out)
    for name in ("2027-01-03-eval-feedback.csv", "export.zip"):
        write_csv(corpus / name, rows(3, seed=8))
        summary = run(corpus, out)
        assert summary["status"] == "committed" and any(name in note and "New" in note for note in summary["notes"])
        assert run(corpus, out)["status"] == "up to date"


def test_an_output_inside_another_is_refused(corpus, out, run, refused):
    run(corpus, out)
    for inner in ("more", "augmented/x/y"):
        assert "inside the output" in refused(corpus, out / inner) and not (out / inner).exists()


def places(value, path=()):
    members = value.items() if isinstance(value, dict) else enumerate(value[:1]) if isinstance(value, list) else ()
    for key, member in members:
        yield (*path, key)
        yield from places(member, (*path, key))


@pytest.mark.slow
def test_no_damage_to_a_manifest_gives_a_traceback(tmp_path, out, run, capsys):
    source = write_csv(tmp_path / "a.csv", rows(3))
    run(source, out)
    sound = (out / "_manifest.json").read_text()
    for *parents, last in places(json.loads(sound)):
        for damage in (None, "x", [1], "removed"):
            values = holder = json.loads(sound)
            for key in parents:
                holder = holder[key]
            holder.pop(last) if damage == "removed" else holder.__setitem__(last, damage)
            (out / "_manifest.json").write_text(json.dumps(values))
            for command in (
                ["verify", out],
                ["report", out, "--output", tmp_path / "page.html"],
                ["run", source, "--output", out, "--no-filter", "--dry-run"],
            ):
                assert cli.main(list(map(str, command))) in (0, 1, 2)
            capsys.readouterr()
