"""`_manifest.json`: what one committed version was made from, and which files it consists of."""

import base64
import dataclasses
import functools
import hashlib
import itertools
import json
import re
from collections.abc import Iterator
from typing import Any, Literal, NotRequired, TypedDict

import msgspec
import pyarrow as pa

from varitext.errors import UserError
from varitext.output.folder import AUGMENTED, BAD_ROWS, DRAFT, MANIFEST, ORIGINAL, Folder, fields_of

FORMAT_VERSION = 3  # Each version only adds keys, so one parser reads them all.
_PATHS = re.compile(
    rf"(?:(?:{ORIGINAL}|{AUGMENTED}|{BAD_ROWS})/[\w-]++\.\w++\n)*+", re.ASCII
)  # So that none leads out of the folder.


class DamagedManifest(UserError):
    pass


class _Settings(TypedDict):
    split: str
    language: str
    edits: list[str] | None
    lexicon: str | None
    balance: bool
    min_similarity: float | None
    original_weight: float


class CheckRecord(TypedDict):
    reasons: dict[str, str]
    columns: list[str]
    edits: list[str]  # Those that it suits.


class _Fingerprint(TypedDict):
    original_weight: float
    min_similarity: NotRequired[float]
    edits: NotRequired[list[str]]


# There may be a million of these three, and a struct is decoded three times as fast as a dataclass.
class Shard(msgspec.Struct):
    path: str
    rows: int
    size: int
    sha256: str
    stamp: str = ""  # As the store gave it at the commit. While it holds, a rerun need not read the file.

    @property
    def kind(self) -> str:
        return self.path.partition("/")[0]


class Receipt(msgspec.Struct):
    """Proof that a slice, or a pack of them, is done. `recipe` digests all that shaped the rows."""

    key: str
    recipe: str
    schema: str
    shards: list[Shard]  # The originals, then the copies if any survived.
    counts: dict[str, int]
    seconds: float
    audit: str = ""  # Digests the held-out texts and the checks that the rows are known to pass.
    run: str = ""  # That augmented the rows. A later one may carry them over.


class Slice(msgspec.Struct):
    """A run of rows of one input file. Its key digests the file's origin, the first row's number and the rows."""

    key: str
    first_row: int
    rows: int
    text_size: int
    receipt: Receipt | None = None
    read_from: str | None = None  # Its rows' `aug_source`, if the file has moved since.

    @property
    def shards(self) -> list[Shard]:
        return self.receipt.shards if self.receipt else []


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
    origin: str = ""  # What its ids derive from: its first URL, numbered if an earlier file had that one too.
    state: Literal["read", "emptied", "displaced"] = "read"  # The URL may since hold no rows, or another file.
    opening: int | None = None  # A key of its first texts, to know it by in another place.
    lines: dict[str, int] = dataclasses.field(default_factory=dict)  # Those that are no rows, by reason.
    notes: list[str] = dataclasses.field(default_factory=list)
    evidence: dict[str, int] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        self.origin = self.origin or self.url

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.slices)

    @property
    def files(self) -> list[Shard]:
        return [shard for part in self.slices if part.receipt for shard in part.receipt.shards] + self.bad_rows

    def name_of(self, part: Slice) -> str:
        return part.read_from or self.url


@dataclasses.dataclass
class HeldOut:
    texts: int = 0
    digest: str = ""


@dataclasses.dataclass
class Checker:
    """The head of the label check. It has no digest where the first run found too few labelled rows for one."""

    digest: str
    classes: int
    run: str


