import itertools
import pickle
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from varitext import Augmenter, UserError

TICKETS = pd.read_csv(Path(__file__).parents[2] / "examples/tickets.csv")
TEXTS = TICKETS["text"].tolist()


def unfiltered(**settings):
    return Augmenter(min_similarity=None, **settings)


def test_the_columns():
    original, copy = unfiltered(edits="dropout", copies=1, original_weight=0.3).augment(["big cars"]).to_pylist()
    common = {"aug_parent": "0", "aug_similarity": None, "aug_source": None}
    assert (
        original
        == {"text": "big cars", "aug_id": "0", "aug_kind": "original", "aug_weight": 0.3, "aug_edits": []} | common
    )
    assert copy.pop("text") in ("big", "cars")
    assert copy == {"aug_id": "0#aug1", "aug_kind": "augmented", "aug_weight": 0.7, "aug_edits": ["dropout"]} | common


def test_every_kind_of_input_gives_the_same_copies():
    import datasets

    expected = unfiltered().augment(TEXTS)["text"].to_pylist()
    frame = TICKETS[["text"]]
    chunked = pa.chunked_array([TEXTS[:5], [], TEXTS[5:]], pa.string())
    for data in (
        iter(TEXTS),
        frame,
        frame["text"],
        frame.astype("category"),
        frame.to_dict("records"),
        {"sentence": TEXTS},
        chunked,
        pa.table({" Text": pa.array(TEXTS, pa.string_view()), "n": range(len(TEXTS))}),
        datasets.Dataset.from_dict({"text": TEXTS[::-1]}).select(range(len(TEXTS))[::-1]),
    ):
        assert unfiltered().augment(data).column(0).to_pylist() == expected
    assert unfiltered().augment([]).num_rows == 0


def test_seeds_and_epochs_give_other_copies_repeatably():
    augmenter = unfiltered()
    assert augmenter.augment(TEXTS, epoch=3) == pickle.loads(pickle.dumps(augmenter)).augment(TEXTS, epoch=3)
    tables = [augmenter.augment(TEXTS), augmenter.augment(TEXTS, epoch=1), unfiltered(seed=1).augment(TEXTS)]
    first, second, third = (set(table["text"].to_pylist()[len(TEXTS) :]) for table in tables)
    assert max(len(first & second), len(first & third), len(second & third)) < len(first) / 4


def test_copies_take_the_edits_in_turn():
    table = unfiltered().augment(["The children bought bigger cars and were running happily"])
    order = ["substitute", "dropout", "inject", "shuffle"]
    edits = [edit for (edit,) in table["aug_edits"].to_pylist()[1:]]
    assert edits == (order * 2)[order.index(edits[0]) :][:4]


def test_the_filter_keeps_exactly_the_candidates_that_reach_the_threshold():
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    candidates = unfiltered(attempts=1).augment(TEXTS).to_pandas()
    vectors = model.encode(candidates["text"].tolist(), normalize_embeddings=True)
    candidates["cosine"] = (vectors * vectors[candidates["aug_parent"].astype(int)]).sum(axis=1)
    expected = candidates[len(TEXTS) :].query("cosine >= 0.8")
    kept = Augmenter(attempts=1).augment(TEXTS).to_pandas()[len(TEXTS) :]
    assert 0 < len(kept) < len(candidates) - len(TEXTS)
    assert kept["text"].tolist() == expected["text"].tolist()
    assert kept["aug_similarity"].tolist() == pytest.approx(expected["cosine"].tolist(), abs=1e-3)
    redrawn = Augmenter().augment(TEXTS).to_pandas()[len(TEXTS) :]
    assert len(redrawn) > len(kept)
    assert redrawn["aug_similarity"].min() >= 0.8


def test_a_pair_gets_its_lower_score_and_a_null_side_stays_null():
    pairs = pa.table({"a": TEXTS[:9], "b": [*TEXTS[10:17], None, "42"]})
    augmenter = Augmenter(text_column=["a", "b"])
    made = augmenter.augment(pairs).to_pylist()[9:]
    assert {row["b"] for row in made if row["aug_parent"] in "78"} == {None, "42"}
    for row in made:
        parent = pairs.slice(int(row["aug_parent"]), 1).to_pylist()[0]
        vectors = augmenter.encoder.embed([row["a"], parent["a"], row["b"] or "", parent["b"] or ""])
        assert row["aug_similarity"] == pytest.approx(min(vectors[0] @ vectors[1], vectors[2] @ vectors[3]), abs=5e-4)
        assert row["aug_similarity"] >= 0.8


def copied(table, column="label"):
    return {row[column] for row in table.to_pylist() if row["aug_kind"] == "augmented"}


def test_only_skip_and_split_choose_the_rows_that_get_copies():
    assert copied(unfiltered(only="Label=billing, returns").augment(TICKETS)) == {"billing", "returns"}
    assert copied(unfiltered(only="label=billing,returns", skip="label=returns").augment(TICKETS)) == {"billing"}
    frame = TICKETS.assign(split=["Train", "test", "dev", None] * 12)
    assert copied(unfiltered().augment(frame), "split") == {"Train", None}
    assert copied(unfiltered(split="validation").augment(frame), "split") == {"dev"}
    assert unfiltered().run(pa.Table.from_pandas(frame)).counts["left_out/split"] == 24


def test_balance_evens_out_the_classes():
    frame = TICKETS.assign(label=["common"] * 40 + ["rare"] * 8)
    table = unfiltered(balance=True, copies=2, max_copies=10).augment(frame).to_pandas()
    assert table.groupby("label")["aug_weight"].sum().tolist() == pytest.approx([40, 40])
    assert (table.groupby(["label", "aug_parent"]).size().groupby("label").max() - 1).tolist() == [2, 10]


