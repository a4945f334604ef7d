"""`_manifest.json`: what one committed version was made from, and which files it consists of."""

import base64
import dataclasses
import functools
import hashlib
import json
from collections.abc import Iterator
from typing import Any, Self

import pyarrow as pa

from varitext.errors import UserError
from varitext.output.folder import MANIFEST, Folder

FORMAT_VERSION = 3  # Each version only adds keys, so one parser reads them all.


class DamagedManifest(UserError):
    pass


@dataclasses.dataclass
class Shard:
    path: str
    rows: int
    size: int
    sha256: str
    stamp: str = ""  # As the store gave it at the commit. While it holds, a rerun need not read the file.

    @property
    def kind(self) -> str:
        return self.path.partition("/")[0]


@dataclasses.dataclass
class Receipt:
    """Proof that a slice, or a pack of them, is done. `recipe` digests all that shaped the rows."""

    key: str
    recipe: str
    schema: str
    shards: list[Shard]  # The originals, then the copies if any survived.
    counts: dict[str, int]
    seconds: float

    @classmethod
    def parse(cls, values: dict[str, Any]) -> Self:
        return cls(**{**values, "shards": [Shard(**shard) for shard in values["shards"]]})


@dataclasses.dataclass
class Slice:
    """A run of rows of one input file. Its key digests the file's URL, the first row's number and the rows."""

    key: str
    first_row: int
    rows: int
    text_size: int
    receipt: Receipt | None = None

    @property
    def shards(self) -> list[Shard]:
        return self.receipt.shards if self.receipt else []

    @classmethod
    def parse(cls, values: dict[str, Any]) -> Self:
        return cls(**{**values, "receipt": values["receipt"] and Receipt.parse(values["receipt"])})


@dataclasses.dataclass
class Source:
    """An input file as it was read."""

    url: str
    size: int
    stamp: str
    partitions: list[list[str | None]]
    schema: str | None
    slices: list[Slice]
    bad_rows: list[Shard] = dataclasses.field(default_factory=list)

    @property
    def files(self) -> list[Shard]:
        return [shard for part in self.slices for shard in part.shards] + self.bad_rows

    @classmethod
    def parse(cls, values: dict[str, Any]) -> Self:
        slices = [Slice.parse(part) for part in values["slices"]]
        return cls(**{**values, "slices": slices, "bad_rows": [Shard(**file) for file in values["bad_rows"]]})


@dataclasses.dataclass(kw_only=True)
class Manifest:
    format_version: int = FORMAT_VERSION
    run: str
    committed: str = ""
    settings: dict[str, Any]
    read_options: dict[str, Any]
    given: list[str] | None = None  # The options that were not at their defaults.
    fingerprint: dict[str, Any]
    earlier: dict[str, dict[str, Any]] = dataclasses.field(default_factory=dict)  # Other fingerprints, by recipe.
    checks: dict[str, dict[str, Any]] = dataclasses.field(default_factory=dict)
    slice_size: int
    columns: dict[str, Any]
    schema: str
    class_counts: dict[str, int] | None = None
    counts: dict[str, int] = dataclasses.field(default_factory=dict)
    last_run: dict[str, int] = dataclasses.field(default_factory=dict)
    notes: list[str] = dataclasses.field(default_factory=list)
    inputs: list[Source]
    retired: dict[str, list[int]] = dataclasses.field(default_factory=dict)  # Path: size and time, newest first.

    @classmethod
    def parse(cls, values: dict[str, Any]) -> Self:
        manifest = cls(**{**values, "inputs": [Source.parse(source) for source in values["inputs"]]})
        first: dict[str, Receipt] = {}
        for part in manifest.slices():
            part.receipt = part.receipt and first.setdefault(part.receipt.key, part.receipt)
        return manifest

    def encode(self) -> bytes:
        """A pack's shards and counts stand only with its first slice, so that a plain sum over slices is right."""
        written: set[str] = set()

        def fields(item: Any) -> dict[str, Any]:
            if isinstance(item, Receipt):
                if item.key in written:
                    return vars(item) | {"shards": [], "counts": {}, "seconds": 0}
                written.add(item.key)
            return vars(item)

        # Indenting is much slower, and nobody reads a long one by eye.
        indent = 2 if sum(len(source.slices) for source in self.inputs) <= 200 else None
        return json.dumps(self, default=fields, indent=indent, check_circular=False).encode()

    def slices(self) -> Iterator[Slice]:
        return (part for source in self.inputs for part in source.slices)

    def receipts(self) -> list[Receipt]:
        """Each once, in the order of the input."""
        return list({part.receipt.key: part.receipt for part in self.slices() if part.receipt}.values())

    def fingerprint_of(self, receipt: Receipt) -> dict[str, Any]:
        """What shaped the receipt's rows. It is not today's where another version of varitext made them."""
        return self.earlier.get(receipt.recipe, self.fingerprint)

    def files(self) -> dict[str, Shard]:
        """The shards and the files of bad rows, by path."""
        return {shard.path: shard for source in self.inputs for shard in source.files}


def read_manifest(folder: Folder, path: str = MANIFEST) -> Manifest | None:
    try:
        data = folder.read(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    try:
        values = json.loads(data)
        version = int(values["format_version"])
        if version <= FORMAT_VERSION:
            return Manifest.parse(values)
    except (ValueError, KeyError, TypeError):
        raise DamagedManifest(
            f"{folder.url_of(path)} is damaged, or varitext did not write it. "
            "If this folder is varitext's output, rebuild it with `varitext run --overwrite`."
        ) from None
    raise UserError(
        f"{folder.url} has output format version {version}, which is newer than the version {FORMAT_VERSION} "
        "that this varitext reads. Upgrade varitext."
    )


def sound_manifest(folder: Folder) -> Manifest | None:
    """For a run under way, which has passed over a damaged one by --overwrite."""
    try:
        return read_manifest(folder)
    except DamagedManifest:
        return None


def digest(*values: Any) -> str:
    """128 bits that stand for some JSON values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:32]


def encode_schema(schema: pa.Schema) -> str:
    return base64.b64encode(schema.serialize()).decode()


@functools.lru_cache(maxsize=256)
def decode_schema(text: str) -> pa.Schema:
    return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(text)))
