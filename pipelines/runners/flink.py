"""Flink: a cluster named by --flink_master or, without one, a small cluster inside the job server."""

import contextlib
import re
from collections.abc import Sequence
from typing import Any

from pipelines.process import OnInterrupt
from pipelines.runners import job_server
from pipelines.runners.base import explained, tell
from pipelines.runners.flink_rest import Cluster
from pipelines.runners.local import cores
from pipelines.runners.portable import Portable, is_here
from varitext.errors import UserError
from varitext.job.description import Job
from varitext.output.folder import RUN


class Flink(Portable):
    service = "Flink"
    cluster: Cluster | None = None

    def check(self, job: Job, inputs: Sequence[str]) -> None:
        if "flink_submit_uber_jar" in self.given:
            raise UserError("varitext submits through a job server. Leave out --flink_submit_uber_jar.")
        master = self.option("flink_master", "[auto]")
        if master not in ("[auto]", "[local]"):
            self.cluster = Cluster(master)
            self.service = f"the Flink cluster at {self.cluster.url}"
            self._adopt(self.cluster)
        elif "job_endpoint" not in self.given:
            self.defaults["parallelism"] = cores()
        self.workers = max(1, self.setting("parallelism") or 1)
        if self.setting("job_endpoint"):
            self.check_endpoint()
        else:
            job_server.check(self.given, self._flink_version())
        address = self.cluster.url if self.cluster else self.setting("job_endpoint")
        self.check_workers(job, inputs, here=address is None or is_here(address))

    def _adopt(self, cluster: Cluster) -> None:
        """A cluster's own configuration may say how to reach its job server and how to start its workers."""
        config = cluster.config
        if "beam.job_endpoint" in config and "flink_job_server_jar" not in self.given:
            self.defaults["job_endpoint"] = config["beam.job_endpoint"]
        if "environment_type" not in self.given:
            names = ("environment_type", "environment_config")
            self.defaults |= {name: config[f"beam.{name}"] for name in names if f"beam.{name}" in config}
        preferred = int(config.get("parallelism.default", 1))
        self.defaults["parallelism"] = min(preferred, cluster.slots) if preferred > 1 else cluster.slots
        if "kubernetes.cluster-id" in config or "yarn.application.id" in config:  # They add task managers on demand.
            self.defaults["parallelism"] = max(preferred, cluster.slots)
        elif not cluster.slots:
            raise UserError(f"The Flink cluster at {cluster.url} has no task manager. Start at least one.")
        elif self.setting("parallelism") > cluster.slots:
            raise UserError(
                f"--parallelism is {self.setting('parallelism')}, and {self.service} has {cluster.slots} slots. "
                "Lower it, or add task managers."
            )

    def _flink_version(self) -> str | None:
        """Such as 1.20, where it is known."""
        asked = self.option("flink_version")
        if not self.cluster:
            return asked
        running = re.sub(r"(\d+\.\d+).*", r"\1", self.cluster.version)
        if asked not in (None, running):
            raise UserError(f"--flink_version is {asked}, and {self.service} runs {running}. Leave the option out.")
        return running

    def run(self, job: Job, on_interrupt: OnInterrupt) -> Any:
        # With the run's id in it, a name picks out the one job to cancel.
        name, cluster = f"{self.option('job_name', 'varitext')}-{job.run[:8]}", self.cluster
        more = [f"--job_name={name}"]
        with explained(job, self.service), contextlib.ExitStack() as stack:
            if cluster:
                on_interrupt(lambda: _stop(cluster, name, job))
                stack.enter_context(cluster.stopping_at_a_mistake(name))
                tell(f"Flink job {name}: {cluster.url}")
            if not self.setting("job_endpoint"):
                master = cluster.url if cluster else self.option("flink_master", "[auto]")
                server = job_server.running(self.options_with({}), master, self._flink_version())
                more.append(f"--job_endpoint={stack.enter_context(server)}")
            return self.submit(job, lambda result: cluster or on_interrupt(result.cancel), *more)


def _stop(cluster: Cluster, name: str, job: Job) -> None:
    """A job that is still on its way to the cluster cannot be cancelled, but finds its orders withdrawn."""
    if not cluster.cancel(name) and (orders := job.folder.read_json(RUN)):
        job.folder.write_json(RUN, orders | {"run": "withdrawn"})
