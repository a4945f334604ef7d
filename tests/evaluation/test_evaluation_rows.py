import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from varitext.config.evaluation import EvaluateOptions
from varitext.config.reading import ReadOptions
from varitext.config.settings import Settings
from varitext.errors import UserError
from varitext.evaluation.examples import Examples, label_names
from varitext.evaluation.reading import read_examples
from varitext.evaluation.trials import for_search, plan_folds


@pytest.fixture
def read(tmp_path, write_csv):
    def run(train, test=None, **keywords):
        tests = () if test is None else write_csv(tmp_path / "b.csv", test)
        options, notes = EvaluateOptions(write_csv(tmp_path / "a.csv", train), tests, **keywords), []
        return *read_examples(options, Settings(), ReadOptions(), notes), " ".join(notes)

    return run


def numbered(labels):
    table = pa.table({"text": [f"row {row}" for row in range(len(labels))], "label": labels})
    return Examples.of(table, None, Settings())


@given(st.lists(st.tuples(st.integers(0, 400), st.integers(0, 3), st.booleans()), max_size=80), st.booleans())
def test_no_text_stands_on_two_sides(rows, few):
    rows = [(row, row % 4, False) for row in range(40)] + rows
    texts = [f"Text {number}!" if loud else f"text  {number}" for number, _, loud in rows]
    examples = Examples.of(pa.table({"text": texts, "label": [row[1] for row in rows]}), None, Settings())
    folds = plan_folds(examples, seeds=2, shots=2 if few else None)
    for fold in folds:
        for trial in fold:
            sides = [{rows[row][0] for row in side} for side in trial[:3]]
            assert all(sides) and len(set.union(*sides)) == sum(map(len, sides))
            assert trial.test.tolist() == fold[0].test.tolist()
    assert np.bincount(np.concatenate([fold[0].test for fold in folds])).tolist() == [2] * len(rows)


def test_a_large_set_holds_out_a_fifth_of_each_class():
    examples = numbered([0] * 1800 + [1] * 200)
    (fold,) = plan_folds(examples, seeds=5)
    assert np.bincount(examples.labels[fold[0].test]).tolist() == [360, 40]
    assert len({row for trial in fold for row in trial.validation}) == 1600
    for trial in for_search(fold, 200, 3):
        assert len(trial.test) == 0 and abs(examples.labels[trial.train].sum() - 20) < 8


def test_shots_are_drawn_anew_for_each_seed():
    examples = numbered([0] * 1800 + [1] * 200)
    (fold,) = plan_folds(examples, seeds=3, shots=7)
    assert [np.bincount(examples.labels[trial.train]).tolist() for trial in fold] == [[7, 7]] * 3
    assert len({frozenset(trial.train) for trial in fold}) == 3
    with pytest.raises(UserError, match="--shots 5000 leaves 0 rows"):
        plan_folds(examples, seeds=3, shots=5000)


def test_test_rows_in_training_are_reported_and_not_trained_on(read, make_rows):
    train = make_rows(30)
    test = pa.table({"text": [train["text"][0].as_py().upper() + "!", "new words"], "label": ["food", "travel"]})
    examples, overlap, notes = read(train, test)
    assert (overlap, examples.table.num_rows, len(examples.test_rows)) == (1, 29, 2)
    assert "1 of the 2 test rows also stand in the training set" in notes
    with pytest.raises(UserError, match="30 of the 30 test rows"):
        read(train, train)


@pytest.mark.parametrize("shots", [None, 3])
def test_given_validation_rows_make_the_choices_and_stand_in_no_other_set(tmp_path, write_csv, make_rows, shots):
    train, test = make_rows(30), make_rows(12, 1)
    tables = {"a": train, "b": test, "c": pa.concat_tables([make_rows(10, 2), train[:2], test[:1]])}
    paths = [write_csv(tmp_path / f"{name}.csv", table) for name, table in tables.items()]
    examples, overlap = read_examples(EvaluateOptions(*paths), Settings(), ReadOptions(), notes := [])
    assert "2 of the 12 validation rows also stand in the training set" in " ".join(notes) and overlap == 0
    for trial in plan_folds(examples, 2, shots)[0]:
        assert (len(trial.train), len(trial.test)) == (6 if shots else 28, 12)
        assert examples.take(trial.validation) == [(text,) for text in tables["c"]["text"].to_pylist()[:12]]
    with pytest.raises(UserError, match="That leaves no validation rows"):
        read_examples(EvaluateOptions(*paths[:2], validation=paths[1]), Settings(), ReadOptions(), [])


