"""What the releases wrote still opens, and a nightly job goes on after an upgrade.

All of `released/` was made from its `tickets.csv` in memory:///corpus. `filtered` and `unfiltered` are of format 1, by
0.1.0. `packed` (format 2), `by_policy`, `policy` and `small.lexicon` are by 0.2.0. Never remake them.
"""

import json
import shutil
from pathlib import Path

import fsspec
import pytest
from job_tools import shards_of, table_of

import varitext
from pipelines import cli
from varitext.kernel import resolving
from varitext.output.snapshot import Snapshot

STORED = Path(__file__).parent / "released"
HEADER, *LINES = (STORED / "tickets.csv").read_bytes().splitlines(keepends=True)
COMMANDS = {
    "unfiltered": "--no-filter",
    "packed": "--no-filter --lexicon memory:///small.lexicon --copies 3 --balance",
    "filtered": "",
    "by_policy": "--policy memory:///policy --copies 2",
}


@pytest.fixture
def store():
    """A path in memory is the same on every machine."""
    memory = fsspec.filesystem("memory")
    memory.pipe_file("/corpus/tickets.csv", (STORED / "tickets.csv").read_bytes())
    for name in ("small.lexicon", "policy/policy.json", "policy/policy.safetensors"):
        memory.pipe_file(f"/{name}", (STORED / name).read_bytes())
    yield memory
    memory.rm(["/corpus", "/policy", "/small.lexicon"], recursive=True)


@pytest.fixture
def nightly(store, out, capsys):
    """Lays out a released output with its input, and gives its command."""

    def lay_out(name):
        shutil.copytree(STORED / name, out)
        for number in range(100 if name == "packed" else 0):
            store.pipe_file(f"/corpus/day-{number:03}.csv", HEADER + LINES[number % 40])

        def run(*more, output=out, code=0, flags=COMMANDS[name]):
            inputs = [f"memory://{path}" for path in store.find("/corpus")]
            capsys.readouterr()
            assert cli.main(["run", *inputs, "--output", str(output), *flags.split(), *more]) == code
            printed = capsys.readouterr()
            return printed.err if code else json.loads(printed.out) if "--json" in more else printed.out

        return run

    return lay_out


@pytest.mark.parametrize("name", COMMANDS)
def test_it_opens_whole_and_its_slices_stand(nightly, out, verify, tmp_path, name):
    run = nightly(name)
    assert verify(out) == [] and varitext.load(out).to_arrow().sort_by("aug_id")["text"] == table_of(out)["text"]
    assert cli.main(["report", str(out), "--output", str(tmp_path / "page.html")]) == 0
    before, first = shards_of(out), run("--json")
    assert first["upgraded"] and first["rows_processed"] == 0 and first["rows_by_earlier_versions"] == first["rows"]
    assert shards_of(out) == before and verify(out) == []
    again = run()
    assert again.startswith("Nothing new") and "an earlier varitext made" in again and "--overwrite" in again


@pytest.mark.parametrize("name", ["unfiltered", "filtered", "by_policy"])
def test_new_files_get_todays_copies_and_overwrite_remakes_all(nightly, store, out, verify, name):
    run, before = nightly(name), shards_of(out)
    store.pipe_file("/corpus/new.csv", HEADER + b"".join(line.replace(b"e", b"ee", 1) for line in LINES[:3]))
    summary = run("--json")
    assert (summary["rows_processed"], summary["rows_by_earlier_versions"]) == (3, 48)
    assert before.items() <= shards_of(out).items() and verify(out) == []
    summary = run("--json", "--overwrite")
    assert (summary["rows_processed"], summary["rows_by_earlier_versions"]) == (48, 0) and verify(out) == []
    assert Snapshot(out).manifest.earlier == {} and run("--overwrite").startswith("Nothing new")


@pytest.mark.parametrize("name", ["unfiltered", "packed"])
def test_unfiltered_copies_equal_the_releases(nightly, out, name):
    nightly(name)(output=out.with_name("fresh"))
    fresh, released = table_of(out.with_name("fresh")), table_of(out)
    differing = [(old, new) for old, new in zip(released.to_pylist(), fresh.to_pylist(), strict=True) if old != new]
    assert all(old["text"].startswith("never agreed") for old, _ in differing)  # The release lost this capital.


@pytest.mark.parametrize(
    ("name", "flags", "named"),
    [
        ("unfiltered", "--no-filter --strength 0.2", "--strength was 0.3, and is now 0.2"),
        ("unfiltered", "--no-filter --edits dropout", "--edits was substitute,dropout,inject,shuffle"),
        ("unfiltered", "", "--min-similarity was not set"),
        ("filtered", "--no-filter", "--min-similarity was 0.8"),
        ("packed", "--no-filter --lexicon memory:///small.lexicon --balance", "--copies was 3, and is now 4"),
        ("packed", "--no-filter --copies 3 --balance", "the lexicon digest"),
    ],
)
def test_an_upgrade_excuses_no_change_of_the_users(nightly, name, flags, named):
    message = nightly(name)(flags=flags, code=2)
    assert named in message and "algorithm" not in message


def test_changed_defaults_apply_to_new_slices_alone(nightly, store, out, verify, monkeypatch):
    run = nightly("unfiltered")
    for version, edit in ((100, "typo"), (101, "shuffle")):
        monkeypatch.setattr(varitext, "ALGORITHM_VERSION", version)
        monkeypatch.setattr(resolving, "WORD_EDITS", (edit,))
        before = shards_of(out)
        store.pipe_file(f"/corpus/{edit}.csv", HEADER + LINES[version % 40].replace(b"e", b"ee", 1))
        assert run("--json")["rows_processed"] == 1 and before.items() <= shards_of(out).items() and verify(out) == []
        new = [row for row in table_of(out).to_pylist() if row["aug_source"].endswith(f"{edit}.csv")]
        assert {tuple(row["aug_edits"]) for row in new} == {(), (edit,)}
    assert len(Snapshot(out).manifest.earlier) == 2
