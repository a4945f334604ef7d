"""What the launcher tells the workers. They share nothing else with it but the output's file system."""

import dataclasses
import functools
import heapq
from collections.abc import Sequence
from typing import Any

from varitext.config.reading import ReadOptions
from varitext.config.settings import Settings
from varitext.errors import RunFailed
from varitext.output.folder import RUN, Folder


@dataclasses.dataclass(frozen=True)
class Job:
    """Small and picklable whatever the corpus: the lists of files and slices lie in the output's `_work`."""

    run: str
    output: str
    settings: Settings
    read_options: ReadOptions
    fingerprint: dict[str, Any]
    slice_size: int
    text_columns: tuple[str, ...]
    threads: int | None = None  # The local runner's threads. A cluster shares out the work by itself.
    vector_bytes: int = 0
    models: dict[str, tuple[str, str | None]] = dataclasses.field(default_factory=dict)  # As in the manifest.

    @functools.cached_property
    def folder(self) -> Folder:
        return Folder(self.output)

    def orders(self) -> dict[str, Any]:
        """What the launcher found to do. A job that outlived its launcher stops here once a later run has begun."""
        orders = self.folder.read_json(RUN)
        if not orders:
            raise self.out_of_sight()
        if orders["run"] != self.run:
            raise RunFailed(f"A later run has taken over {self.output}, so this one stops.")
        return orders

    def out_of_sight(self) -> RunFailed:
        return RunFailed(
            f"This worker cannot see the run's files in {self.output}. Use a path or store that all machines share, "
            "unless they were deleted or a later run has finished the job."
        )

    def deal[T](self, items: Sequence[T], sizes: Sequence[int]) -> list[tuple[int, T]]:
        """Give each item a worker. The local runner never moves work between its threads, so shares must be even."""
        if self.threads is None:
            return list(enumerate(items))
        loads = [(0, thread) for thread in range(self.threads)]
        dealt = []
        for index in sorted(range(len(items)), key=lambda index: -sizes[index]):
            load, thread = loads[0]
            heapq.heapreplace(loads, (load + sizes[index], thread))
            dealt.append((index, thread))
        return [(thread, items[index]) for index, thread in sorted(dealt)]
