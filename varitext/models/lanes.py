"""The threads that run batches: one for each core, or for each GPU.

Cores that each take a batch of their own are faster than cores that share every matrix product. And since all callers
queue for the same lanes, no number of them can crowd the machine.
"""

import functools
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import torch

from varitext.models.batches import Batch
from varitext.models.devices import CPU, running_on

Network = Callable[[Batch], torch.Tensor]


class Lanes:
    """Results come back on the CPU. Where the networks pad, their padding counts towards `batch_tokens`."""

    def __init__(
        self, networks: Sequence[Network], batch_tokens: int, device: torch.device = CPU, padded: bool = False
    ) -> None:
        self._device, self._padded = device, padded
        self.count, self.batch_tokens = len(networks), batch_tokens
        self._networks, self._lane = networks, threading.local()
        self._start()

    def submit(self, batch: Batch) -> Future[torch.Tensor]:
        return self._living_pool().submit(self._run, batch)

    def map(self, work: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        """Other work for torch, which in the caller's thread would take every core."""
        return self._living_pool().map(work, items)

    def _living_pool(self) -> ThreadPoolExecutor:
        if self._process != os.getpid():  # Threads do not survive a fork, as of a data loader's workers.
            self._start()
        return self._pool

    def _start(self) -> None:
        self._pool = ThreadPoolExecutor(self.count, "varitext-encoder")
        everyone = threading.Barrier(self.count)

        def settle(network: Network) -> None:
            torch.get_num_threads()  # A thread's first call to torch would otherwise undo the next line.
            torch.set_num_threads(1)
            self._lane.network = network
            everyone.wait()

        threads = torch.get_num_threads()
        list(self._pool.map(settle, self._networks))
        torch.set_num_threads(threads)  # The lanes keep their 1, but it had also become the default for new threads.
        self._process = os.getpid()

    def _run(self, batch: Batch) -> torch.Tensor:
        size = len(batch.lengths) * int(batch.lengths.max()) if self._padded else len(batch.ids)
        if len(batch.lengths) == 1 or size <= 2 * self.batch_tokens:
            try:
                with torch.no_grad(), running_on(self._device):
                    return self._lane.network(batch).cpu()
            except RuntimeError as error:  # MPS has no error class of its own for this.
                if "out of memory" not in str(error) or len(batch.lengths) == 1:
                    raise
                self.batch_tokens = min(self.batch_tokens, size // 2)
        # Outside the handler, whose traceback holds the failed attempt's tensors.
        return torch.cat([self._run(half) for half in batch.halves()])


def on_one_core[T](work: Callable[[], T]) -> T:
    """Small tensors are faster on a thread to themselves, and their sums then depend on no count of cores."""
    return next(_spare_lane().map(lambda _: work(), [None]))


@functools.cache
def _spare_lane() -> Lanes:
    return single_threads(1)


def single_threads(count: int) -> Lanes:
    """For `map` alone."""
    return Lanes([lambda batch: torch.empty(0)] * count, 0)
