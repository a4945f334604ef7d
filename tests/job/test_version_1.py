"""Outputs that the first release wrote still open, and are still built on.

`version_1/` was made from its `tickets.csv` in memory:///corpus, with --slice-size 16384. Never remake it.
"""

import shutil
from pathlib import Path

import fsspec
import pytest
from job_tools import shards_of, table_of

import varitext
from pipelines import cli
from varitext.output.snapshot import Snapshot

STORED = Path(__file__).parent / "version_1"


@pytest.fixture
def store():
    """A file's full path is its identity, and a path in memory is the same on every machine."""
    memory = fsspec.filesystem("memory")
    memory.pipe_file("/corpus/tickets.csv", (STORED / "tickets.csv").read_bytes())
    yield memory
    memory.rm("/corpus", recursive=True)


@pytest.mark.parametrize("name", ["unfiltered", pytest.param("filtered", marks=pytest.mark.slow)])
def test_it_opens_and_a_rerun_does_only_the_new_work(store, out, verify, name):
    def run(output):
        inputs = [f"memory://{path}" for path in store.find("/corpus")]
        assert cli.main(["run", *inputs, "--output", str(output), *["--no-filter"] * (name == "unfiltered")]) == 0
        return Snapshot(output).manifest.last_run["rows"]

    shutil.copytree(STORED / name, out)
    assert verify(out) == [] and varitext.load(out).to_arrow().sort_by("aug_id")["text"] == table_of(out)["text"]
    before = shards_of(out)
    assert run(out) == 0

    header, *lines = (STORED / "tickets.csv").read_bytes().splitlines(keepends=True)
    for number in range(120):
        store.pipe_file(f"/corpus/{number}.csv", header + lines[number % 3])
    assert run(out) == 120
    assert before.items() <= shards_of(out).items() and verify(out) == []
    if name == "unfiltered":
        run(fresh := out.with_name("fresh"))
        assert table_of(out) == table_of(fresh)
