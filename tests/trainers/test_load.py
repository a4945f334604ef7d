import itertools
import subprocess
import sys
from collections import Counter
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import varitext
from varitext.errors import UserError
from varitext.tables.hashing import NO_VALUE, held_out, text_keys, value_keys


def weights(dataset):
    return dict(zip(dataset["aug_id"], dataset["aug_weight"], strict=True))


def test_every_form_holds_the_rows_on_disk(uneven_output, uneven_corpus):
    import pandas

    dataset, on_disk = varitext.load(uneven_output), pandas.read_parquet(uneven_output)
    rows = dataset.to_arrow().to_pylist()
    assert len(dataset.parts) > 5
    assert len(dataset) == dataset.num_rows == len(on_disk) == len(rows)
    assert weights(dataset) == dict(zip(on_disk.aug_id, on_disk.aug_weight, strict=True))
    assert list(dataset) == rows == dataset.to_huggingface().to_list()
    assert dataset.to_pandas().aug_id.tolist() == dataset["aug_id"]
    assert dataset.originals()["text"] == uneven_corpus["text"]
    assert (dataset[0], dataset[-1], dataset[1:3]["aug_id"]) == (rows[0], rows[-1], dataset["aug_id"][1:3])
    assert dataset.to_arrow(["label", "Text"]).column_names == ["label", "text"]


def test_loading_imports_nothing_heavy(tickets_output):
    code = "import sys, varitext; varitext.load(sys.argv[1]).to_arrow(); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code, tickets_output], check=True, capture_output=True, text=True)
    assert "pyarrow" in modules.stdout.split()
    assert not {"torch", "pandas", "datasets", "apache_beam", "numba"} & set(modules.stdout.split())


@pytest.mark.parametrize("written", [0, 1])
def test_reweighting_equals_a_new_run(output_of, uneven_corpus, balanced_output, written):
    other = varitext.load(output_of(uneven_corpus, "--balance", "--original-weight", written))
    wanted = varitext.load(balanced_output)
    assert other.reweight(0.3)["aug_weight"] == pytest.approx(wanted["aug_weight"])
    assert varitext.load(balanced_output, original_weight=written)["aug_weight"] == pytest.approx(other["aug_weight"])


def test_balanced_families_keep_their_totals(balanced_output):
    dataset = varitext.load(balanced_output)
    assert dataset.total_weight == pytest.approx(3 * 40)
    assert dataset.loss_scale == pytest.approx(len(dataset) / 120)
    assert dataset.originals()["aug_weight"] == pytest.approx([1] * 40 + [40 / 21] * 21 + [4] * 10)


@pytest.mark.parametrize("seed", range(3))
def test_a_split_leaks_neither_copies_nor_duplicates(uneven_output, seed):
    dataset = varitext.load(uneven_output)
    train, validation = dataset.split(0.3, seed=seed)
    held = set(validation["aug_id"])
    assert set(validation["aug_kind"]) == {"original"}
    assert set(validation["aug_weight"]) == {1}
    assert list(train) == [row for row in dataset if row["aug_parent"] not in held]
    assert (len(train), train.total_weight) == (len(list(train)), pytest.approx(71 - len(held)))
    plain = [{(text or "").lower().strip(" !") for text in side["text"]} for side in (train.originals(), validation)]
    assert not plain[0] & plain[1]
    inner = train.split(0.3, seed=seed + 1)
    assert sorted(inner[0].originals()["aug_id"] + inner[1]["aug_id"]) == sorted(train.originals()["aug_id"])


def test_a_split_by_group_leaks_neither_groups_nor_duplicates(uneven_output):
    dataset = varitext.load(uneven_output)
    train, validation = dataset.split(0.4, group="customer")
    groups, texts = set(train["customer"]), set(text_keys(train.originals()["text"]))
    others = [row for row in dataset.originals() if row["customer"] not in groups]
    assert list(validation) == [row for row in others if text_keys([row["text"]])[0] not in texts]
    assert 0 < len(validation) < len(others)


