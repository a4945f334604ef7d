"""Inputs and output on S3, against moto's server on loopback."""

import json
import os
import uuid

import forked
import pyarrow as pa
import pytest
import s3fs
from botocore.exceptions import EndpointConnectionError
from job_tools import command, rows, table_of, write_jsonl
from moto.server import ThreadedMotoServer

from varitext import storage
from varitext.errors import UserError
from varitext.output import locks
from varitext.output.folder import LEASES, Folder
from varitext.output.snapshot import Snapshot

SECRET = "a-dummy-secret-of-the-tests"


@pytest.fixture(scope="module")
def store():
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
            patch.setenv(name, os.devnull)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_ACCESS_KEY_ID", "dummy")
        patch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        patch.setenv("NO_PROXY", "127.0.0.1")
        server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
        server.start()
        patch.setenv("AWS_ENDPOINT_URL", "http://{}:{}".format(*server.get_host_and_port()))
        s3fs.S3FileSystem.clear_instance_cache()
        yield storage.locate("s3://bucket")[0]
        s3fs.S3FileSystem.clear_instance_cache()
        server.stop()


@pytest.fixture
def bucket(store):
    name = uuid.uuid4().hex
    store.mkdir(name)
    return f"s3://{name}"


def put(store, url, records):
    store.pipe_file(url, "".join(json.dumps(record) + "\n" for record in records).encode())


def rows_in(url):
    snapshot = Snapshot(url)
    return pa.concat_tables(map(snapshot.read, snapshot.shards())).sort_by("aug_id").drop_columns("aug_source")


@pytest.mark.slow
def test_a_run_an_update_and_a_repair(store, bucket, tmp_path, out, run, verify, refused):
    source, output, ids = f"{bucket}/in", f"{bucket}/in/out", ("--id-column", "key")
    put(store, f"{source}/a.jsonl", rows(30))
    run(source, output, *ids)
    assert run(source, output, *ids)["status"] == "up to date"
    early, before = Snapshot(output), rows_in(output)

    put(store, f"{source}/a.jsonl", rows(40))
    assert 10 <= run(source, output, *ids)["rows_processed"] < 40
    run(write_jsonl(tmp_path / "a.jsonl", rows(40)), out, *ids)
    assert rows_in(output).to_pylist() == table_of(out).drop_columns("aug_source").to_pylist()
    assert sum(len(early.read(shard)) for shard in early.shards()) == len(before)

    shard = Snapshot(output).shards()[0]
    store.pipe_file(f"{output}/{shard.path}", bytes(shard.size))
    assert run(source, output, *ids)["slices_processed"] == 1
    assert verify(output) == []
    assert SECRET.encode() not in store.cat_file(f"{output}/_manifest.json")
    assert [path for path in store.find(f"{output}/_work") if "/retired/" not in path] == []


def test_a_missing_bucket_and_a_prefix_with_other_things_are_refused(store, bucket, corpus, refused):
    assert "no-such-bucket" in refused(corpus, "s3://no-such-bucket/out")
    store.pipe_file(f"{bucket}/out/mine.txt", b"mine")
    assert "mine.txt" in refused(corpus, f"{bucket}/out")
    assert len(store.find(bucket)) == 1


def test_a_store_that_does_not_answer_gets_one_message(store, corpus, out, refused, monkeypatch):
    def unreachable(*_, **__):
        raise EndpointConnectionError(endpoint_url="http://127.0.0.1")

    monkeypatch.setattr(s3fs.S3FileSystem, "_call_s3", unreachable)
    assert "Could not connect" in refused(corpus, "s3://bucket/out")
    assert "Could not connect" in refused("s3://bucket/in.csv", out)


def test_a_lease_holds_while_it_is_renewed_and_lapses_when_it_is_not(bucket, monkeypatch):
    folder = Folder(f"{bucket}/out")
    monkeypatch.setattr(locks, "RENEW_SECONDS", 0.1)
    with locks.locked(folder):
        [lease] = folder.entries(LEASES)
        holder = folder.read_json(lease)
        with pytest.raises(UserError, match="Another run"), locks.locked(folder):
            pass
    assert folder.entries(LEASES) == {}

    folder.write_json(lease, holder | {"machine": "elsewhere"})
    monkeypatch.setattr(locks, "LEASE_SECONDS", 0.3)
    with locks.locked(folder):
        assert lease not in folder.entries(LEASES)


def test_of_two_runs_that_both_saw_no_lease_only_one_gets_it(bucket, monkeypatch):
    folder = Folder(f"{bucket}/out")
    with locks.locked(folder):
        with monkeypatch.context() as patch:
            patch.setattr(Folder, "entries", lambda *_: {})
            with pytest.raises(UserError, match="Another run"), locks.locked(folder):
                pass
        assert len(folder.entries(LEASES)) == 1


@pytest.mark.slow
def test_a_killed_run_leaves_no_lease_to_remove(store, bucket, corpus, run, verify, fresh):
    settings = {name: value for name, value in os.environ.items() if name.startswith(("AWS_", "NO_PROXY"))}
    process = forked.start(command(corpus / "b.csv", f"{bucket}/out"), at_step=3, environment=settings)
    process.join()
    assert process.exitcode == -9 and Folder(f"{bucket}/out").entries(LEASES)
    assert "cut off" in verify(f"{bucket}/out")[0]
    run(corpus / "b.csv", f"{bucket}/out")
    assert rows_in(f"{bucket}/out").to_pylist() == fresh(corpus / "b.csv").drop_columns("aug_source").to_pylist()


@pytest.mark.slow
def test_listings_of_over_a_thousand_objects(store, bucket, run, verify):
    """What matters sorts after a full page of other names, among the inputs and among the shards."""
    source, output = f"{bucket}/in", f"{bucket}/out"
    store.pipe({f"{source}/test-{number:04}.jsonl": b'{"text": "held out"}' for number in range(1005)})
    put(store, f"{source}/train.jsonl", rows(10))
    assert run(source, output)["rows"] == 10
    store.pipe({f"{output}/original/_{number:04}": b"" for number in range(1005)})
    assert run(source, output)["status"] == "up to date"
    store.cp_file(f"{output}/{Snapshot(output).shards()[0].path}", f"{output}/original/part-z.parquet")
    assert [problem.split()[0] for problem in verify(output)] == ["original/part-z.parquet"]
    put(store, f"{source}/train.jsonl", rows(12))
    assert run(source, output)["rows"] == 12
    assert verify(output) == []
