import datetime
import io
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from varitext.config.reading import ReadOptions
from varitext.errors import UserError
from varitext.formats import limits
from varitext.tables.inputs import Inputs


def parquet(table, **options):
    out = io.BytesIO()
    pq.write_table(table, out, **options)
    return out.getvalue()


def arrow(table, writer=pa.ipc.new_file):
    out = io.BytesIO()
    with writer(out, table.schema) as file:
        file.write_table(table)
    return out.getvalue()


def labelled(names):
    features = {"label": {"_type": "ClassLabel", "names": names}, "gone": {"_type": "Value", "dtype": "string"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}}), "pandas": "{}"}
    return pa.table({"text": ["a"], "label": [1]}, metadata=metadata)


@pytest.mark.parametrize("writer", [pa.ipc.new_file, pa.ipc.new_stream])
def test_layouts_become_plain_types_that_survive_parquet(read_table, save, writer):
    table = pa.table(
        {
            "text": pa.array(["a", None], pa.string_view()),
            "label": pa.array(["x", "y"], pa.large_string()).dictionary_encode(),
            "runs": pa.RunEndEncodedArray.from_arrays([2], ["r"]),
            "tags": pa.array([["t"], None], pa.large_list(pa.large_string())),
            "view": pa.array([[1], []], pa.list_view(pa.int8())),
            "pair": pa.array([["a", "b"], ["c", "d"]], pa.list_(pa.large_string(), 2)),
            "map": pa.array([[("k", 1)], None], pa.map_(pa.large_string(), pa.int8())),
            "time": pa.array([1, 2], pa.timestamp("s")),
            "deep": pa.array([{"k": [2**63]}, None], pa.struct([("k", pa.large_list(pa.uint64()))])),
        }
    )
    found = read_table(save("a.arrow", arrow(table, writer)))
    assert found.to_pylist() == table.to_pylist()
    assert found.schema.types[:4] == [pa.string()] * 3 + [pa.list_(pa.string())]
    assert pq.read_table(io.BytesIO(parquet(found))).equals(found)


def test_an_object_without_fields_can_be_written(read_table, save):
    assert parquet(read_table(save("a.jsonl", '{"text": "a", "meta": {}, "list": [{}]}\n')))


def test_parquet_is_known_without_its_suffix(read):
    assert read("part-0", parquet(pa.table({"text": ["a"]}))) == [{"text": "a"}]


def test_sparks_far_dates_do_not_overflow(read):
    table = pa.table({"until": [datetime.datetime(9999, 12, 31)]})
    assert read("a.parquet", parquet(table, use_deprecated_int96_timestamps=True)) == table.to_pylist()


def test_tables_stay_small_when_parquet_compresses_well(save, monkeypatch):
    monkeypatch.setattr(limits, "BLOCK_BYTES", 200_000)
    path = save("a.parquet", parquet(pa.table({"text": ["x" * 1000] * 3000})))
    sizes = [table.num_rows for _, table in Inputs(path, ReadOptions())]
    assert sum(sizes) == 3000
    assert 100 < max(sizes) <= 200


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow", "a.xlsx", "a.zip"])
def test_a_damaged_or_foreign_file_is_named(read, name):
    with pytest.raises(UserError, match=name):
        read(name, parquet(pa.table({"text": ["a"]}))[:-9])


def test_what_parquet_cannot_hold_names_drop_columns(read):
    deep = 1
    for _ in range(limits.MAX_NESTING + 1):
        deep = [deep]
    union = pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1])])
    for column in ([deep], union):
        content = arrow(pa.table({"text": ["a"], "odd": column}))
        with pytest.raises(UserError, match=r"'odd'.*--drop-columns"):
            read("a.arrow", content)
        assert read("a.arrow", content, drop_columns="odd") == [{"text": "a"}]


