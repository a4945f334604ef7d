"""One committed version of an output, which stays readable while later commits replace it."""

import functools
import os
from collections.abc import Callable

import pyarrow as pa
import pyarrow.parquet as pq

from varitext.errors import UserError
from varitext.output.folder import MANIFEST, WORK, Folder
from varitext.output.manifest import Shard, decode_schema, read_manifest
from varitext.output.shards import retired_path


class VersionGone(UserError):
    """Later commits have replaced this version, and its shards are no longer kept."""


class Snapshot:
    """The version that was committed when this was made. It can be pickled."""

    def __init__(self, url: str | os.PathLike[str]) -> None:
        self.folder = Folder(url)
        manifest = read_manifest(self.folder)
        if manifest is None and self.folder.exists(WORK):
            raise UserError(f"{self.folder.url} holds a run that has not committed. Let it finish, or run it again.")
        if manifest is None:
            raise UserError(f"{self.folder.url} has no {MANIFEST}. Give the --output folder of a `varitext run`.")
        self.manifest = manifest

    @functools.cached_property
    def schema(self) -> pa.Schema:
        return decode_schema(self.manifest.schema)

    def shards(self, kind: str | None = None) -> list[Shard]:
        """All shards, or those of one kind, "original" or "augmented", in the order of the input."""
        shards = [*(shard for done in self.manifest.receipts() for shard in done.shards), self.manifest.class_rows]
        return [shard for shard in shards if shard and kind in (None, shard.kind)]

    def slices(self) -> list[tuple[Shard, Shard | None]]:
        """Each shard of originals, with the shard that holds all of their copies."""
        return [(done.shards[0], done.shards[1] if done.shards[1:] else None) for done in self.manifest.receipts()]

    def open(self, shard: Shard) -> pq.ParquetFile:
        """A name stands for one content, so the shard is the same wherever it is found."""
        for path in (shard.path, retired_path(shard.path), shard.path):  # A commit may also bring a shard back.
            try:
                # An open local file outlives its name. An object does not, so it is fetched whole.
                file = self.folder.open(path) if self.folder.local else pa.BufferReader(self.folder.read(path))
            except FileNotFoundError:
                continue
            if file.size() != shard.size:
                raise self._broken(shard, "damaged")
            return pq.ParquetFile(file)
        if self.is_replaced():
            raise VersionGone(f"The version of {self.folder.url} that was being read has been replaced. Load it again.")
        raise self._broken(shard, "missing")

    def read(self, shard: Shard, columns: list[str] | None = None) -> pa.Table:
        """The rows, in the types of `schema`, some of which Parquet would give back in another form."""
        table = self.open(shard).read(columns, use_threads=shard.size > 1 << 20)
        schema = pa.schema(map(self.schema.field, table.column_names), self.schema.metadata)
        return table if table.schema.equals(schema, check_metadata=True) else table.cast(schema)

    def is_replaced(self) -> bool:
        latest = read_manifest(self.folder)
        return latest is not None and latest.run != self.manifest.run

    def _broken(self, shard: Shard, how: str) -> UserError:
        return UserError(f"{self.folder.url_of(shard.path)} is {how}. Repeat the `varitext run` to repair it.")


def read_latest[T](url: str | os.PathLike[str], read: Callable[[Snapshot], T]) -> T:
    """`read` on the committed version, begun anew if that version disappears under it."""
    while True:
        try:
            return read(Snapshot(url))
        except VersionGone:
            continue
