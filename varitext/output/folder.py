"""An output folder, local or on an object store, in which every file appears whole or not at all."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import msgspec
import pyarrow as pa

from varitext import storage

ORIGINAL, AUGMENTED, BAD_ROWS, STRAYS = "original", "augmented", "_bad_rows", "_strays"
MANIFEST = "_manifest.json"
WORK = "_work"
LOCK, LEASES = "_work/varitext.lock", "_work/leases"
RUN, PLAN, DRAFT, COMMIT, DAMAGE = (f"_work/{name}.json" for name in ("run", "plan", "draft", "commit", "damage"))
SOURCES, SLICES, SHAPES, RECEIPTS = (f"_work/{name}" for name in ("sources", "slices", "shapes", "receipts"))
# These outlast a run: the keys of held-out texts and the heads, each under its digest; and the cache of vectors.
BLOBS, VECTORS = "_work/blobs", "_work/vectors"
ANSWERS, SPENT = "_work/answers", "_work/spent"  # A cluster's store of answers, and what this run has paid.
STAGED, RETIRED, PARTIAL = "_work/staged", "_work/retired", "_work/partial"


class Entry(msgspec.Struct, gc=False):
    size: int
    stamp: str


class Folder:
    """Paths are relative to the folder, with forward slashes. It pickles as its URL."""

    def __init__(self, url: str | os.PathLike[str]) -> None:
        self.url = storage.full_url(os.fspath(url))
        self.local = storage.is_local(self.url)

    def url_of(self, path: str) -> str:
        return f"{self.url}/{path}"

    def open(self, path: str) -> pa.NativeFile:
        return storage.open_input(self.url_of(path))

    def read(self, path: str) -> bytes:
        return storage.read(self.url_of(path))

    def read_json(self, path: str) -> Any:
        """A work file's content. One that is absent, or that a power cut left unreadable, gives None."""
        try:
            return json.loads(self.read(path))
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return None

    def write(self, path: str, data: bytes | pa.Buffer, durable: bool = False) -> None:
        storage.write(self.url_of(path), data, self.url_of(PARTIAL), durable)

    def write_json(self, path: str, value: Any) -> None:
        self.write(path, json.dumps(value, default=fields_of).encode())

    def move(self, path: str, to: str) -> None:
        storage.move(self.url_of(path), self.url_of(to))

    def remove(self, paths: Iterable[str]) -> None:
        self.each(storage.remove, map(self.url_of, paths))

    def exists(self, path: str) -> bool:
        return storage.stat(self.url_of(path)) is not None

    def entries(self, folder: str = "") -> dict[str, Entry]:
        """The files and folders directly in a folder, by path; nothing where it does not exist."""
        try:
            return dict((_on_disk if self.local else _in_store)(self.url_of(folder), f"{folder}/" if folder else ""))
        except FileNotFoundError:
            return {}

    def paths(self, folder: str) -> set[str]:
        """Those of `entries`, which on a disk come several times as fast without their sizes."""
        if not self.local:
            return set(self.entries(folder))
        try:
            return {f"{folder}/{name}" for name in os.listdir(self.url_of(folder))}
        except FileNotFoundError:
            return set()

    def each[T, R](self, action: Callable[[T], R], items: Iterable[T]) -> list[R]:
        return storage.each(action, items, self.local)


def fields_of(item: Any) -> dict[str, Any]:
    return msgspec.structs.asdict(item) if isinstance(item, msgspec.Struct) else vars(item)


def _on_disk(folder: str, prefix: str) -> Iterator[tuple[str, Entry]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            try:
                status = entry.stat()
            except FileNotFoundError:
                continue
            # Unlike st_mtime, st_ctime cannot be set back.
            yield prefix + entry.name, Entry(status.st_size, str(status.st_ctime_ns))


def _in_store(url: str, prefix: str) -> Iterator[tuple[str, Entry]]:
    filesystem, folder = storage.locate(url)
    filesystem.info(folder)  # Where there is nothing, `ls` would go on to list the whole parent.
    for info in filesystem.ls(folder, detail=True):
        if name := info["name"].removeprefix(folder.rstrip("/")).strip("/"):
            yield prefix + name, Entry(info["size"], storage.stamp(info))