def test_keys_ignore_spelling_and_nothing_else():
    assert (
        len(set(text_keys(["Don't go, Zoë: Straße", " DO N’T GO ZOE\u0308 STRASSE!\n", "ｄont go zoë strasse"]))) == 1
    )
    assert len(set(text_keys(["good", "not good", "👍", "👎", "好", "坏", "कि", "की"]))) == 8
    assert len(set(text_keys(["a", "ab"], ["bc", "c"]))) == 2
    assert text_keys(["Héllo, World"])[0] == 3771416011326899932  # Another hash would move users' rows across.


@pytest.mark.parametrize(
    ("kind", "one", "other", "missing"),
    [
        *((kind, b"\xff" * 16, b"\xfe" * 16, None) for kind in (pa.binary(), pa.binary(16), pa.uuid())),
        (pa.dictionary(pa.int8(), pa.binary()), b"\xff", b"\xfe", None),
        (pa.decimal128(10), Decimal(1), Decimal(2), None),
        (pa.float64(), 1.0, 1.5, float("nan")),
        (pa.string(), "nan", "NAN", " "),
    ],
    ids=str,
)
def test_groups_may_be_of_any_plain_type(kind, one, other, missing):
    keys = value_keys(pa.chunked_array([pa.array([one, other, one, missing], kind)]))
    assert keys[0] == keys[2] != keys[1]
    assert (keys == NO_VALUE).tolist() == [False, False, False, True]


