"""Runs in processes of their own, which can be killed. They are forked from one that has imported Beam."""

import itertools
import multiprocessing
import os
import signal
import sys
import tempfile
import time
from unittest import mock

from pipelines import cli
from varitext import storage

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    ["pipelines.graph", "pipelines.launch", "apache_beam.runners.portability.fn_api_runner", "warm_kernel"]
)


def start(arguments, at_step=None, then="die", environment=None, scratch=None):
    """At the given step, counted in files moved or removed, it dies or hangs. `reached` is set just before."""
    reached, steps = _context.Event(), _context.Value("i", 0, lock=False)
    process = _context.Process(
        target=_main, args=(arguments, at_step, then, reached, steps, environment or {}, scratch)
    )
    process.daemon = True
    with mock.patch.dict(os.environ, PYTHONPATH=os.pathsep.join(sys.path)):  # The server ignores this process's path.
        process.start()
    process.reached, process.steps = reached, steps
    return process


def _main(arguments, at_step, then, reached, steps, environment, scratch):
    os.environ.update(environment)
    tempfile.tempdir = scratch
    counter = itertools.count()

    def counted(action):
        def step(*given):
            steps.value = number = next(counter)
            if at_step is not None and number >= at_step:
                if then == "die":
                    os.kill(os.getpid(), signal.SIGKILL)
                reached.set()
                while True:
                    time.sleep(0.05)
            return action(*given)

        return step

    storage.move, storage.remove = counted(storage.move), counted(storage.remove)
    raise SystemExit(cli.main(arguments))
