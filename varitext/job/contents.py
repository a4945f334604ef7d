"""The rows of an input, from the output's shards or from the slices that were just staged."""

import functools
import itertools
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from varitext.errors import UserError
from varitext.job import slicing
from varitext.job.description import Job
from varitext.job.tasks import Piece, reshaped, staged
from varitext.output.manifest import Shard, Slice, Source, decode_schema
from varitext.output.shards import read_shard
from varitext.tables.columns import find_column
from varitext.tables.folding import row_keys

_OPENING_ROWS = 8


class Contents:
    def __init__(self, job: Job, shards: dict[str, Shard]) -> None:
        self._job = job
        self._shard = functools.lru_cache(maxsize=2)(lambda path: read_shard(job.folder, shards[path]))  # For packs.

    def openings(self, source: Source) -> list[int]:
        """A key of its first text, of its first two, and so on."""
        parts = [part for part in source.slices if part.first_row < _OPENING_ROWS]
        keys = self.keys(source, parts)[:_OPENING_ROWS].tolist()
        return list(itertools.accumulate(keys, lambda key, more: (31 * key + more) % 2**53, initial=0))[1:]

    def begins_with(self, new: Source, old: Source) -> bool:
        """In all columns. Slices with the same key need no reading."""
        if new.rows < old.rows or not old.schema:
            return False
        schema, same = decode_schema(old.schema), 0
        for was, part in zip(old.slices, new.slices, strict=False):
            data = staged(self._job.folder, Piece(new.url, new.origin, part))
            if slicing.slice_key(old.origin, part.first_row, data) != was.key:
                break
            same += 1
        coming, ahead = self._tables(new, new.slices[same:], schema), schema.empty_table()
        try:
            for table in self._tables(old, old.slices[same:], schema):
                while len(ahead) < len(table):
                    ahead = pa.concat_tables([ahead, next(coming)])
                # A NaN equals nothing, but its text equals itself.
                if not table.equals(ahead[: len(table)]) and repr(table.to_pylist()) != repr(
                    ahead[: len(table)].to_pylist()
                ):
                    return False
                ahead = ahead[len(table) :]
        except (UserError, pa.ArrowException):  # Its values do not fit the earlier types.
            return False
        return True

    def keys(self, source: Source, parts: list[Slice]) -> np.ndarray:
        text, keys = self._job.text_columns, [np.zeros(0, np.uint64)]
        for table in self._tables(source, parts, None):
            names = [find_column(table.schema, name) for name in text]
            for name in (name for name, found in zip(text, names, strict=True) if not found):
                table = table.append_column(name, pa.nulls(len(table), pa.string()))
            keys.append(row_keys(table, [found or name for name, found in zip(text, names, strict=True)]))
        return np.concatenate(keys)

    def _tables(self, source: Source, parts: list[Slice], schema: pa.Schema | None) -> Iterator[pa.Table]:
        for part in parts:
            if part.receipt is None:
                table = slicing.decode(staged(self._job.folder, Piece(source.url, source.origin, part)))
            else:
                table = self._shard(part.shards[0].path)
                table = table.filter(pc.equal(table["aug_source"], source.name_of(part)))
            yield table if schema is None else reshaped(table, schema)