def test_tagged_tokens_split_as_their_texts_do(output_of, ticket_texts):
    tokens = [text.split() for text in ticket_texts]
    columns = {"tokens": tokens, "tags": [["O"] * len(row) for row in tokens], "pair": [n // 2 for n in range(48)]}
    dataset = varitext.load(output_of(columns, "--text-column", "tokens", "--tags-column", "tags"))
    held = held_out(text_keys(ticket_texts), 0.3)
    assert dataset.split(0.3)[1]["tokens"] == list(itertools.compress(tokens, held))
    assert set(Counter(dataset.split(0.3, group="pair")[1]["pair"]).values()) == {2}


@pytest.mark.parametrize("group", [None, "customer"])
def test_a_second_split_with_the_same_seed_takes_its_full_share(output_of, group):
    columns = {"text": [f"{row}" for row in range(2000)], "customer": [row // 2 for row in range(2000)]}
    rest, test = varitext.load(output_of(columns)).split(0.2, group)
    assert len(rest.split(0.2, group)[1]) / len(rest) == pytest.approx(0.2, abs=0.05)
    assert len(test.split(0.5, group)[1]) / len(test) == pytest.approx(0.5, abs=0.1)


@given(st.floats(0.05, 0.95), st.integers(-(2**70), 2**70))
def test_the_held_out_share_is_as_asked_and_follows_the_seed(fraction, seed):
    keys = text_keys([f"text {number}" for number in range(2000)])
    held = held_out(keys, fraction, seed)
    assert held.mean() == pytest.approx(fraction, abs=0.05)
    assert (held & held_out(keys, fraction, seed + 1)).mean() == pytest.approx(fraction**2, abs=0.05)
    assert np.array_equal(held[:9], held_out(keys[:9], fraction, seed))


def test_rows_of_another_split_stay_out_unless_asked_for(output_of, ticket_texts):
    folder = output_of({"text": ticket_texts[:9], "split": ["train", "test", "dev"] * 3})
    assert set(varitext.load(folder)["split"]) == {"train"}
    assert varitext.load(folder, split="test")["text"] == ticket_texts[1:9:3]
    assert varitext.load(folder, split="validation")["text"] == ticket_texts[2:9:3]
    assert len(varitext.load(folder, split="all")) == len(varitext.load(folder)) + 6
    with pytest.raises(UserError, match="No row"):
        varitext.load(folder, split="tset")


def test_labels_get_the_same_numbers_in_every_part(uneven_output):
    dataset = varitext.load(uneven_output)
    assert dataset.classes == ["2", "9", "10"]
    for side in dataset.split(0.05):
        assert [dataset.classes[number] for number in side.encode_labels()["label"]] == side["label"]


def test_several_labels_missing_labels_and_class_names(output_of, ticket_texts):
    import datasets

    features = {"stars": datasets.ClassLabel(names=["low", "high", "unused"])}
    columns = {"text": ticket_texts[:3], "label": [["b", "a"], [], ["b"]], "stars": [1, -1, 0], "mood": ["x", None, ""]}
    table = datasets.Dataset.from_dict(columns).cast_column("stars", features["stars"]).data.table
    dataset = varitext.load(output_of(table)).originals()
    assert dataset.encode_labels().to_huggingface()[:]["label"] == [[1, 1], [0, 0], [0, 1]]
    assert dataset.encode_labels("mood")["mood"] == [0, -100, -100]
    assert dataset.encode_labels("stars")["stars"] == [1, -100, 0]
    chained = dataset.encode_labels("mood").encode_labels("stars").encode_labels("mood")
    assert (chained["mood"], chained["stars"], chained.classes) == ([0, -100, -100], [1, -100, 0], ["x"])
    assert dataset.encode_labels("stars").classes == dataset.to_huggingface().features["stars"].names
    assert dataset.encode_labels().schema.field("label").type == pa.list_(pa.float32())


@pytest.mark.parametrize("missing", [float("nan"), -1])
def test_a_missing_label_is_no_class(output_of, ticket_texts, missing):
    import datasets

    corpus = datasets.Dataset.from_dict({"text": ticket_texts[:7], "label": [0, 0, 0, 0, 1, 1, missing]})
    corpus = corpus.cast_column("label", datasets.ClassLabel(names=["0", "1"])) if missing == -1 else corpus
    dataset = varitext.load(output_of(corpus.data.table, "--balance", "--skip", f"label={missing}"))
    assert dataset.classes == ["0", "1"]
    assert dataset.originals().encode_labels()["label"] == [0, 0, 0, 0, 1, 1, -100]
    assert dataset.originals()["aug_weight"] == pytest.approx([1, 1, 1, 1, 2, 2, 1])
    assert dataset.snapshot.manifest.counts["left_out/skip"] == 1


def test_a_loaded_version_outlives_the_next_commit(output_of, ticket_texts):
    folder = output_of({"text": ticket_texts[:5]})
    dataset, before = varitext.load(folder), varitext.load(folder).to_arrow()
    output_of({"text": ticket_texts[5:]}, "--seed", 1, "--overwrite", folder=folder)
    assert dataset.to_arrow() == before
    assert varitext.load(folder).originals()["text"] == ticket_texts[5:]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda dataset: dataset.reweight(1.5), "from 0 to 1"),
        (lambda dataset: dataset.reweight(float("nan")), "from 0 to 1"),
        (lambda dataset: dataset.split(10), "between 0 and 1"),
        (lambda dataset: dataset.split("10%"), "between 0 and 1"),
        (lambda dataset: dataset.to_torch().set_epoch(-1), "from 0"),
        (lambda dataset: dataset.split(1e-9), "No row is left for validation"),
        (lambda dataset: dataset.split(group="custmer"), "Did you mean customer"),
        (lambda dataset: dataset.split(group="aug_edits"), "several values"),
        (lambda dataset: dataset["txet"], "no column 'txet'"),
        (lambda dataset: dataset.to_torch(rank=2, world_size=2), "rank < world_size"),
        (lambda dataset: varitext.load(dataset.snapshot.folder.url, split="test"), "no split column"),
        (lambda dataset: varitext.load(dataset.snapshot.folder.url + "/original"), "no _manifest.json"),
    ],
)
def test_mistakes_are_named(uneven_output, call, message):
    with pytest.raises(UserError, match=message):
        call(varitext.load(uneven_output))