@dataclasses.dataclass(kw_only=True)
class Manifest:
    format_version: int = FORMAT_VERSION
    run: str
    committed: str = ""
    settings: dict[str, Any]
    read_options: dict[str, Any]
    given: list[str] | None = None  # The options that were not at their defaults.
    fingerprint: dict[str, Any]
    models: dict[str, tuple[str, str | None]] = dataclasses.field(default_factory=dict)  # Name and commit, by entry.
    earlier: dict[str, dict[str, Any]] = dataclasses.field(default_factory=dict)  # Other fingerprints, by recipe.
    checks: dict[str, CheckRecord] = dataclasses.field(default_factory=dict)
    reasons: dict[str, str] = dataclasses.field(default_factory=dict)  # For which the edits themselves drop rows.
    slice_size: int
    columns: dict[str, Any]
    schema: str
    class_counts: dict[str, int] | None = None
    class_weights: dict[str, float] | None = None
    held_out: HeldOut = dataclasses.field(default_factory=HeldOut)
    other_inputs: list[tuple[str, str, int, str]] = dataclasses.field(default_factory=list)  # Role, URL, size, stamp.
    checker: Checker | None = None
    classes: list[str] | None = None  # In the order of `aug_probabilities`.
    shares: dict[str, float] | None = None  # What is left for a class's originals, beside the rows made for it.
    class_rows: Shard | None = None
    class_row_counts: dict[str, int] = dataclasses.field(default_factory=dict)
    teacher: str = ""  # A digest of the one that gave the soft labels.
    gazetteer: str = ""  # A digest of the names that `entity` drew from.
    vectors: list[str] = dataclasses.field(default_factory=list)  # The files of the cache that are kept.
    counts: dict[str, int] = dataclasses.field(default_factory=dict)
    last_run: dict[str, int] = dataclasses.field(default_factory=dict)
    spent: dict[str, int] = dataclasses.field(default_factory=dict)  # On a language model, by the last run.
    notes: list[str] = dataclasses.field(default_factory=list)
    left_out: list[str] = dataclasses.field(default_factory=list)  # Files that were passed over for their name.
    inputs: list[Source]
    retired: dict[str, tuple[int, int]] = dataclasses.field(default_factory=dict)  # Path: size and time, newest first.

    def __post_init__(self) -> None:
        first: dict[str, Receipt] = {}
        for part in self.slices():
            part.receipt = part.receipt and first.setdefault(part.receipt.key, part.receipt)

    def check(self) -> None:
        """Of a committed version: fails on all else that a reader would stumble over."""
        names, columns = decode_schema(self.schema).names, self.columns
        named = [*columns["text"], *filter(None, (columns["label"], columns["split"], columns["id"]))]
        paths_into = tuple(name + mark for name in names for mark in ".[")
        for schema in {source.schema for source in self.inputs} - {None}:
            decode_schema(schema)
        msgspec.convert(self.settings, _Settings), msgspec.convert(self.fingerprint, _Fingerprint)
        paths = "\n".join([*(shard.path for shard in self.shards()), *self.retired, ""])
        if not (
            isinstance(columns["text"], list) and columns["text"] and "aug_id" in names
            and all(name in names or str(name).startswith(paths_into) for name in named)
            and any(self.slices()) and self.slice_size > 0 and {"rows", "slices"} <= self.last_run.keys()
            and all(part.shards and part.rows > 0 for part in self.slices())
            and _PATHS.fullmatch(paths)
        ):  # fmt: skip
            raise ValueError("it is incomplete")

    def encode(self) -> bytes:
        """A pack's shards and counts stand only with its first slice, so that a plain sum over slices is right."""
        written: set[str] = set()

        def fields(item: Any) -> dict[str, Any]:
            if isinstance(item, Receipt):
                if item.key in written:
                    return fields_of(item) | {"shards": [], "counts": {}, "seconds": 0}
                written.add(item.key)
            return fields_of(item)

        # Indenting is much slower, and nobody reads a long one by eye.
        indent = 2 if sum(len(source.slices) for source in self.inputs) <= 200 else None
        return json.dumps(self, default=fields, indent=indent, check_circular=False).encode()

    def slices(self) -> Iterator[Slice]:
        return itertools.chain.from_iterable(source.slices for source in self.inputs)

    def receipts(self) -> list[Receipt]:
        """Each once, in the order of the input."""
        return list({part.receipt.key: part.receipt for part in self.slices() if part.receipt}.values())

    def fingerprint_of(self, receipt: Receipt) -> dict[str, Any]:
        """What shaped the receipt's rows. It is not today's where another version of varitext made them."""
        return self.earlier.get(receipt.recipe, self.fingerprint)

    def files(self) -> dict[str, Shard]:
        return {shard.path: shard for shard in self.shards()}

    def shards(self) -> list[Shard]:
        """With the files of bad rows. Those of a pack come once for each of its slices."""
        return [shard for source in self.inputs for shard in source.files] + list(filter(None, [self.class_rows]))


def parse[T](values: Any, kind: type[T]) -> T:
    """One of the classes above, from its JSON values. A wrong type raises a ValueError."""
    return msgspec.convert(values, kind)


def read_manifest(folder: Folder, path: str = MANIFEST) -> Manifest | None:
    try:
        data = folder.read(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except IsADirectoryError:
        data = b""
    try:
        manifest = _decoded(data)
        version = manifest.format_version if manifest else int(json.loads(data)["format_version"])
        if version <= FORMAT_VERSION:
            manifest = manifest or parse(json.loads(data), Manifest)
            if path != DRAFT:
                manifest.check()
            return manifest
    except (ValueError, LookupError, TypeError, OSError, OverflowError, RecursionError, pa.ArrowException):
        raise DamagedManifest(
            f"{folder.url_of(path)} is damaged, or varitext did not write it. "
            "If this folder is varitext's output, rebuild it with `varitext run --overwrite`."
        ) from None
    raise UserError(
        f"{folder.url} has output format version {version}, which is newer than the version {FORMAT_VERSION} "
        "that this varitext reads. Upgrade varitext."
    )


def _decoded(data: bytes) -> Manifest | None:
    """Several times as fast as by way of dicts, but stricter: a path may hold bytes that are not UTF-8."""
    try:
        return msgspec.json.decode(data, type=Manifest)
    except msgspec.DecodeError:
        return None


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
