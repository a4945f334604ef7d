"""What each runner refuses before it submits. Nothing here submits a job."""

import http.server
import json
import re
import runpy
import socket
import subprocess
import sys
import threading
import zipfile
from importlib import metadata
from pathlib import Path
from unittest import mock

import pytest
from packaging.requirements import Requirement

from pipelines.runners import choose_runner, images
from pipelines.runners.base import explained
from pipelines.runners.wheel import build_wheel, optional_packages
from varitext.config.reading import ReadOptions
from varitext.config.settings import Settings
from varitext.errors import RunFailed, UserError
from varitext.job.description import Job
from varitext.output.folder import RUN

DATAFLOW = "--runner DataflowRunner --project some-project --region europe-west4 --temp_location gs://b/temp"
CPU, GPU = (f"--sdk_container_image repo/varitext:{images.tag(kind)}" for kind in ("cpu", "gpu"))
T4 = "--dataflow_service_options worker_accelerator=type:nvidia-tesla-t4;count:1"
PRIVATE = f"{DATAFLOW} {CPU} --no_use_public_ips"
OWN_MODEL = {"edits": "dropout+contextual", "edit_option": [f"contextual.model={sys.prefix}"]}


def job_of(output="gs://b/out", **settings):
    return Job("0" * 32, str(output), Settings(**settings), ReadOptions(), {}, 1024, ("text",))


def checked(arguments, inputs=("gs://b/in.csv",), output="gs://b/out", **settings):
    runner = choose_runner(arguments.split(), None)
    runner.check(job_of(output, **runner.settings_for(Settings(**settings)).to_dict()), inputs)
    return runner


@pytest.mark.parametrize(
    ("arguments", "job", "named"),
    [
        ("--runner FlnkRunner", {}, "Did you mean FlinkRunner"),
        ("--flink_master 127.0.0.1:1", {}, "Add --runner FlinkRunner"),
        ("--dry_run=True", {}, "Did you mean --dry-run"),
        ("--runner FlinkRunner --dry_run=True", {}, "Did you mean --dry-run"),
        ("--streaming", {}, "batch job"),
        ("--direct_running_mode multi_processing", {}, "--workers"),
        ("--runner PortableRunner", {}, "--job_endpoint"),
        ("--runner DataflowRunner", {}, "--project and --region"),
        (DATAFLOW.rpartition(" --temp")[0], {}, "--temp_location"),
        (f"{DATAFLOW} --staging_location /tmp", {}, "--staging_location is /tmp"),
        (DATAFLOW, {"output": "gs://b"}, "inside --output"),
        (DATAFLOW, {"inputs": ["/a.csv", "/b.csv"], "output": "/out"}, "the input /a.csv and 1 more, --output /out"),
        (f"{DATAFLOW} {CPU}", {"lexicon": "/own.lexicon"}, "--lexicon /own.lexicon"),
        (DATAFLOW, {"lexicon": "/opt/varitext/own.lexicon"}, "--lexicon /opt"),
        (f"{DATAFLOW} {CPU}", {"encoder": sys.prefix}, f"--encoder {sys.prefix}"),
        (DATAFLOW, {"device": "mps"}, "Apple"),
        (DATAFLOW, {"device": "cuda"}, "need an image"),
        (f"{DATAFLOW} {CPU}", {"device": "cuda"}, "is for CPUs"),
        (f"{DATAFLOW} {CPU} {T4};install-nvidia-driver", {}, "is for CPUs"),
        (f"{DATAFLOW} {GPU} {T4}", {}, "without a driver"),
        (f"{DATAFLOW} {GPU} {T4};install-nvidia-driver", {"device": "cpu"}, "idle"),
        (f"{DATAFLOW} {GPU} --worker_machine_type n1-standard-4", {"device": "cuda"}, "G2"),
        (
            f"{DATAFLOW} --sdk_container_image apache/beam_python3.9_sdk:2.50.0",
            {},
            "Python 3.9, not .*Beam 2.50.0, not",
        ),
        (f"{DATAFLOW} --sdk_container_image host:5000/v:varitext0.0.1-cpu", {}, "varitext 0.0.1, not"),
        (f"{DATAFLOW} --no_use_public_ips", {}, "cannot install"),
        (f"{DATAFLOW} {CPU}", OWN_MODEL, f"contextual.model {sys.prefix}"),
        (DATAFLOW, {"edits": "backtranslate", "edit_option": ["backtranslate.backward_model=~"]}, "backward_model ~"),
        (PRIVATE, {"edits": "contextual"}, "cannot download distilbert/distilbert-base-uncased"),
        (PRIVATE, {"edits": "backtranslate", "language": "fr"}, "download .*opus-mt-fr-en .*opus-mt-en-fr"),
        (PRIVATE, {"classifier": "owner/teacher"}, "cannot download owner/teacher"),
        (f"{DATAFLOW} {GPU} {T4};install-nvidia-driver --experiments enable_prime", {}, "accelerator=type:nvidia-t"),
        (f"{DATAFLOW} {GPU} {T4};install-nvidia-driver --resource_hints min_ram=8GB", {}, "in its place"),
        (f"{DATAFLOW} {GPU} --resource_hints accelerator=type:nvidia-l4;count:1", {}, "without a driver"),
    ],
)
def test_what_would_fail_later_is_refused(arguments, job, named):
    with pytest.raises(UserError, match=named):
        checked(arguments, **job)


