"""The first step: stream one input file into staged slices."""

import dataclasses
import json
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from varitext import storage
from varitext.formats.discovery import InputFile
from varitext.formats.schemas import unify
from varitext.formats.source import BadRow, Ledger
from varitext.job import slicing
from varitext.job.description import Job, RunFailed
from varitext.job.watch import watch_of
from varitext.kernel.pool import pool_tables
from varitext.output.folder import BAD_ROWS, SOURCES, Folder
from varitext.output.manifest import Shard, Slice, Source, digest, encode_schema, parse
from varitext.output.shards import stage_file, staged_path
from varitext.tables.evidence import observe
from varitext.tables.sound import sound_tables

_COST_OF_A_FILE = 100_000  # In bytes that could be read in the same time.


@dataclasses.dataclass
class Reading:
    """A file to read, the origin of the last one in its place, and the keys of that one's slices in the output."""

    file: InputFile
    origin: str
    held: list[str]
    is_pool: bool = False


@dataclasses.dataclass
class PoolFile:
    """A file of unlabelled texts. Its slices hold those alone, and its own test rows are held out."""

    url: str
    slices: list[Slice]
    held_out: list[np.ndarray]
    skipped: Counter[str]


def list_readings(job: Job) -> list[tuple[int, Reading]]:
    orders = job.orders()
    readings = parse(orders["read"], list[Reading])
    readings += [Reading(file, file.url, [], True) for file in parse(orders["others"]["unlabelled"], list[InputFile])]
    return job.deal(readings, [reading.file.size + _COST_OF_A_FILE for reading in readings])


def ingest(job: Job, reading: Reading) -> Source | PoolFile:
    """An interrupted run's record of a large file is used again, unless the file has changed since."""
    file, folder = reading.file, job.folder
    if reading.is_pool:
        keys: list[np.ndarray] = []
        tables = pool_tables(file, job.read_options, job.settings, job.text_columns, keys, skipped := Counter[str]())
        return PoolFile(file.url, _stage(job, reading, tables, ["text"]), keys, skipped)
    if file.size < _COST_OF_A_FILE:
        return _read_unchanged(job, reading)
    key = digest(
        vars(file),
        reading.origin,
        reading.held,
        job.fingerprint,
        job.read_options.bad_rows,
        job.slice_size,
        job.text_columns,
    )
    if record := folder.read_json(f"{SOURCES}/{key}.json"):
        source = parse(record, Source)
        if all(folder.exists(staged_path(saved.path)) for saved in source.bad_rows):
            return source
    source = _read_unchanged(job, reading)
    folder.write_json(f"{SOURCES}/{key}.json", source)
    return source


def _read_unchanged(job: Job, reading: Reading) -> Source:
    """A file that is still being written is named as such, even where it also looks malformed."""
    try:
        return _read(job, reading)
    finally:
        check_unchanged(reading.file.url, reading.file.size, reading.file.stamp)


def check_unchanged(url: str, size: int, stamp: str) -> None:
    if storage.stat(url) != (size, stamp):
        raise RunFailed(
            f"{url} changed during the run, so nothing was committed. "
            "Run the same command again when the file is complete; finished slices are kept."
        )


class _BadRows:
    """Skipped rows, staged as JSON Lines a few megabytes at a time."""

    def __init__(self, folder: Folder, source: str) -> None:
        self.folder, self.source = folder, source
        self.files: list[Shard] = []
        self.lines = bytearray()

    def add(self, row: BadRow) -> None:
        self.lines += json.dumps(vars(row)).encode() + b"\n"
        if len(self.lines) > 16 << 20:
            self.flush()

    def flush(self) -> list[Shard]:
        if self.lines:
            before, rows = sum(file.rows for file in self.files), self.lines.count(b"\n")
            self.files.append(stage_file(self.folder, BAD_ROWS, self.source, before, rows, bytes(self.lines)))
            self.lines.clear()
        return self.files


def _read(job: Job, reading: Reading) -> Source:
    file, folder = reading.file, job.folder
    schema: pa.Schema | None = None
    bad_rows, ledger, evidence = _BadRows(folder, reading.origin), Ledger(), Counter[str]()

    def tables() -> Iterator[pa.Table]:
        nonlocal schema
        for table in sound_tables(file, job.read_options, job.settings, bad_rows.add, ledger):
            if schema is None:
                schema = table.schema
            elif not table.schema.equals(schema, check_metadata=True):
                schema = unify({file.url: schema, f"{file.url} (further on)": table.schema})
            observe(table, job.text_columns, evidence)
            yield table

    slices = _stage(job, reading, tables(), job.text_columns)
    partitions = [list(pair) for pair in file.partitions]
    encoded = encode_schema(schema) if schema else None
    return Source(
        file.url,
        file.size,
        file.stamp,
        partitions,
        encoded,
        slices,
        bad_rows.flush(),
        reading.origin,
        lines=dict(ledger.lines),
        notes=ledger.notes,
        evidence=dict(evidence),
    )


def _stage(job: Job, reading: Reading, tables: Iterator[pa.Table], text: Sequence[str]) -> list[Slice]:
    held = set(reading.held)
    slices, first_row = [], 0
    for table, text_size in slicing.cut(tables, text, job.slice_size, job.settings.most_copies):
        data = slicing.encode(table)
        key = slicing.slice_key(reading.origin, first_row, data)
        if key not in held:
            job.folder.write(slicing.slice_path(key), data)
        slices.append(Slice(key, first_row, len(table), text_size))
        first_row += len(table)
        watch_of(job.run).advance(len(table))
    return slices
