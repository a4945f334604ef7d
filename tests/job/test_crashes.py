"""Whenever and however a run ends, the same command finishes the job."""

import errno
import os
import pickle
import random
import shutil
import signal
import time

import forked
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from job_tools import command, rows, shards_of, table_of, write_csv

from pipelines import progress
from varitext import storage
from varitext.config.reading import ReadOptions
from varitext.config.run import JobOptions
from varitext.config.settings import Settings
from varitext.errors import RunFailed
from varitext.job import augment
from varitext.job.arrange import arrange
from varitext.job.finish import finish
from varitext.job.gather import Summariser, merge
from varitext.job.ingest import ingest, list_readings
from varitext.job.plan import plan
from varitext.job.survey import survey
from varitext.output.folder import Folder
from varitext.output.snapshot import Snapshot


def committed_rows(out):
    if not (out / "_manifest.json").exists():
        return None
    snapshot = Snapshot(out)
    return pa.concat_tables(map(snapshot.read, snapshot.shards())).sort_by("aug_id").to_pylist()


@pytest.mark.slow
def test_fifty_kills_lose_and_double_no_row(corpus, tmp_path, out, run, verify):
    """Half fall at a random time, and half before a random file operation, which reaches inside the commit."""
    clock, counter, base = random.Random(1), random.Random(2), tmp_path / "base"
    run(corpus, base)
    write_csv(corpus / "a.csv", rows(420, seed=1))
    write_csv(corpus / "b.csv", rows(60, seed=9))
    write_csv(corpus / "c.csv", rows(80, seed=3))

    def prepare(kind):
        shutil.rmtree(out, ignore_errors=True)
        if kind != "first":
            shutil.copytree(base, out)
        return ("--seed", 1, "--overwrite") if kind == "overwrite" else ()

    undisturbed = {}
    for kind in ("overwrite", "overwrite", "first", "update"):  # The first also starts the server of forks.
        flags, began = prepare(kind), time.monotonic()
        process = forked.start(command(corpus, out, *flags))
        process.join()
        assert process.exitcode == 0
        undisturbed[kind] = committed_rows(out), process.steps.value, time.monotonic() - began
    assert undisturbed["first"][0] == undisturbed["update"][0]

    kills = cut_commits = 0
    while kills < 50:
        kind = ("first", "update", "overwrite")[kills % 3]
        (after, steps, seconds), flags = undisturbed[kind], prepare(kind)
        before = committed_rows(out)
        at_step = counter.randrange(steps) if kills % 2 else None
        process = forked.start(command(corpus, out, *flags), at_step, scratch=str(tmp_path))
        if not kills % 2:
            process.join(seconds * clock.random())
            process.kill()
        process.join()
        if process.exitcode == 0:  # It was quicker this time.
            undisturbed[kind] = after, steps, seconds * 0.8
            continue
        assert process.exitcode == -signal.SIGKILL
        kills += 1

        assert committed_rows(out) in (before, after)
        assert all(len(pq.read_table(path)) for path in out.glob("**/*.parquet"))
        if (out / "_work" / "commit.json").exists():
            cut_commits += 1
            assert "cut off" in verify(out)[0]
        else:
            assert (table_of(out).to_pylist() if shards_of(out) else None) in (before, after)
        finished = len(list(out.glob("_work/receipts/*")))
        summary = run(corpus, out, *flags)
        assert summary["slices_processed"] <= len(Snapshot(out).slices()) - finished
        assert table_of(out).to_pylist() == after
        assert verify(out) == [] and not (out / "_strays").exists()
    assert cut_commits >= 3