def test_a_sound_dataflow_job_lacks_only_googles_packages(monkeypatch):
    monkeypatch.setitem(sys.modules, "apache_beam.runners.dataflow.internal", None)
    with pytest.raises(UserError, match="'dataflow' extra"):
        checked(f"{DATAFLOW} {GPU}", device="cuda", lexicon="/opt/varitext/own.lexicon")


@pytest.mark.parametrize("held", ["other/model distilbert/distilbert-base-uncased", "*"])
def test_private_workers_may_use_the_models_that_they_are_said_to_have(monkeypatch, held):
    monkeypatch.setenv("VARITEXT_WORKER_MODELS", held)
    monkeypatch.setitem(sys.modules, "apache_beam.runners.dataflow.internal", None)
    with pytest.raises(UserError, match="'dataflow' extra"):
        checked(PRIVATE, edits="contextual", encoder="baked/in")


@pytest.mark.parametrize(
    ("inputs", "settings", "more"),
    [
        (["gs://b/a.csv"], {"llm_cache": "s3://b/unused"}, set()),
        (["s3://b/a.csv", "gs://b/a.xlsx"], {}, {"s3fs", "python-calamine"}),
        (
            [],
            {"edits": "paraphrase", "llm": "m", "llm_url": "http://h/v1", "llm_cache": "s3://b/c"},
            {"s3fs", "openai"},
        ),
    ],
)
def test_workers_without_an_image_get_the_packages_of_their_job(inputs, settings, more):
    assert optional_packages(job_of(**settings), inputs) == {"gcsfs"} | more


def test_the_image_has_every_package_that_a_worker_may_need(monkeypatch):
    root = Path(__file__).parents[2]
    monkeypatch.setitem(sys.modules, "setuptools", mock.Mock())
    extras = runpy.run_path(str(root / "setup.py"))["EXTRAS"]
    named = re.search(r"ARG EXTRAS=(.+)", (root / "deploy/Dockerfile").read_text())[1].split(",")
    job = job_of(edits="paraphrase", llm="m", llm_url="http://h/v1")
    held = {Requirement(package).name for extra in named for package in extras[extra]}
    assert optional_packages(job, ["s3://b/a.xlsx"]) <= held


@pytest.fixture
def flink():
    """Stands in for the pages of a cluster's REST interface that the checks read."""
    state = {"flink-version": "1.20.5", "slots-total": 6, "config": {}}

    class Pages(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            config = [{"key": key, "value": value} for key, value in state["config"].items()]
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(config if self.path.endswith("config") else state).encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Pages) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        state["address"] = f"127.0.0.1:{server.server_port}"
        state["flags"] = f"--runner FlinkRunner --flink_master {state['address']} --job_server_java_launcher sh"
        yield state
        server.shutdown()


