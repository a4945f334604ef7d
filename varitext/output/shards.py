"""Shards: how they are encoded and named, and where they lie before, during and after their time."""

import hashlib
import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from varitext.output.folder import BAD_ROWS, RETIRED, STAGED, Folder
from varitext.output.manifest import Shard, digest

OUR_NAME = re.compile(r"part-[0-9a-f]{16}-\d{12}-[0-9a-f]{16}\.(parquet|jsonl)")

_ROW_GROUP = 65_536
_REPETITIVE = ["aug_kind", "aug_weight", "aug_edits.list.element", "aug_source"]


def source_id(origin: str) -> str:
    return digest(origin)[:16]


def staged_path(path: str) -> str:
    return f"{STAGED}/{path.replace('/', '-')}.staged"


def retired_path(path: str) -> str:
    return f"{RETIRED}/{path.replace('/', '-')}.retired"


def stage_table(folder: Folder, kind: str, source: str, first_row: int, table: pa.Table, text: Sequence[str]) -> Shard:
    """Write a shard where no reader looks. Dictionaries and statistics cost time and gain nothing on texts and ids."""
    short = [name for name in table.column_names if name not in text and not name.startswith("aug_")]
    sink = pa.BufferOutputStream()
    pq.write_table(
        table,
        sink,
        row_group_size=_ROW_GROUP,
        compression="snappy",
        use_dictionary=short + _REPETITIVE,
        write_statistics=["aug_similarity"],
    )
    return stage_file(folder, kind, source, first_row, table.num_rows, sink.getvalue())


def stage_file(folder: Folder, kind: str, source: str, first_row: int, rows: int, data: bytes | pa.Buffer) -> Shard:
    """The name comes from the slice and the content, so writing it twice does no harm."""
    sha256 = hashlib.sha256(data).hexdigest()
    suffix = "jsonl" if kind == BAD_ROWS else "parquet"
    shard = Shard(f"{kind}/part-{source_id(source)}-{first_row:012}-{sha256[:16]}.{suffix}", rows, len(data), sha256)
    folder.write(staged_path(shard.path), data)
    return shard


def read_shard(folder: Folder, shard: Shard) -> pa.Table:
    """The rows of a shard that is staged or committed."""
    try:
        data = folder.read(staged_path(shard.path))
    except FileNotFoundError:
        data = folder.read(shard.path)
    return pq.ParquetFile(pa.BufferReader(data)).read(use_threads=False)


def file_digest(folder: Folder, path: str) -> str:
    sha256 = hashlib.sha256()
    with folder.open(path) as file:
        while block := file.read_buffer(8 << 20):
            sha256.update(block)
    return sha256.hexdigest()