@pytest.mark.slow
@pytest.mark.parametrize(("how", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_live_run_holds_the_output_and_a_stopped_one_does_not(corpus, out, run, refused, fresh, how, code):
    (scratch := out.with_name("scratch")).mkdir()
    process = forked.start(command(corpus, out, "--workers", 2), at_step=35, then="hang", scratch=str(scratch))
    try:
        assert process.reached.wait(120)
        assert "Another run" in refused(corpus, out)
        os.kill(process.pid, how)
        process.join(60)
        assert process.exitcode == code
        assert len(list(scratch.iterdir())) == (how == signal.SIGKILL)
    finally:
        process.kill()
    assert 0 < run(corpus, out)["rows_processed"] < 360
    assert table_of(out) == fresh(corpus)


@pytest.mark.slow
def test_the_output_is_the_same_when_the_runner_repeats_every_bundle(corpus, out, run, fresh, verify, monkeypatch):
    done, real = [], augment.SliceWorker.do
    monkeypatch.setattr(augment.SliceWorker, "do", lambda worker, task: done.append(task) or real(worker, task))
    for _ in ("a first run", "an update"):
        done.clear()
        summary = run(corpus, out, "--direct_runner_bundle_repeat=2")
        assert len(done) == 3 * summary["slices_processed"]
        assert table_of(out) == fresh(corpus) and verify(out) == []
        write_csv(corpus / "a.csv", rows(350, seed=1))


@pytest.mark.slow
def test_a_full_disk_gets_one_message_and_harms_nothing(corpus, out, run, refused, verify, monkeypatch):
    source, flags, writes, room = corpus / "b.csv", ("--seed", 1, "--overwrite"), [], None

    def open_on_a_small_disk(path, mode):
        if mode == "rb":
            return open(path, mode)
        writes.append(path)
        if room is not None and len(writes) > room:
            with open(path, mode) as file:
                file.write(b"half a file")
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return open(path, mode)

    run(source, out)
    base, before = shutil.copytree(out, out.with_name("base")), committed_rows(out)
    monkeypatch.setattr(storage, "open", open_on_a_small_disk, raising=False)
    run(source, out, *flags)
    after, needed = committed_rows(out), len(writes)
    for limit in (0, 3, needed // 2, needed - 3, needed - 2, needed - 1):  # The last three writes are the commit's.
        shutil.rmtree(out)
        shutil.copytree(base, out)
        writes.clear()
        room = limit
        assert "No space left on device" in refused(source, out, *flags, code=1)
        assert committed_rows(out) == (after if limit == needed - 1 else before)
        room = None
        run(source, out, *flags)
        assert table_of(out).to_pylist() == after and verify(out) == []


def test_workers_that_share_only_the_output_skip_what_a_lost_one_finished(corpus, out, fresh, monkeypatch):
    found = survey(JobOptions((str(corpus),), str(out)), Settings(min_similarity=None), ReadOptions(), None, None)
    found.write_orders()
    job = pickle.loads(pickle.dumps(found.job))
    errands = arrange(job, [ingest(job, reading) for _, reading in list_readings(job)])
    tasks = [task for _, task in plan(job, merge(Summariser(job, one.shape).do(one) for _, one in errands))]
    assert progress.from_receipts(job)() == (0, 360)
    receipts = [augment.SliceWorker(job, task.shape).do(task) for task in tasks]
    assert progress.from_receipts(job)() == (360, 360)
    with monkeypatch.context() as patch:
        patch.setattr(augment, "Augmenter", None)
        assert [augment.SliceWorker(job, task.shape).do(task) for task in tasks] == receipts
    with pytest.raises(RunFailed, match="lost a slice"):
        finish(job, receipts[1:])
    finish(job, receipts * 2)
    assert table_of(out) == fresh(corpus)


def test_a_job_that_outlived_its_launcher_does_not_commit_over_a_later_run(corpus, out, refused, monkeypatch):
    real = augment.SliceWorker.do

    def replaced(worker, task):
        Folder(out).write_json("_work/run.json", {"run": "a later one", "fingerprint": {}})
        return real(worker, task)

    monkeypatch.setattr(augment.SliceWorker, "do", replaced)
    assert "A later run" in refused(corpus, out, code=1)
    assert not shards_of(out)