@pytest.mark.parametrize(
    ("cluster", "flags", "named"),
    [
        ({"slots-total": 0}, "", "no task manager"),
        ({}, "--parallelism 7", "6 slots"),
        ({"flink-version": "1.12.0"}, "", "no job server for Flink 1.12"),
        ({}, "--flink_version 1.19", "runs 1.20"),
        ({}, "--flink_job_server_jar /absent.jar", "no file /absent.jar"),
        ({}, "--flink_job_server_jar file:///beam-runners-flink-2.0-job-server-2.79.0.jar", "is for Flink 2.0"),
        ({}, "--job_server_java_launcher absent-java", "needs Java"),
        ({}, "--environment_type PROCESS", "needs --environment_config"),
        ({}, "--environment_type DOCKER --environment_config image", "--output /out"),
    ],
)
def test_flink_refuses(flink, cluster, flags, named):
    flink.update(cluster)
    with pytest.raises(UserError, match=re.escape(named)):
        checked(f"{flink['flags']} {flags}", output="/out")


def test_only_the_launchers_own_threads_find_a_model_by_a_relative_path(flink, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").mkdir()
    settings = {"edits": "contextual", "edit_option": ["contextual.model=mine"]}
    assert checked(flink["flags"], **settings).setting("environment_type") == "LOOPBACK"
    with pytest.raises(UserError, match=r"contextual\.model mine\. Give its full path"):
        checked(f"{flink['flags']} --environment_type EXTERNAL --environment_config localhost:1", **settings)


def test_a_cluster_or_job_server_that_is_down_is_named(flink):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(UserError, match=f"No Flink cluster answers at http://{address}"):
            checked(f"--runner FlinkRunner --flink_master {address}")
        with pytest.raises(UserError, match=f"No job server answers at {address}"):
            checked(f"{flink['flags']} --job_endpoint {address}")


def test_defaults_come_from_the_cluster_and_flags_win(flink):
    names = ("parallelism", "environment_type", "environment_config")
    assert list(map(checked(flink["flags"]).setting, names)) == [6, "LOOPBACK", None]
    flink["config"] = {
        "parallelism.default": "2",
        "beam.environment_type": "EXTERNAL",
        "beam.environment_config": "localhost:50000",
    }
    assert list(map(checked(flink["flags"]).setting, names)) == [2, "EXTERNAL", "localhost:50000"]
    runner = checked(f"{flink['flags']} --parallelism 5 --environment_type LOOPBACK")
    assert list(map(runner.setting, names)) == [5, "LOOPBACK", None]


def test_a_clusters_traceback_becomes_one_line(tmp_path):
    text = (
        'Pipeline failed: Traceback:\n  File "x.py", line 1\n    load()\nMemoryError: no room\n\tat org.apache.Task.run'
    )
    with (
        pytest.raises(RunFailed, match=r"Flink failed: MemoryError: no room\. Its"),
        explained(job_of(tmp_path), "Flink"),
    ):
        raise RuntimeError(text)


def test_the_wheel_for_workers_holds_the_data_files(tmp_path):
    wheel, target = build_wheel(tmp_path, ["pytest"]), tmp_path / "site"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(target)
    (installed,) = metadata.distributions(path=[str(target)])
    assert {f"{name}=={metadata.version(name)}" for name in ("numba", "py3langid", "pytest")} <= set(installed.requires)
    assert {file.locate() for file in installed.files} == {path for path in target.rglob("*") if path.is_file()}
    use = "from varitext import lexicon; print(lexicon.__file__, len(lexicon.load_lexicon(None, 'natural').words))"
    place, words = subprocess.check_output([sys.executable, "-c", use], cwd=target, text=True).split()
    assert place.startswith(str(target)) and int(words) > 10_000


def test_ctrl_c_stops_a_job_that_has_not_reached_the_cluster_yet(flink, tmp_path, monkeypatch):
    flink["jobs"] = []
    runner, job, actions = checked(flink["flags"]), job_of(tmp_path), []
    job.folder.write_json(RUN, {"run": job.run, "slice_size": 1024})
    runner.defaults["job_endpoint"] = flink["address"]
    monkeypatch.setattr(runner, "submit", lambda *_: [action() for action in actions])
    runner.run(job, actions.append)
    with pytest.raises(RunFailed):
        job.orders()
    assert job.folder.read_json(RUN)["slice_size"] == 1024