def test_columns_unify_across_order_presence_case_and_format(read_table, save):
    files = [
        save("a.csv", "text,label\none,007\n"),
        save("b.jsonl", '{"LABEL ": 1, "Text": "two", "n": 1, "meta": {"a": 1}}\n'),
        save("c.parquet", parquet(pa.table({"text": ["three"], "n": [0.5], "meta": [{"b": "x"}]}))),
    ]
    assert read_table(files).to_pydict() == {
        "text": ["one", "two", "three"],
        "label": ["007", "1", None],
        "n": [None, 1.0, 0.5],
        "meta": [None, {"a": 1, "b": None}, {"a": None, "b": "x"}],
    }


@pytest.mark.parametrize("other", ['"one"', "[1]", '{"a": 1}', "true"])
def test_a_true_conflict_names_both_files(read_table, save, other):
    files = [save("a.jsonl", '{"n": null}\n'), save("b.jsonl", '{"n": 1}\n'), save("c.jsonl", f'{{"n": {other}}}\n')]
    with pytest.raises(UserError, match=r"'n' is int64 in .*b\.jsonl.* in .*c\.jsonl"):
        read_table(files)


def test_label_names_survive_and_stale_metadata_does_not(read_table, save):
    files = [save("a.jsonl", '{"Label": 0}\n'), save("b.parquet", parquet(labelled(["no", "yes"])))]
    metadata = read_table(files).schema.metadata
    assert list(metadata) == [b"huggingface"]
    features = json.loads(metadata[b"huggingface"])["info"]["features"]
    assert features == {"Label": {"_type": "ClassLabel", "names": ["no", "yes"]}}


def test_other_label_names_are_a_conflict(read_table, save):
    files = [save("a.parquet", parquet(labelled(["no", "yes"]))), save("b.parquet", parquet(labelled(["yes", "no"])))]
    with pytest.raises(UserError, match=r"label names in .*a\.parquet.*b\.parquet"):
        read_table(files)


def test_a_saved_hugging_face_dataset_gives_its_training_rows(read_table, tmp_path):
    import datasets

    features = datasets.Features(
        {"text": datasets.Value("large_string"), "label": datasets.ClassLabel(names=["n", "y"])}
    )
    splits = {name: datasets.Dataset.from_dict({"text": [name], "label": [1]}, features) for name in ("train", "test")}
    datasets.DatasetDict(splits).save_to_disk(tmp_path)
    (tmp_path / "train/cache-0a.arrow").write_bytes(arrow(pa.table({"text": ["cached"]})))
    table = read_table(tmp_path)
    assert table.to_pylist() == [{"text": "train", "label": 1}]
    assert datasets.Dataset(table).features["label"].names == ["n", "y"]


def workbook(**sheets):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(out)
    return out.getvalue()


@pytest.mark.parametrize("margin", [[], [None, None]])
def test_a_workbook_gives_text_below_its_title(read, margin):
    rows = [[], ["Reviews"], [], ["text", "label"], ["a", "007"], [], ["b", 1], ["c", datetime.date(2024, 1, 2)], ["d"]]
    found = read("a.xlsx", workbook(data=[margin + row for row in rows]))
    assert [(row["text"], row["label"]) for row in found] == [("a", "007"), ("b", "1"), ("c", "2024-01-02"), ("d", "")]


def test_every_row_of_a_sheet_is_accounted_for(account):
    rows = [[], ["Reviews"], [], ["text", "label"], ["a", 1], [], ["text", "label"], ["b", 0]]
    found, _, ledger = account("a.xlsx", workbook(data=rows))
    assert [row["text"] for row in found] == ["a", "b"]
    assert ledger.lines == {"blank": 3, "title": 1, "header": 1, "repeated_header": 1}


def test_one_of_several_sheets_must_be_chosen(read):
    content = workbook(first=[["text"], ["a"]], second=[["text"], ["b"]])
    with pytest.raises(UserError, match=r"first, second.*--sheet"):
        read("a.xlsx", content)
    assert read("a.xlsx", content, sheet="second") == [{"text": "b"}]