def test_ids_come_from_the_id_column():
    table = unfiltered(id_column="key", copies=1).augment({"text": TEXTS[:2], "key": [2**62, 7]})
    assert Counter(table["aug_parent"].to_pylist()) == {str(2**62): 2, "7": 2}


@pytest.mark.parametrize(
    ("settings", "data", "message"),
    [
        ({"strenght": 1}, TEXTS, "Did you mean strength"),
        ({"strength": 1.5}, TEXTS, "--strength is 1.5"),
        ({"strength": float("nan")}, TEXTS, "--strength is nan"),
        ({"copies": 2.5}, TEXTS, "--copies takes a whole number"),
        ({"edits": "shufle"}, TEXTS, "Did you mean shuffle"),
        ({"edits": "substitute", "language": "de"}, TEXTS, "--lexicon"),
        ({"protect_pattern": "("}, TEXTS, "no regular expression"),
        ({"balance": True}, TEXTS, "--label-column"),
        ({}, {"a": ["x"], "b": ["y"]}, "no column 'text'.*--text-column"),
        ({}, ["x", 3], "no table of texts"),
        ({}, ["\ud800"], "surrogate"),
        ({}, {"text": [1]}, "holds int64, not text"),
        ({}, {"text": ["x"], "aug_id": ["1"]}, "--drop-columns aug_id"),
        ({}, {"text": ["x"], "input_ids": [[1]], "embedding": [[0.5]]}, "--drop-columns input_ids,embedding"),
        ({}, [{"text": "x"}, "y"], "no table of texts"),
        ({}, {"text": ["x"], "big": [2**70]}, "no table of texts"),
        ({}, pd.DataFrame([["x", "y"]], columns=["text", "text"]), "Duplicate column"),
        ({}, pa.table({"text": [b"\xff"]}), "not UTF-8"),
        ({}, {"label": ["good film"]}, "no column 'text'"),
        ({"text_column": "a,b"}, {"a": ["x"], "b": ["y"]}, "--text-column once for each"),
        ({"no_filter": "false"}, TEXTS, "--no-filter takes true or false"),
        ({}, {"text": ["x"], "label": [[["0", "1", "ORG"]]]}, "--spans-column label"),
        ({}, {"text": ["x"], "entities": [[{"start": 0, "end": 1}]]}, "--spans-column entities"),
        ({}, {"text": ["x"], "spans": ["[[0, 1]]"]}, "--spans-column spans"),
        ({"spans_column": "s"}, {"text": ["x"], "s": [5]}, "5 is no span"),
        ({"id_column": "id"}, {"text": ["x", "y"], "id": [1, None]}, "Row 2 .* has no id"),
        ({"id_column": "id"}, {"text": ["x", "y"], "id": [1, 1]}, "'1' stands 2 times"),
        ({"id_column": "id"}, {"text": ["x", "y"], "id": ["a", "a#aug1"]}, "ends like a copy's"),
        ({}, ["x" * (2**24 + 1)], "The limit is 16 MiB"),
    ],
)
def test_mistakes_get_a_clear_message(settings, data, message):
    with pytest.raises(UserError, match=message):
        unfiltered(**settings).augment(data)


@pytest.mark.parametrize("labels", [["1", "1.0", "0"], [1.0, 1.0, 0.0], [1, 1, 0]])
@pytest.mark.parametrize("value", ["1", "1.0"])
def test_a_whole_number_is_one_label_however_it_is_written(labels, value):
    made = unfiltered(only=f"label={value}", balance=True).augment({"text": ["a good long film"] * 3, "label": labels})
    assert made["aug_weight"].to_pylist()[:3] == [0.5, 0.5, 2]


def test_a_dict_of_single_values_is_one_row():
    row = {"text": "a good film", "label": 1}
    assert unfiltered().augment(row) == unfiltered().augment([row])


def test_views_and_nested_values_pass_through():
    given = {"text": ["a good film"], "note": ["x"], "answers": [["yes"]], "clips": [[{"start": 0, "end": 9}]]}
    views = {"note": pa.array(["x"], pa.string_view()), "answers": pa.array([["yes"]], pa.list_(pa.string_view()))}
    made = unfiltered().augment(pa.table(given | views))
    assert made.num_rows > 1 and made.to_pylist() == unfiltered().augment(given).to_pylist()


def test_neither_beam_nor_torch_is_imported_without_the_filter():
    program = (
        "import sys, varitext; varitext.Augmenter(no_filter=True).augment(['a big car']);"
        "print({'torch', 'apache_beam', 'nltk', 'msgspec'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


def test_one_text_gets_the_copies_that_it_gets_in_a_table():
    augmenter = unfiltered()
    table = augmenter.augment(TICKETS.assign(label="my order"), epoch=2)
    singly = [copy for text in TEXTS for copy in augmenter.copies(text, epoch=2, label="my order")]
    assert singly == table["text"].to_pylist()[len(TEXTS) :]


@pytest.mark.parametrize("strength", [0.1, 0.5, 1.0])
def test_a_text_that_has_had_all_its_copies_is_not_drawn_again(monkeypatch, strength):
    words = ["big", "film", "the", "buy", "quick", "of", "card"]
    table = pa.table(
        {"text": [" ".join(chosen) for size in (1, 2, 3) for chosen in itertools.permutations(words, size)]}
    )
    augmenter = Augmenter(edits="substitute", strength=strength, copies=6, no_filter=True)
    spared = augmenter.run(table)
    monkeypatch.setattr(type(augmenter.editor.edit("substitute")), "variety", lambda *_: None)
    full = augmenter.run(table)
    assert spared.copies == full.copies
    assert spared.counts["dropped/duplicate/substitute"] < full.counts["dropped/duplicate/substitute"]
