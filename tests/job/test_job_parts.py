"""Slicing, dealing, repeats and progress, each alone."""

import itertools
import time

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipelines import progress
from varitext import storage
from varitext.errors import UserError
from varitext.job import slicing
from varitext.job.description import Job
from varitext.output import repeats

SCHEMA = pa.schema({"text": pa.string(), "n": pa.int64(), "tags": pa.list_(pa.struct({"tag": pa.string()}))})
ROWS = st.lists(
    st.fixed_dictionaries(
        {
            "text": st.none() | st.text(max_size=40),
            "n": st.none() | st.integers(0, 9),
            "tags": st.none() | st.lists(st.fixed_dictionaries({"tag": st.none() | st.text(max_size=5)}), max_size=3),
        }
    ),
    min_size=1,
    max_size=40,
)


def slices(rows, batch):
    tables = (pa.Table.from_pylist(rows[at : at + batch], SCHEMA) for at in range(0, len(rows), batch))
    return [table for table, _ in slicing.cut(tables, ["text"], 256, 4)]


@given(ROWS, ROWS, st.integers(1, 9))
def test_slices_hold_every_row_and_depend_on_neither_batching_nor_later_rows(rows, more, batch):
    cut = slices(rows, batch)
    assert [dict.fromkeys(SCHEMA.names) | row for table in cut for row in table.to_pylist()] == rows
    encoded = [slicing.encode(table) for table in cut]
    assert encoded == [slicing.encode(table) for table in slices(rows, 1000)]
    assert encoded[:-1] == [slicing.encode(table) for table in slices(rows + more, 7)][: len(cut) - 1]


def test_wide_rows_make_short_slices():
    table = pa.table({"text": ["short"] * 64, "image": [bytes(1 << 20)] * 64})
    assert max(part.nbytes for part, _ in slicing.cut([table], ["text"], 4 << 20, 4)) < 26 << 20


@given(st.lists(st.integers(1, 1000), max_size=50), st.integers(1, 8))
def test_lanes_differ_by_no_more_than_one_item(sizes, threads):
    dealt = Job("", "", None, None, {}, 0, (), threads).deal(sizes, sizes)
    loads = [sum(size for thread, size in dealt if thread == wanted) for wanted in range(threads)]
    assert [size for _, size in dealt] == sizes
    assert max(loads) - min(loads) <= max(sizes, default=0)


@pytest.mark.parametrize("colliding", [False, True])
@given(batches=st.lists(st.lists(st.text("abc", max_size=4), max_size=8), max_size=6))
def test_a_repeat_is_found_exactly_when_there_is_one(colliding, batches):
    ids = list(itertools.chain(*batches))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(repeats, "IDS_IN_MEMORY", 5)
        if colliding:
            patch.setattr(repeats, "_hashes", lambda ids: np.array([len(i) for i in ids.to_pylist()], np.int64))
        found = repeats.first_repeat(lambda: enumerate(pa.array(b, pa.string()) for b in batches), len(ids))
    assert (found is None) == (len(set(ids)) == len(ids))
    assert found is None or (
        ids.count(found[0]) > 1 and found[0] in batches[found[1]] and found[0] in batches[found[2]]
    )


@pytest.mark.parametrize("url", ["s3://key:hush/hush@bucket/out", "https://host/a.csv?X-Amz-Signature=hush"])
def test_an_address_with_a_credential_is_refused_and_not_repeated(url):
    with pytest.raises(UserError, match="credential") as raised:
        storage.full_url(url)
    assert "hush" not in str(raised.value)


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_shows_rate_and_time_left(capsys, monkeypatch, terminal):
    monkeypatch.setattr(progress.sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setattr(progress, "LINE_SECONDS", 0)
    monkeypatch.setenv("COLUMNS", "100")
    looks = []
    with progress.showing(lambda: looks.append(0) or (500, 2000)):
        while len(looks) < 2:
            time.sleep(0.05)
    shown = capsys.readouterr().err
    assert all(part in shown for part in ("25%", "500/2,000 rows", "rows/s", "left"))
    assert ("\r" in shown, "|" in shown) == (terminal, terminal)
