import os
import pickle

import fsspec
import pytest

from varitext import storage
from varitext.config.reading import ReadOptions
from varitext.errors import UserError
from varitext.formats.discovery import discover
from varitext.formats.splits import split_of


@pytest.fixture
def lay_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def lay_out(names):
        for name in names.split():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text("text\nFine\n")

    return lay_out


def found(*inputs, **keywords):
    return " ".join(os.path.relpath(file.url) for file in discover(inputs, ReadOptions(), **keywords).files)


@pytest.mark.parametrize(
    ("read", "others"),
    [
        ("train.csv", "test.csv all.csv"),
        (
            "data/train-00000-of-00002.parquet data/train-00001-of-00002.parquet",
            "data/validation-00000-of-00001.parquet",
        ),
        ("stsa.binary.train", "stsa.binary.dev stsa.binary.test"),
        ("TREC.train.all", "TREC.test.all"),
        ("train_text.txt", "val_text.txt test_text.txt mapping.txt"),
        ("eng.train", "eng.testa eng.testb"),
        ("ReviewsTrain.csv", "ReviewsTest.csv train_test.csv"),
        ("train/test_drive.txt", "test/train_station.txt"),
        ("split=train/a.csv", "split=test/a.csv"),
        ("dev-corpus/train.csv", "dev-corpus/test.csv"),
        ("reviews.csv", "reviews_test.csv"),
        ("contest.csv latest.csv train.csv valley.csv", ""),
        ("env=dev/a.csv env=test/a.csv", ""),
        ("label=exam/a.csv label=test/a.csv", ""),
        ("mode=bus/a.csv mode=train/a.csv", ""),
        ("dataset=train/day=1/a.csv", "dataset=test/day=1/a.csv dataset=unsupervised/a.csv"),
        ("Fold=Train/a.csv", "Fold=held-out/a.csv Fold=val_2/a.csv"),
        ("extra.csv", "dataset=test/a.csv"),
        ("stage=dev/a.csv", "stage=dev/a_test.csv"),
        ("train.csv", "held_out.csv"),
        ("a.csv household_outlay.csv", "Hold-Out.csv aHeldOut.csv held_out/b.csv unseen.csv a_held_back_2.csv"),
        ("train_unseen.csv", "valid_unseen.csv"),
        ("train/en/a.csv", "test/en/a.csv dev/en/us/a.csv extra.csv"),
        ("extra.csv", "test/en/a.csv validation/en/us/a.csv"),
        ("qa_train/en/a.csv", "qa_test/en/us/a.csv"),
        ("a.csv", "a.csv.download a.csv.old b.csv.gz.partial a.csv_backup c.txt.filepart"),
        ("a.csv.1 a.csv.2.gz a.csv.2027-01-03 a.csv.train a.csv.zstd a.json.parquet", ""),
        ("a.csv", "README.md LICENSE LICENSE.txt load.py a.csv.bak dataset_infos.json"),
    ],
)
def test_only_training_data_is_read_however_it_is_named(lay_out, read, others):
    lay_out(f"{read} {others}")
    assert (
        found(".") == found("*") == found("**/*") == found(*os.listdir()) == found(*f"{others} {read}".split()) == read
    )


def test_notes_say_what_was_left_out(lay_out):
    lay_out("train.csv test.csv README.md")
    notes = " ".join(discover(".", ReadOptions()).notes)
    assert "Read only train.csv" in notes
    assert "Left out test.csv: not in the train split" in notes
    assert "README.md: not data" in notes


def test_test_and_validation_files_are_held_out_and_every_file_left_out_has_a_reason(lay_out):
    lay_out("train.csv test.csv dev.csv trainval.csv all.csv README.md _old.csv _SUCCESS")

    def held_out(split):
        return [os.path.relpath(file.url) for file in discover(".", ReadOptions(), split).held_out]

    assert (held_out("train"), held_out("test"), held_out("all")) == (["dev.csv", "test.csv"], ["dev.csv"], [])
    left_out = {os.path.relpath(url): why for url, why in discover(".", ReadOptions()).left_out.items()}
    assert sorted(left_out) == ["README.md", "_old.csv", "all.csv", "dev.csv", "test.csv", "trainval.csv"]
    assert left_out["README.md"] == "not data"


def test_a_file_of_all_rows_is_read_with_the_test_file_held_out(lay_out):
    lay_out("all.csv test.csv")
    discovery = discover(".", ReadOptions())
    assert [os.path.relpath(file.url) for file in discovery.files + discovery.held_out] == ["all.csv", "test.csv"]


@pytest.mark.parametrize("value", ["held_out", "held-out", "Held Out", "holdout", "hold_out_set", "unseen"])
def test_spellings_of_the_test_split(value):
    assert split_of([value], "train") == "test"


def test_split_chooses(lay_out):
    lay_out("train.csv dev.csv test_matched.csv test_mismatched.csv")
    assert found(".", split="validation") == found(".", split="val") == found("dev.csv") == "dev.csv"
    assert found(".", split="test_matched") == "test_matched.csv"
    assert len(found(".", split="all").split()) == 4
    with pytest.raises(UserError, match=r"test, validation; none is named train.*--split"):
        found("dev.csv", "test*")


