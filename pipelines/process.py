"""How the process behaves while it runs a job: quiet, frugal, quick to stop, and leaving nothing behind."""

import contextlib
import gc
import logging
import os
import shutil
import signal
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Any

OnInterrupt = Callable[[Callable[[], Any]], Any]

_CANCEL_SECONDS = 4


@contextlib.contextmanager
def stoppable() -> Iterator[OnInterrupt]:
    """Ctrl-C and SIGTERM end the process at once, which is safe because a run survives being killed at any moment.

    It gives a function with which to register something to do first, such as cancelling a job on a cluster.
    """
    actions: list[Callable[[], Any]] = []

    def stop(number: int, _: Any) -> None:
        with contextlib.suppress(OSError):
            os.write(2, b"\nStopped. Run the same command again to go on from here.\n")
        for action in reversed(actions):
            thread = threading.Thread(target=action, daemon=True)
            thread.start()
            thread.join(_CANCEL_SECONDS)
        os._exit(128 + number)

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, stop) for number in numbers}
    try:
        yield actions.append
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextlib.contextmanager
def own_temporary_folder(on_interrupt: OnInterrupt) -> Iterator[None]:
    """Beam leaves a folder behind for each job that it submits, and a run that is stopped unwinds nothing."""
    with tempfile.TemporaryDirectory(prefix="varitext-", ignore_cleanup_errors=True) as folder:
        on_interrupt(lambda: shutil.rmtree(folder, ignore_errors=True))
        before, tempfile.tempdir = tempfile.tempdir, folder
        try:
            yield
        finally:
            tempfile.tempdir = before


@contextlib.contextmanager
def quiet() -> Iterator[None]:
    """Beam also logs to the root logger. VARITEXT_DEBUG=1 lets everything through."""
    if os.environ.get("VARITEXT_DEBUG"):
        logging.basicConfig(level=logging.INFO)
        yield
        return
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)


@contextlib.contextmanager
def rare_collections() -> Iterator[None]:
    """Importing Beam and torch makes millions of objects that never die, and each collection would walk them all."""
    before = gc.get_threshold()
    gc.set_threshold(200_000, 20, 100)
    try:
        yield
    finally:
        if "triton" in sys.modules:  # At exit it lists each of its objects that was not collected, as a leak.
            gc.unfreeze()
        else:
            gc.freeze()
        gc.set_threshold(*before)
