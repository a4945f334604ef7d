import pyarrow as pa
import pytest

from varitext.config.reading import ReadOptions
from varitext.formats.discovery import discover
from varitext.formats.reading import read_tables
from varitext.formats.schemas import conform, unify
from varitext.formats.source import Ledger


@pytest.fixture(scope="session")
def read_table():
    """All the rows of an input, in one schema."""

    def read_table(path, **options):
        reading = ReadOptions(**options)
        tables = [(file.url, table) for file in discover(path, reading).files for table in read_tables(file, reading)]
        schema = unify({f"{url} ({at})": table.schema for at, (url, table) in enumerate(tables)})
        return pa.concat_tables([conform(table, schema) for _, table in tables]) if tables else pa.table({})

    return read_table


@pytest.fixture(scope="session")
def save(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")

    def save(name, content):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    return save


@pytest.fixture(scope="session")
def read(save, read_table):
    """The rows of a file with this name and content."""
    return lambda name, content, **options: read_table(save(name, content), **options).to_pylist()


@pytest.fixture(scope="session")
def read_skipping(save):
    """The good rows of a file, and the line and text of each bad one."""

    def read_skipping(name, content):
        options, bad = ReadOptions(bad_rows="skip"), []
        tables = read_tables(discover(save(name, content), options).files[0], options, bad.append)
        return [row for table in tables for row in table.to_pylist()], [(row.line, row.text) for row in bad]

    return read_skipping


@pytest.fixture(scope="session")
def account(save):
    """A file's rows, its bad rows, and its ledger."""

    def account(name, content, **options):
        reading, bad, ledger = ReadOptions(**options), [], Ledger()
        tables = read_tables(discover(save(name, content), reading).files[0], reading, bad.append, ledger)
        return [row for table in tables for row in table.to_pylist()], bad, ledger

    return account


@pytest.fixture(params=[7, 1 << 20], ids=["tiny blocks", "one block"])
def any_block_size(request, monkeypatch):
    monkeypatch.setattr("varitext.formats.limits.BLOCK_BYTES", request.param)
