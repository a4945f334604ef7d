"""Beam's job server for Flink, for the length of one run. Beam's own way to start it listens on every interface."""

import argparse
import contextlib
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from varitext.errors import RunFailed, UserError

_HERE = Path(__file__).parent
_MAIN = "org.apache.beam.runners.flink.FlinkJobServerDriver"
_STARTED = re.compile(r"JobService started on \S+:(\d+)")


def check(given: argparse.Namespace, flink: str | None) -> None:
    from apache_beam import __version__ as beam
    from apache_beam.options.pipeline_options import FlinkRunnerOptions

    java, jar = getattr(given, "job_server_java_launcher", "java"), getattr(given, "flink_job_server_jar", None)
    if jar is None:
        if flink and flink not in (known := FlinkRunnerOptions.PUBLISHED_FLINK_VERSIONS):
            raise UserError(f"Beam {beam} has no job server for Flink {flink}. It has one for {', '.join(known)}.")
    elif "://" not in jar and not os.path.isfile(jar):
        raise UserError(f"There is no file {jar}. Give --flink_job_server_jar the path or URL of Beam's job server.")
    elif flink and (named := re.search(r"flink-(\d+\.\d+)-job-server", os.path.basename(jar))) and named[1] != flink:
        raise UserError(f"{jar} is for Flink {named[1]}, and the cluster runs {flink}. Give the jar of that version.")
    if not shutil.which(java):
        raise UserError(f"Flink's job server needs Java, and there is no `{java}`. Install a JDK, such as version 25.")


@contextlib.contextmanager
def running(options: Any, master: str, flink: str | None) -> Iterator[str]:
    """Gives its address."""
    from apache_beam.options.pipeline_options import JobServerOptions, PortableOptions

    jar, settings = _jar(options, flink), options.view_as(JobServerOptions)
    with tempfile.TemporaryDirectory(prefix="varitext-") as folder, open(Path(folder, "log"), "wb") as log:
        command = [
            *(settings.job_server_java_launcher, *settings.job_server_jvm_properties, f"@{_HERE / 'loopback.options'}"),
            *(f"-Dvaritext.parent={os.getpid()}", f"-Djava.io.tmpdir={folder}", "-cp", jar, _HERE / "Loopback.java"),
            *(_MAIN, "--flink-master", master, "--artifacts-dir", settings.artifacts_dir or folder),
            *("--job-port", settings.job_port, "--artifact-port", settings.artifact_port, "--expansion-port", 0),
        ]
        # The jar holds Google's client library, which must not look for a metadata server.
        environment = {"NO_GCE_CHECK": "true"} | os.environ
        server = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, env=environment)
        try:
            deadline = time.monotonic() + options.view_as(PortableOptions).job_server_timeout
            while not (started := _STARTED.search(said := Path(log.name).read_text(errors="replace"))):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RunFailed(f"Beam's job server {jar} did not start: {said.strip()[:600]}")
                time.sleep(0.2)
            yield f"127.0.0.1:{started[1]}"
        finally:
            server.kill()
            server.wait()


def _jar(options: Any, flink: str | None) -> str:
    from apache_beam.options.pipeline_options import FlinkRunnerOptions, JobServerOptions
    from apache_beam.utils.subprocess_server import JavaJarServer

    settings = options.view_as(FlinkRunnerOptions)
    target = f":runners:flink:{flink or settings.flink_version}:job-server:shadowJar"
    url = settings.flink_job_server_jar or JavaJarServer.path_to_beam_jar(target)
    try:
        return JavaJarServer.local_jar(url, options.view_as(JobServerOptions).jar_cache_dir)
    except (RuntimeError, OSError) as error:
        raise UserError(
            f"Beam's job server cannot be fetched from {url}: {error.__cause__ or error.__context__ or error}. "
            "Give --flink_job_server_jar, such as the one that `deploy/flink-cluster fetch` prints."
        ) from None
