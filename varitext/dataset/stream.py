"""A torch dataset that streams an output, divided among ranks and loader workers."""

import copy
import itertools
import math
import multiprocessing
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pyarrow as pa
import torch
from joblib import wrap_non_picklable_objects
from torch import distributed
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from varitext.dataset.batches import collate
from varitext.dataset.parts import WEIGHT
from varitext.dataset.shuffling import Order
from varitext.dataset.view import Dataset, Names
from varitext.errors import UserError

Row = dict[str, Any]


class Stream(IterableDataset):
    """Yields each row once an epoch as a dict or, with `families`, each family as a list with its original first.

    `rank` and `world_size` default to those of `torch.distributed`. Ranks that take unequal numbers of steps hang, so
    with `pad` a rank that is one item short repeats one, with the weight 0 and the `aug_kind` "padding".
    Each worker holds about `buffer_size` bytes of rows, twice that while it refills, and one slice.
    """

    def __init__(
        self,
        dataset: Dataset,
        columns: Names = None,
        *,
        families: bool = False,
        shuffle: bool = True,
        seed: int = 0,
        buffer_size: int = 128 << 20,
        rank: int | None = None,
        world_size: int | None = None,
        pad: bool = True,
    ) -> None:
        if (rank, world_size) != (None, None) and (rank is None or world_size is None or not 0 <= rank < world_size):
            raise UserError(f"rank is {rank} and world_size {world_size}. Give both, with 0 <= rank < world_size.")
        if seed < 0 or buffer_size < 1:
            raise UserError(f"seed is {seed} and buffer_size {buffer_size}. Give 0 or more, and 1 or more.")
        # Torch's own collation takes neither lists of unequal length, as in aug_edits, nor None.
        names = dataset.find_columns(columns or [name for name in dataset.column_names if name != "aug_edits"])
        self.order = Order(dataset, list(dict.fromkeys([*names, WEIGHT])), families, shuffle, buffer_size)
        self.families, self.seed, self.pad = families, seed, pad
        self.loss_scale = self.order.items / (dataset.total_weight or 1)
        self._place = None if rank is None or world_size is None else (rank, world_size)
        self._epoch = torch.zeros((), dtype=torch.int64).share_memory_()  # Persistent workers must see it change.
        self._functions: tuple[Callable[[Row], Mapping[str, Any]], ...] = ()
        self._batch_size = 1

    def set_epoch(self, epoch: int) -> None:
        """Call it before each epoch, on every rank, for a new order."""
        if epoch < 0:
            raise UserError(f"The epoch is {epoch}. Count them from 0.")
        self._epoch.fill_(epoch)

    def map(self, function: Callable[[Row], Mapping[str, Any]]) -> "Stream":
        """A stream whose rows are updated with what `function` returns for them, as a tokenizer's output."""
        portable = wrap_non_picklable_objects(function, keep_wrapper=False)  # So a lambda reaches a spawned worker.
        return self._changed(_functions=(*self._functions, portable))

    def undivided(self) -> "Stream":
        """All items on every rank, for a loader that divides them itself, as `accelerate`'s does."""
        return self._changed(_place=(0, 1))

    def loader(self, batch_size: int, **options: Any) -> DataLoader:
        """A `DataLoader` that collates any column and families. Only one batch is short, so its `len` is exact."""
        if options.get("num_workers") and sys.platform == "linux" and multiprocessing.get_start_method(True) != "spawn":
            # Python's fork server would run the user's script, and import torch, in each worker and each epoch.
            options.setdefault("multiprocessing_context", "fork")
        return DataLoader(self._changed(_batch_size=batch_size), batch_size, **{"collate_fn": collate} | options)

    def __len__(self) -> int:
        """The items of this rank."""
        share = self._share()
        return math.ceil(self.order.items / self._rank_and_size()[1]) if self.pad else len(share)

    def __iter__(self) -> Iterator[Any]:
        info, share, epoch = get_worker_info(), self._share(), int(self._epoch)
        worker, workers = (info.id, info.num_workers) if info else (0, 1)
        # Workers are cut alike on all ranks, padding included, so all ranks also get as many batches.
        batches = math.ceil(len(self) / self._batch_size)
        start, stop = (
            min(math.ceil(batches * place / workers) * self._batch_size, len(self)) for place in (worker, worker + 1)
        )
        places, item = share[start:stop], None
        for item in self._read(places.start, places.stop, epoch):
            yield self._finished(item)
        if len(places) < stop - start:
            item = item or next(self._read(0, 1, epoch))
            yield self._finished(item, padding=True)

    def __getstate__(self) -> dict[str, Any]:
        # A spawned worker is in no process group, so it must be told its rank.
        return vars(self) | {"_place": self._place or _group_place()}

    def _changed(self, **values: Any) -> "Stream":
        changed = copy.copy(self)
        changed.__dict__.update(values)
        return changed

    def _rank_and_size(self) -> tuple[int, int]:
        return self._place or _group_place() or (0, 1)

    def _share(self) -> range:
        rank, ranks = self._rank_and_size()
        return range(self.order.items * rank // ranks, self.order.items * (rank + 1) // ranks)

    def _read(self, start: int, stop: int, epoch: int) -> Iterator[list[Row]]:
        for table, sizes in self.order.read(start, stop, self.seed, epoch):
            rows = iter(pa.table([_filled(column) for column in table.columns], table.column_names).to_pylist())
            for size in sizes.tolist():
                yield list(itertools.islice(rows, size))

    def _finished(self, item: list[Row], padding: bool = False) -> Row | list[Row]:
        rows = [dict(row) for row in item]
        for row in rows:
            for function in self._functions:
                row.update(function(row))
            if padding:
                row.update({WEIGHT: 0.0} | ({"aug_kind": "padding"} if "aug_kind" in row else {}))
        return rows if self.families else rows[0]


def _group_place() -> tuple[int, int] | None:
    joined = distributed.is_available() and distributed.is_initialized()
    return (distributed.get_rank(), distributed.get_world_size()) if joined else None


def _filled(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if column.null_count and column.type in (pa.string(), pa.large_string()):
        return column.fill_null("")
    return column.fill_null(math.nan) if column.null_count and column.type in (pa.float32(), pa.float64()) else column
