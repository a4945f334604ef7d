"""Many small files share their shards, and nothing else about them changes."""

import json
import os
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from job_tools import rows, shards_of, table_of, write_csv, write_jsonl

import varitext
from varitext.job import augment, packing
from varitext.output.snapshot import Snapshot

FILES = 24


@pytest.fixture(autouse=True)
def few_are_many(monkeypatch):
    monkeypatch.setattr(packing, "MANY_FILES", 4)


@pytest.fixture
def corpus(tmp_path):
    for number in range(FILES):
        write_csv(tmp_path / "corpus" / f"{number:02}.csv", rows(1 + number % 2, seed=number))
    write_csv(tmp_path / "corpus" / "11-large.csv", rows(40, seed=99))
    return tmp_path / "corpus"


@pytest.fixture
def unpacked(fresh, monkeypatch):
    """The rows of a first run that gives each file shards of its own."""

    def unpacked(source, *flags):
        with monkeypatch.context() as patch:
            patch.setattr(packing, "MANY_FILES", 10**9)
            return fresh(source, *flags)

    return unpacked


def largest_pack(out):
    """The paths of its files."""
    originals = (pq.read_table(path)["aug_source"].unique().to_pylist() for path in out.glob("original/*"))
    return max(originals, key=len)


@pytest.mark.parametrize("flags", [(), ("--id-column", "key", "--balance")])
def test_packs_hold_the_same_rows_in_fewer_shards(corpus, out, run, unpacked, verify, flags):
    write_jsonl(corpus / "05.jsonl", [{"Text": None, "key": "other", "label": None, "stars": [1]}])
    summary = run(corpus, out, *flags)
    table = table_of(out)
    assert table == unpacked(corpus, *flags) and verify(out) == []
    assert len(Snapshot(out).slices()) < FILES * 0.75
    assert len(varitext.load(out)) == len(table) == summary["rows"] + summary["kept"]
    assert run(corpus, out, *flags)["status"] == "up to date"


def test_load_keeps_the_order_of_the_input_where_files_lie_between_those_of_a_pack(corpus, tmp_path, out, run):
    run(corpus, out)
    changed, *_ = largest_pack(out)[1:]
    write_csv(corpus / os.path.basename(changed), rows(2, seed=77))
    for number in range(0, FILES, 2):
        write_csv(corpus / f"{number:02}b.csv", [rows(1, seed=100 + number)[0] | ({} if number % 3 else {"text": ""})])
    run(corpus, out)
    keys = [line.rpartition(",")[2] for path in sorted(corpus.iterdir()) for line in path.read_text().splitlines()[1:]]
    whole = varitext.load(out)
    assert whole["key"][: len(keys)] == keys
    for dataset in (whole, *whole.split(0.3), whole.encode_labels("aug_source")):
        table = dataset.to_arrow().to_pylist()
        places = [(row["aug_kind"] != "original", keys.index(row["key"])) for row in table]
        assert places == sorted(places) and len(table) == len(dataset) and list(dataset) == table


def test_a_manifest_lists_each_shard_once(corpus, out, run):
    run(corpus / "11-large.csv", out)
    run(corpus, out)
    manifest = json.loads((out / "_manifest.json").read_text())
    receipts = [part["receipt"] for source in manifest["inputs"] for part in source["slices"]]
    assert sorted(out / shard["path"] for receipt in receipts for shard in receipt["shards"]) == sorted(shards_of(out))
    assert sum(receipt["counts"].get("rows", 0) for receipt in receipts) == manifest["counts"]["rows"]


def test_a_touch_costs_nothing_and_a_change_only_its_pack(corpus, out, run, unpacked, verify):
    run(corpus, out)
    before, pack = shards_of(out), largest_pack(out)
    for path in corpus.iterdir():
        os.utime(path, (1, 1))
    assert run(corpus, out)["rows_processed"] == 0 and shards_of(out) == before
    write_csv(corpus / os.path.basename(pack[0]), rows(3, seed=77))
    assert run(corpus, out)["slices_processed"] == len(pack)
    assert len(before.items() - shards_of(out).items()) == 2
    assert table_of(out) == unpacked(corpus) and verify(out) == []


def test_a_file_that_has_gone_is_kept_or_dropped_while_its_pack_changes(corpus, tmp_path, out, run, unpacked, verify):
    run(corpus, out)
    gone, changed, *_ = largest_pack(out)
    with open(changed, "a") as file:
        file.write("one more story,common,more\n")
    expected = [unpacked(corpus), unpacked(corpus, "--seed", 1)]
    shutil.move(gone, tmp_path)
    run(corpus, out, "--missing", "keep")
    assert table_of(out) == expected[0] and verify(out) == []
    run(corpus, out, "--missing", "keep", "--seed", 1, "--overwrite")
    assert table_of(out) == expected[1] and verify(out) == []
    run(corpus, out, "--missing", "drop", "--seed", 1)
    assert table_of(out) == unpacked(corpus, "--seed", 1) and verify(out) == []


def test_packs_gain_a_column_and_are_repaired(corpus, out, run, unpacked, verify):
    run(corpus, out)
    write_jsonl(corpus / "new.jsonl", [{"stars": 5} | rows(1, seed=50)[0]])
    run(corpus, out)
    expected = unpacked(corpus)
    assert table_of(out) == expected
    for kind in ("augmented", "original"):
        shutil.rmtree(out / kind)
        run(corpus, out)
        assert table_of(out) == expected and verify(out) == []


def test_an_interrupted_run_keeps_its_finished_packs(corpus, out, run, refused, unpacked, monkeypatch):
    done, real = [], augment.SliceWorker.do

    def failing(worker, task):
        if any(len(earlier.slices) > 1 for earlier in done):
            raise OSError("The disk has gone")
        done.append(task)
        return real(worker, task)

    with monkeypatch.context() as patch:
        patch.setattr(augment.SliceWorker, "do", failing)
        refused(corpus, out, "--workers", 1, code=1)
    summary = run(corpus, out)
    assert summary["rows_processed"] == summary["rows"] - sum(task.rows for task in done)
    assert table_of(out) == unpacked(corpus)


def test_a_mistake_names_its_own_file(tmp_path, out, refused):
    for number in range(6):
        row = {"id": min(number, 4), "tokens": ["a", "car"], "tags": ["O"] * (1 if number == 3 else 2)}
        write_jsonl(tmp_path / "in" / f"{number}.jsonl", [row])
    flags = ("--tags-column", "tags", "--language", "en")
    assert "3.jsonl" in refused(tmp_path / "in", out, *flags)
    message = refused(tmp_path / "in", out, *flags, "--id-column", "id", "--bad-rows", "skip")
    assert "4.jsonl and again in" in message and "5.jsonl" in message


def test_wide_rows_are_not_packed(tmp_path, out, run):
    for number in range(4):
        pq.write_table(pa.table({"text": ["a big car"], "image": [bytes(2 << 20)]}), tmp_path / f"{number}.parquet")
    run(tmp_path, out, "--language", "en")
    assert len(Snapshot(out).slices()) == 4
