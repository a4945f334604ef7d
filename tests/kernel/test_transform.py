import csv
import decimal
import pickle
from pathlib import Path

import apache_beam as beam
import pyarrow as pa
import pytest
from apache_beam.testing.util import assert_that, equal_to

from transforms import Augment
from varitext import Augmenter

with (Path(__file__).parents[2] / "examples/tickets.csv").open() as file:
    ROWS = [row | {"id": str(number)} for number, row in enumerate(csv.DictReader(file))]


@pytest.mark.parametrize("settings", [{}, {"balance": True, "only": "label=billing,delivery"}])
def test_it_gives_the_rows_of_the_augmenter(settings):
    rows = [row for number, row in enumerate(ROWS) if number < 9 or row["label"] == "billing"]
    settings = settings | {"min_similarity": None, "id_column": "id"}
    with beam.Pipeline(runner="FnApiRunner") as pipeline:
        made = pipeline | beam.Create(rows) | Augment(**settings)
        assert_that(made, equal_to(Augmenter(**settings).augment(rows).to_pylist()))


def test_equal_rows_get_ids_of_their_own_and_other_values_pass_through():
    rows = [{"text": "big cars", "extra": value} for value in (decimal.Decimal(1), decimal.Decimal(1), "x", [1, "y"])]

    def check(made):
        assert len({row["aug_id"] for row in made}) == 8
        assert sorted(repr(row["extra"]) for row in made) == sorted(repr(row["extra"]) for row in rows * 2)

    with beam.Pipeline(runner="FnApiRunner") as pipeline:
        assert_that(pipeline | beam.Create(rows) | Augment(edits=["dropout"], copies=1, no_filter=True), check)


def test_a_repeated_id_stops_the_pipeline():
    with pytest.raises(Exception, match="stands more than once"), beam.Pipeline(runner="FnApiRunner") as pipeline:
        _ = pipeline | beam.Create([ROWS[0], ROWS[0]]) | Augment(id_column="id", no_filter=True)


@pytest.mark.parametrize("settings", [{}, {"id_column": "id", "balance": True}, {"edits": "typo+case"}])
def test_tables_give_tables_with_the_rows_of_the_augmenter(settings):
    rows = [row | {"split": "test" if number == 3 else "train"} for number, row in enumerate([*ROWS[:30], *ROWS[3:4]])]
    table, settings = (
        pa.Table.from_pylist([row | {"id": str(n)} for n, row in enumerate(rows)]),
        settings | {"no_filter": True},
    )
    parts = [table[:10], table[10:10], *table[10:].to_batches(7)]
    ids = [] if "id_column" in settings else ["aug_id", "aug_parent"]
    wanted = Augmenter(**settings).augment(table).drop_columns(ids).to_pylist()
    assert not [row for row in wanted if row["id"] == "30" and row["aug_kind"] == "augmented"]
    with beam.Pipeline(runner="FnApiRunner") as pipeline:
        made = pipeline | beam.Create(parts) | Augment(**settings)
        assert_that(made | beam.FlatMap(lambda part: part.drop_columns(ids).to_pylist()), equal_to(wanted))


def test_equal_tables_get_ids_of_their_own():
    with beam.Pipeline(runner="FnApiRunner") as pipeline:
        made = pipeline | beam.Create([pa.table({"text": ["big cars"] * 2})] * 2) | Augment(copies=1, edits="case")
        ids = made | beam.FlatMap(lambda table: table["aug_id"].to_pylist()) | beam.Distinct()
        assert_that(ids | beam.combiners.Count.Globally(), equal_to([8]))


@pytest.mark.parametrize(
    ("elements", "said"),
    [
        ([pa.Table.from_pylist(ROWS[:3]), pa.Table.from_pylist(ROWS[2:5])], "'2' stands more than once"),
        ([pa.Table.from_pylist(ROWS[:3]), ROWS[4]], "has both"),
    ],
)
def test_what_tables_may_not_do(elements, said):
    with pytest.raises(Exception, match=said), beam.Pipeline(runner="FnApiRunner") as pipeline:
        _ = pipeline | beam.Create(elements) | Augment(id_column="id", no_filter=True)


def test_a_table_that_comes_out_does_not_carry_its_input_many_times():
    table = pa.table({"text": [f"row {number} " + "word " * 400 for number in range(2000)]})
    with beam.Pipeline(runner="FnApiRunner") as pipeline:
        made = pipeline | beam.Create([table]) | Augment(edits="dropout", no_filter=True)
        assert_that(made | beam.Map(lambda part: len(pickle.dumps(part)) < 1.2 * part.nbytes), equal_to([True]))
