"""Works on a few batches at once, while each waits for a server."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from varitext.config.settings import Settings

REQUESTS = 128  # In a batch, whatever the texts' length.


def overlapped[T](work: Callable[..., T], batches: Iterable[tuple], settings: Settings) -> Iterator[T]:
    """In order. While one batch is checked, or waits for its last answers, the next ones keep the server busy."""
    at_once, running = 3 + 2 * settings.llm_concurrency // REQUESTS, deque[Future[T]]()
    with ThreadPoolExecutor(at_once) as pool:
        try:
            for batch in batches:
                running.append(pool.submit(work, *batch))
                if len(running) == at_once:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        except KeyboardInterrupt:
            from varitext.llm.asking import language_model  # Other edits need none of its packages.

            with language_model(settings).halted():
                pool.shutdown()
            raise