def test_the_only_split_is_read_with_a_note_but_never_in_place_of_one_that_went_missing(lay_out):
    lay_out("test.csv")
    assert found(".") == "test.csv"
    assert "the test split" in discover(".", ReadOptions()).notes[0]
    assert found(".", missing_ok=True) == found("train.csv", "test.csv", missing_ok=True) == ""
    lay_out("lake/dataset=test/a.csv")
    assert found("lake", missing_ok=True) == ""


def test_folders_above_the_input_name_no_split(lay_out):
    lay_out("dev/me/corpus/a.csv other/b.csv")
    assert found("dev/me/corpus", "other") == "dev/me/corpus/a.csv other/b.csv"
    assert found("dev/me/corpus/a.csv", "other/b.csv") == "dev/me/corpus/a.csv other/b.csv"


def test_brackets_in_a_name_are_no_pattern(lay_out):
    lay_out("a[1].csv a1.csv b[2]/c.csv")
    assert found("a[1].csv") == "a[1].csv"
    assert found("b[2]/*.csv") == "b[2]/c.csv"
    assert found("a[0-9].csv") == "a1.csv"


def test_a_file_named_twice_is_read_once(lay_out):
    lay_out("d/a.csv")
    os.symlink("a.csv", "d/link.csv")
    os.symlink(".", "d/loop")
    assert found("d/link.csv", "d", "d/../d/a.csv", "d/**/*.csv") == "d/a.csv"


def test_hidden_names_are_passed_over_unless_named(lay_out):
    lay_out("a.csv _b.csv .c.csv _temporary/d.csv .git/e.csv _SUCCESS")
    assert found(".") == found("**/*.csv") == found("a.csv", "_SUCCESS") == "a.csv"
    assert found("_b.csv") == found("_*.csv") == "_b.csv"


def test_key_value_folders_become_columns(lay_out, read_table):
    lay_out("top=1/lang=en%2Fus/day=007/a.csv top=1/lang=__HIVE_DEFAULT_PARTITION__/day=8/a.csv")
    rows = [{"text": "Fine", "lang": None, "day": "8"}, {"text": "Fine", "lang": "en/us", "day": "007"}]
    assert read_table("top=1").to_pylist() == read_table("top=1/*/*/*.csv").to_pylist() == rows


@pytest.mark.parametrize("given", ["t", ".", "t/data", "t/*/*/*.parquet", "t/data/day=1/a.parquet"])
@pytest.mark.parametrize(
    ("kind", "marker"),
    [("Delta", "_delta_log/0.json"), ("Hudi", ".hoodie/x"), ("Iceberg", "metadata/v1.metadata.json")],
)
def test_tables_with_deleted_rows_are_refused(lay_out, kind, marker, given):
    lay_out(f"t/data/day=1/a.parquet t/{marker}")
    with pytest.raises(UserError, match=f"{kind} table"):
        found(given)


def test_outputs_are_not_read_back(lay_out):
    lay_out("a.csv out/stray.csv old/_manifest.json old/original/part.parquet")
    for inputs in (["."], ["**/*"], os.listdir()):
        assert found(*inputs, exclude=["out"]) == "a.csv"
    with pytest.raises(UserError, match="lies in the output folder"):
        found("a.csv", exclude=["."])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("trian.csv", "does not exist. Did you mean train.csv"),
        ("*.tsv", "matches no file"),
        ("docs", "no data file.*README.md"),
        ("", "empty"),
        ("pipe", "is a pipe"),
    ],
)
def test_an_input_without_data_gets_its_own_message(lay_out, given, message):
    lay_out("train.csv docs/README.md")
    os.mkfifo("pipe")
    with pytest.raises(UserError, match=message):
        found(given)


def test_missing_ok_turns_a_missing_input_into_a_note(lay_out):
    lay_out("a.csv")
    discovery = discover(["a.csv", "gone", "*.tsv"], ReadOptions(), missing_ok=True)
    assert (len(discovery.files), len(discovery.notes)) == (1, 2)


def test_a_file_carries_the_size_and_stamp_that_storage_gives(lay_out):
    lay_out("a.csv")
    (file,) = pickle.loads(pickle.dumps(discover("a.csv", ReadOptions()))).files
    assert (file.size, file.stamp) == storage.stat(file.url)


def test_a_store_is_read_like_a_disk(read_table):
    store = fsspec.filesystem("memory")
    names = ("day=1/train.csv", "day=1/test.csv", "_x/train.csv", "out/train.csv")
    store.pipe({f"/formats/{name}": b"text\nFine\n" for name in names})
    try:
        for given in ("memory://formats", "memory://formats/*/*.csv", "memory://formats/**/t*"):
            (file,) = discover(given, ReadOptions(), exclude=["memory://formats/out"]).files
            assert (file.partitions, file.size) == ((("day", "1"),), 10)
        assert read_table("memory://formats/day=1/test.csv").to_pylist() == [{"text": "Fine"}]
    finally:
        store.rm("/formats", recursive=True)