def test_rows_without_a_label_or_of_another_split_are_left_out(read, make_rows):
    table = make_rows(40).set_column(1, "label", [["", "a", "b", "a"] * 10])
    table = table.append_column("split", [["train"] * 32 + ["test"] * 8])
    examples, overlap, notes = read(table, table)
    assert (examples.table.num_rows, len(examples.test_rows), overlap, examples.classes) == (24, 6, 0, ["a", "b"])
    assert "8 rows of the training set" in notes and "have no label" in notes


def test_the_test_set_needs_no_column_but_texts_and_labels(tmp_path, write_csv, make_rows):
    train = make_rows(20).append_column("source", [["web"] * 20])
    options = EvaluateOptions(write_csv(tmp_path / "a.csv", train), write_csv(tmp_path / "b.csv", make_rows(6, 1)))
    assert len(read_examples(options, Settings(only="source=web"), ReadOptions(), [])[0].test_rows) == 6
    with pytest.raises(UserError, match="no column 'origin' in the training set"):
        read_examples(options, Settings(only="origin=web"), ReadOptions(), [])


def test_text_that_an_old_writer_stored_as_bytes_is_read(tmp_path, make_rows):
    table = make_rows(20)
    pq.write_table(table.set_column(0, "text", table["text"].cast(pa.binary())), tmp_path / "old.parquet")
    examples, _ = read_examples(EvaluateOptions(tmp_path / "old.parquet"), Settings(), ReadOptions(), [])
    assert examples.texts == [(text,) for text in table["text"].to_pylist()]


def test_a_large_set_is_sampled_by_class(read, make_rows):
    examples, _, notes = read(make_rows(100), rows=40)
    assert np.bincount(examples.labels).tolist() == [20, 20] and "Took 40 of the 100 rows" in notes


@pytest.mark.parametrize("labels", [[["a"], ["a", "b"]], ["3", "4", "3,4"], ["a", "b", "a b"], ["['a']", "['a', 'b']"]])
def test_several_labels_a_row_are_refused(labels):
    with pytest.raises(UserError, match="several labels"):
        label_names(pa.table({"text": ["x"] * len(labels), "label": labels}), Settings())


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        (["very bad", "bad", "Food, drink"], ["very bad", "bad", "Food, drink"]),
        (["1.0", "10", " 1", "-1", "0.50", "nan"], ["1", "10", "1", "-1", "0.5", ""]),
        ([["a"], [], None], ["a", "", ""]),
    ],
)
def test_single_labels_are_read_as_people_write_them(labels, names):
    assert label_names(pa.table({"text": ["x"] * len(labels), "label": labels}), Settings()) == names


def test_a_hugging_face_test_set_without_labels_is_refused(tmp_path, make_rows):
    features = {"huggingface": json.dumps({"info": {"features": {"label": {"names": ["no", "yes"]}}}})}
    for name, labels in (("train", [0, 1] * 10), ("test", [-1] * 20)):
        table = make_rows(20).set_column(1, "label", [labels]).replace_schema_metadata(features)
        pq.write_table(table, tmp_path / f"{name}.parquet")
    with pytest.raises(UserError, match=r"No row of the test set .* has a label"):
        read_examples(EvaluateOptions(tmp_path, tmp_path), Settings(), ReadOptions(), [])


@pytest.mark.parametrize(
    ("train", "test", "message"),
    [
        (["a"] * 20, None, "only the label 'a'"),
        ([row / 7 for row in range(20)], None, "20 different labels on 20 rows"),
        (["a", "b"] * 10, [0, 1] * 10, "a label that no training row has"),
    ],
)
def test_labels_that_cannot_be_scored(read, make_rows, train, test, message):
    with pytest.raises(UserError, match=message):
        read(make_rows(20).set_column(1, "label", [train]), test and make_rows(20, 1).set_column(1, "label", [test]))
