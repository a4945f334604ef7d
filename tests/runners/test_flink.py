"""A real standalone cluster. Launcher and workers have the built package, and the SDK of the job server."""

import contextlib
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from cluster_tools import (
    PATIENCE,
    ROOT,
    Cluster,
    assert_same_rows,
    call,
    listening,
    members,
    program,
    wait_for,
    write_reviews,
)

import varitext

pytestmark = pytest.mark.cluster
SCRIPT = ROOT / "deploy" / "flink-cluster"
SMALL = ["--slice-size", "300"]
LOOPBACK = {"127.0.0.1", "[::ffff:127.0.0.1]"}


@pytest.fixture(scope="module")
def cluster():
    python, state = program("flink", "python"), Path(os.environ["VARITEXT_CLUSTER_STATE"])
    cluster = Cluster(state, call(SCRIPT, "start", "--state", state, "--python", python).stdout)
    yield cluster
    call(SCRIPT, "stop", "--state", state)
    wait_for(lambda: not members(cluster.pids.values()))


@pytest.fixture(scope="module")
def unfiltered(tmp_path_factory, reviews, here):
    output = tmp_path_factory.mktemp("local") / "out"
    call(*here, "run", reviews, "--output", output, "--no-filter")
    return output


@pytest.fixture
def on_flink(cluster, tmp_path):
    return [program("flink", "varitext"), "run", "--output", tmp_path / "out", *SMALL, *cluster.options]


@contextlib.contextmanager
def held_in_mid_run(on_flink, cluster, reviews, gate):
    """Gives the launcher once each task manager has finished two slices and waits before its third."""
    worker = gate / "worker"
    worker.write_text(f'#!/bin/sh\nexec {program("flink", "python")} {Path(__file__).parent}/gated_worker.py "$@"\n')
    worker.chmod(0o755)
    config = json.dumps({"command": str(worker), "env": {"GATE": str(gate)}})
    command = [*on_flink, reviews, "--no-filter", "--environment_type", "PROCESS", "--environment_config", config]
    marks = [gate / f"waiting-{pid}" for name, pid in cluster.pids.items() if name.startswith("taskmanager")]
    with subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as launcher:
        try:
            wait_for(lambda: all(mark.exists() for mark in marks) or launcher.poll() is not None)
            assert launcher.poll() is None, launcher.stderr.read()
            assert wait_for(marks[0].read_text).startswith(str(program("flink", "python").parents[1]))
            yield launcher
        finally:
            (gate / "open").touch()
            launcher.kill()


def test_start_prints_only_the_options_and_a_second_start_the_same(cluster):
    assert re.fullmatch(r"--runner FlinkRunner --flink_master 127\.0\.0\.1:\d+", " ".join(cluster.options))
    assert cluster.ask("overview")["taskmanagers"] == 2
    assert call(SCRIPT, "start", "--state", cluster.state).stdout.split() == cluster.options


def test_flink_retrieves_the_local_runners_rows(on_flink, here, tmp_path):
    flags = [ROOT / "examples" / "tickets.csv", "--unlabelled", ROOT / "examples" / "logs"]
    call(*here, "run", *flags, "--output", tmp_path / "local")
    call(*on_flink, *flags)
    there, local = (
        {(row["text"], row["label"]): row["aug_weight"] for row in varitext.load(tmp_path / name)}
        for name in ("out", "local")
    )
    assert len(local) > 120 and there == pytest.approx(local, rel=0.02)


@pytest.mark.parametrize("mode", ["random", "policy"])
def test_flink_gives_the_local_runners_rows(mode, cluster, on_flink, reviews, tmp_path, request):
    flags = ["--copies", 2, *(["--policy", request.getfixturevalue("policy")] if mode == "policy" else [])]
    call(program("flink", "varitext"), "run", reviews, "--output", tmp_path / "local", *flags)
    done = call(*on_flink, reviews, *flags, "--json")
    assert_same_rows(tmp_path / "out", tmp_path / "local")
    assert "Reading the input" in done.stderr

    job, summary = cluster.last_job(), json.loads(done.stdout)
    (step,) = [vertex for vertex in job["vertices"] if re.search(r"MapPartition.*Augment", vertex["name"])]
    tasks = cluster.ask(f"jobs/{job['jid']}/vertices/{step['id']}")["subtasks"]
    assert len({task["taskmanager-id"] for task in tasks if task["metrics"]["write-records"]}) == 2

    counters = cluster.counters(job)
    assert (counters["kept"], counters.get("dropped", 0)) == (summary["kept"], sum(summary["dropped"].values()))


