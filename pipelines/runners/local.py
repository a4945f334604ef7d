"""The default runner: threads of this process, and no socket."""

from collections.abc import Sequence
from typing import Any

from pipelines.process import OnInterrupt
from pipelines.runners.base import Runner, pipeline_of
from varitext.errors import UserError
from varitext.job.description import Job


class Local(Runner):
    def __init__(self, arguments: list[str], workers: int | None) -> None:
        super().__init__(arguments)
        if self.option("direct_running_mode", "in_memory") != "in_memory":
            raise UserError(
                "--direct_running_mode would open ports to other machines. Leave it out, and use --workers."
            )
        self.threads = self.workers = workers or self.option("direct_num_workers") or cores()

    def check(self, job: Job, inputs: Sequence[str]) -> None:
        """The workers see whatever the launcher does."""

    def run(self, job: Job, on_interrupt: OnInterrupt) -> Any:
        # DirectRunner would first download Prism.
        from apache_beam.runners.portability.fn_api_runner import FnApiRunner

        options = self.options_with({}, "--direct_running_mode=in_memory", f"--direct_num_workers={self.workers}")
        return pipeline_of(job, FnApiRunner(), options).run()


def cores() -> int:
    from joblib import cpu_count  # Unlike os.cpu_count, it heeds affinity and a container's quota.

    return cpu_count()
