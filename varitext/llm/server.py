"""Keeps a server busy within its limits, and tries again for as long as there is hope."""

import asyncio
import itertools
import random
import threading
import time
from collections.abc import Coroutine, Sequence
from typing import Any

from varitext.config.settings import Settings
from varitext.errors import RunFailed
from varitext.llm.client import Client, Transient
from varitext.llm.messages import Answer, Meter, Request
from varitext.llm.pacing import Pace

_FEWEST_TRIES, _MOST_EMPTY = 3, 20
_GO_ON = "Nothing was committed. The answers so far are stored, so run the same command again when it works."
_FIRST_PAUSE, _LONGEST_PAUSE, _LONGEST_WAIT = 0.25, 8, 600


class Server:
    """All threads' requests go through one event loop."""

    def __init__(self, settings: Settings) -> None:
        self._client, self._timeout = Client(str(settings.llm_url), str(settings.llm)), settings.llm_timeout
        self._most, self._pace = settings.llm_concurrency, Pace(settings.llm_concurrency, settings.llm_rate)
        self._empty = 0  # Answers in a row.
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="varitext-llm", daemon=True).start()

    def check(self, has_worked: bool) -> bool:
        return self._wait(self._client.check(has_worked))

    def __call__(self, requests: Sequence[Request], meter: Meter) -> None:
        self._wait(self._ask_all(requests, meter))

    def _wait[T](self, work: Coroutine[Any, Any, T]) -> T:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()

    async def _ask_all(self, requests: Sequence[Request], meter: Meter) -> None:
        """After a failure nothing more is sent, but the answers that are under way are still stored."""
        waiting, failures = iter(requests), list[Exception]()

        async def work() -> None:
            try:
                while not failures and (request := next(waiting, None)) and meter.admit(request):
                    await self._ask(request, meter, failures)
            except Exception as error:
                failures.append(error)

        await asyncio.gather(*(work() for _ in range(min(self._most, len(requests)))))
        if failures:
            raise failures[0]

    async def _ask(self, request: Request, meter: Meter, failures: list[Exception]) -> None:
        failing_since = 0.0
        for tries in itertools.count(1):
            async with self._pace.slot():
                if failures:
                    return
                sent = time.monotonic()
                try:
                    answer = await self._unless_silent(request, sent)
                    self._pace.answered()
                    await asyncio.to_thread(meter.record, request, answer)
                    self._empty = self._empty + 1 if answer.is_empty else 0
                    if self._empty >= _MOST_EMPTY:
                        self._empty = 0
                        raise RunFailed(f"The server at {self._client.url} gives only empty answers. {_GO_ON}")
                    return
                except Transient as error:
                    # While a busy server answers others, this request's turn will come.
                    failing_since = max(failing_since or sent, self._pace.last_answer * error.busy)
                    is_hopeless = tries >= _FEWEST_TRIES and time.monotonic() - failing_since > self._timeout / 2
                    if is_hopeless or error.wait > _LONGEST_WAIT:
                        raise RunFailed(f"The server at {self._client.url} keeps failing: {error}. {_GO_ON}") from None
                    if error.busy or error.wait:
                        self._pace.busy(sent, error.wait or _FIRST_PAUSE)
            await asyncio.sleep(min(_FIRST_PAUSE * 2 ** min(tries, 10), _LONGEST_PAUSE) * random.uniform(0.5, 1))

    async def _unless_silent(self, request: Request, sent: float) -> Answer:
        """A request may wait in the server's queue for as long as others are answered."""
        sending = asyncio.create_task(self._client.send(request))
        try:
            while (left := max(sent, self._pace.last_answer) + self._timeout - time.monotonic()) > 0:
                if (await asyncio.wait([sending], timeout=left))[0]:
                    return sending.result()
        finally:
            sending.cancel()
        raise Transient(f"it answered nothing for {self._timeout:g} seconds (see --llm-timeout)", busy=True)