def test_ctrl_c_cancels_the_job_whose_ports_are_all_on_loopback(cluster, on_flink, reviews, tmp_path):
    with held_in_mid_run(on_flink, cluster, reviews, tmp_path) as launcher:
        hosts = listening(members(cluster.pids.values()) | {launcher.pid})
        assert len(hosts) > 20 and set(hosts) <= LOOPBACK, hosts
        while "Augmenting" not in (line := launcher.stderr.readline()):
            assert line
        assert "/100 rows" in line
        launcher.send_signal(signal.SIGINT)
        assert launcher.wait(PATIENCE) == 130
        wait_for(lambda: not any(job["status"] == "RUNNING" for job in cluster.ask("jobs")["jobs"]))
    assert cluster.last_job()["state"] == "CANCELED"
    assert not (tmp_path / "out" / "_manifest.json").exists()


def test_the_projects_sdk_with_a_job_server_and_workers_of_its_own(cluster, here, reviews, unfiltered, tmp_path):
    jar = call(SCRIPT, "fetch", "--python", program("flink", "python")).stdout.strip()
    extra = ["--flink_job_server_jar", jar, "--environment_type", "LOOPBACK", "--job_server_jvm_property=-Xmx512m"]
    command = [*here, "run", reviews, "--output", tmp_path / "out", "--no-filter", *SMALL, *cluster.options, *extra]
    hosts = []
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as launcher:
        try:
            wait_for(lambda: hosts.extend(listening(members([launcher.pid]))) or launcher.poll() is not None)
        finally:
            launcher.kill()
        assert launcher.wait() == 0, launcher.stderr.read()
    assert hosts and set(hosts) <= LOOPBACK
    assert not members([launcher.pid])
    assert_same_rows(tmp_path / "out", unfiltered)


def test_without_a_master_flink_runs_inside_the_job_server(here, reviews, unfiltered, tmp_path):
    jar = call(SCRIPT, "fetch", "--python", program("flink", "python")).stdout.strip()
    flink = ["--runner", "FlinkRunner", "--flink_job_server_jar", jar, "--job_server_jvm_property=-Xmx1g"]
    call(*here, "run", reviews, "--output", tmp_path / "out", "--no-filter", *SMALL, *flink, "--parallelism", 8)
    assert_same_rows(tmp_path / "out", unfiltered)


def test_the_portable_runner(cluster, here, reviews, unfiltered, tmp_path):
    endpoint = {entry["key"]: entry["value"] for entry in cluster.ask("jobmanager/config")}["beam.job_endpoint"]
    portable = ["--runner", "PortableRunner", "--job_endpoint", endpoint]
    call(*here, "run", reviews, "--output", tmp_path / "out", "--no-filter", *SMALL, *portable)
    assert_same_rows(tmp_path / "out", unfiltered)


@pytest.mark.parametrize("workers", [[], ["--environment_type", "LOOPBACK"]], ids=["processes", "threads"])
def test_a_mistake_that_a_worker_finds_gets_its_one_message(workers, cluster, on_flink, tmp_path):
    job = [write_reviews(tmp_path / "few.csv", 4), "--no-filter", "--id-column", "label"]
    message = call(*on_flink, *job, *workers, code=2).stderr
    assert "is repeated" in message.splitlines()[-1] and "Traceback" not in message
    assert cluster.last_job()["state"] == "CANCELED"


def test_the_job_outlives_a_task_manager(cluster, on_flink, reviews, unfiltered, here, tmp_path):
    """It leaves the cluster with one task manager, so it comes last."""
    victim = cluster.pids["taskmanager-1"]
    with held_in_mid_run(on_flink, cluster, reviews, tmp_path) as launcher:
        assert members([victim]) > {victim}
        os.kill(victim, signal.SIGKILL)
        (tmp_path / "open").touch()
        assert launcher.wait(PATIENCE) == 0, launcher.stderr.read()
    job = cluster.last_job()
    assert job["state"] == "FINISHED" and cluster.ask(f"jobs/{job['jid']}/exceptions")["exceptionHistory"]["entries"]
    assert_same_rows(tmp_path / "out", unfiltered)
    call(*here, "verify", tmp_path / "out")
    wait_for(lambda: not members([victim]))
