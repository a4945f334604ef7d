"""Rows made for classes, soft labels and the label check, with the real encoder."""

import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from job_tools import rows, table_of, write_csv
from pyarrow import csv

import varitext
from pipelines import cli
from varitext.classifier import shares
from varitext.config.reading import ReadOptions
from varitext.edits.describe import readable_names
from varitext.encoder.model import Encoder
from varitext.errors import UserError
from varitext.formats.roles import find_roles
from varitext.kernel import pool

EXAMPLES = Path(__file__).parents[2] / "examples"
TICKETS, LOGS = EXAMPLES / "tickets.csv", EXAMPLES / "logs"
SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
CLASSES = ["billing", "delivery", "returns", "account"]
MONDAY, TUESDAY = ((LOGS / name).read_text().splitlines() for name in ("monday.txt", "tuesday.txt"))
# The classes take turns in each log, and its last four lines are about other things.
TRUTH = {text: CLASSES[row % 4] for lines in (MONDAY[:36], TUESDAY[:32]) for row, text in enumerate(lines)}


def made(table, edit):
    return [row for row in table.to_pylist() if row["aug_edits"] == [edit]]


def totals(table):
    found = Counter()
    for row in table.to_pylist():
        found[row["label"]] += row["aug_weight"]
    return found


def tickets():
    return csv.read_csv(TICKETS)


@pytest.fixture
def encoded(monkeypatch):
    """The texts that the encoder is given."""
    texts, vectors = [], Encoder._vectors
    monkeypatch.setattr(Encoder, "_vectors", lambda self, some: texts.extend(some.to_list()) or vectors(self, some))
    return texts


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    out = tmp_path_factory.mktemp("taught") / "out"
    assert cli.main(["run", str(TICKETS), "--unlabelled", str(LOGS), "--output", str(out)]) == 0
    return out


def test_the_pool_gives_rightly_labelled_rows_that_name_their_place(taught, verify):
    found = made(table_of(taught), "retrieve")
    assert len(found) >= 55 and len({row["text"] for row in found}) == len(found) and verify(taught) == []
    assert np.mean([TRUTH.get(row["text"]) == row["label"] for row in found]) >= 0.9
    assert not {row["text"] for row in found} & {*MONDAY[-4:], *TUESDAY[-4:]}
    for row in found:
        assert Path(row["aug_source"]).read_text().splitlines()[row["aug_row"]] == row["text"]
        assert 0.5 < row["aug_confidence"] <= 1


def test_every_class_keeps_its_weight_and_every_pool_row_is_counted(taught):
    dataset, counts = varitext.load(taught), json.loads((taught / "_manifest.json").read_text())["counts"]
    sizes = Counter(tickets()["label"].to_pylist())
    assert totals(table_of(taught)) == pytest.approx(sizes) and dataset.total_weight == pytest.approx(48)
    assert totals(dataset.reweight(0.9).to_arrow()) == pytest.approx(sizes)
    assert dataset.originals()["aug_weight"] == pytest.approx([1] * 48)
    assert sum(count for name, count in counts.items() if name.endswith("/retrieve")) == len(MONDAY + TUESDAY)
    assert list(dataset) == dataset.to_arrow().to_pylist() and len(dataset) == len(list(dataset.to_torch()))


def test_the_same_rows_come_whatever_the_slices_or_the_interface(taught, out, run):
    run(TICKETS, out, "--unlabeled", LOGS / "tuesday.txt", "--unlabelled", LOGS / "monday.txt", "--workers", 1)
    in_process = varitext.Augmenter(unlabelled=str(LOGS)).augment(tickets())
    expected, *others = (
        sorted((row["text"], row["label"], row["aug_weight"]) for row in table.to_pylist())
        for table in (table_of(taught), table_of(out), in_process)
    )
    for other in others:
        assert [row[:2] for row in other] == [row[:2] for row in expected]
        assert [row[2] for row in other] == pytest.approx([row[2] for row in expected], rel=0.02)


def test_split_refuses_and_the_report_shows_the_rows(taught, tmp_path):
    with pytest.raises(UserError, match="column `split`"):
        varitext.load(taught).split()
    assert cli.main(["report", str(taught), "--output", str(tmp_path / "page.html")]) == 0
    page, found = (tmp_path / "page.html").read_text(), made(table_of(taught), "retrieve")
    least_sure = min(found, key=lambda row: row["aug_confidence"])["text"]
    assert least_sure in page and "monday.txt" in page and str(EXAMPLES) not in page


def test_verify_notices_a_lost_shard_of_class_rows_and_a_rerun_restores_it(taught, out, verify):
    shutil.copytree(taught, out)
    next(out.glob("augmented/*")).unlink()
    assert "missing" in verify(out)[0]
    assert cli.main(["run", str(TICKETS), "--unlabelled", str(LOGS), "--output", str(out)]) == 0
    assert verify(out) == [] and table_of(out) == table_of(taught)


def test_a_rerun_encodes_only_what_is_new(tmp_path, out, run, encoded, verify):
    few, logs = tickets().to_pylist(), tmp_path / "logs"
    logs.mkdir()
    shutil.copy(LOGS / "monday.txt", logs)
    source = write_csv(tmp_path / "few.csv", few[:38])
    run(source, out, "--unlabelled", logs)
    assert run(source, out, "--unlabelled", logs)["status"] == "up to date"
    encoded.clear()
    shutil.copy(LOGS / "tuesday.txt", logs)
    run(source, out, "--unlabelled", logs)
    assert set(encoded) == set(TUESDAY) - set(MONDAY)
    encoded.clear()
    run(write_csv(source, few), out, "--unlabelled", logs)
    assert sorted(encoded) == sorted(row["text"] for row in few[38:]) and verify(out) == []
    assert sum(totals(table_of(out)).values()) == pytest.approx(48)


def test_the_cache_keeps_within_its_bound(out, run):
    summary = run(TICKETS, out, "--unlabelled", LOGS, "--vector-cache", 0.0001)
    assert 0 < sum(path.stat().st_size for path in out.glob("_work/vectors/*")) <= 100_000
    assert summary["kept_by_edit"]["retrieve"] >= 55


def test_no_held_out_text_is_retrieved_or_teaches(tmp_path, out, run, encoded):
    labelled = [row | {"split": "train", "customer": "c1"} for row in tickets().to_pylist()]
    labelled += [{"text": text.upper(), "label": "billing", "split": "validation"} for text in MONDAY[:4]]
    (tmp_path / "test.txt").write_text("\n".join(MONDAY[4:8]))
    source = write_csv(tmp_path / "few.csv", labelled)
    summary = run(source, out, "--unlabelled", LOGS, "--held-out", tmp_path / "test.txt")
    assert summary["dropped"]["held_out"] == 9  # Tuesday repeats one.
    assert not {text.lower() for text in encoded} & {text.lower() for text in MONDAY[:8]}
    assert {(row["split"], row["customer"]) for row in made(table_of(out), "retrieve")} == {("train", None)}
    assert varitext.load(out, split="validation")["aug_weight"] == [1] * 4
    assert varitext.load(out).total_weight == pytest.approx(48)


def test_a_pool_about_other_things_gives_nothing(tmp_path, out, run):
    summary = run(TICKETS, out, "--unlabelled", write_csv(tmp_path / "stories.csv", rows(150)))
    assert summary["kept_by_edit"] == {"describe": 20} and summary["dropped"]["off_topic"] == 150


def test_a_malformed_row_of_the_pool_is_counted(tmp_path, out, run, refused):
    (path := tmp_path / "pool.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in MONDAY) + "{\n")
    assert "line 41" in refused(TICKETS, out, "--unlabelled", path)
    assert run(TICKETS, out, "--unlabelled", path, "--bad-rows", "skip")["dropped"]["malformed"] == 1


def retrieved(out):
    return {row["text"] for row in made(table_of(out), "retrieve")}


def test_the_corpus_options_do_not_bend_other_files(tmp_path, out, run, refused):
    (source := tmp_path / "few.txt").write_text(
        "".join(f"{row['label']} {row['text']}\n" for row in tickets().to_pylist())
    )
    run(source, out, "--format", "labelled", "--unlabelled", LOGS)
    assert len(retrieved(out)) > 50 and retrieved(out) <= {*MONDAY, *TUESDAY}
    held = write_csv(tmp_path / "held.csv", [{"text": text, "channel": "web"} for text in MONDAY])
    (source := tmp_path / "few.tsv").write_text(
        "".join(f"{row['label']}\t{row['text']}\n" for row in tickets().to_pylist())
    )
    run(source, out, "--columns", "label,text", "--unlabelled", LOGS, "--held-out", held, "--overwrite")
    assert retrieved(out) and not retrieved(out) & set(MONDAY)


def test_a_pool_in_the_input_folder_is_no_corpus_and_its_test_rows_stay_out(tmp_path, out, run, verify):
    write_csv(tmp_path / "in" / "few.csv", [*tickets().to_pylist(), {"text": "Wrong bill.", "label": "Billing"}])
    marked = [{"text": text, "set": ("train", "test")[at % 2]} for at, text in enumerate(MONDAY)]
    logs = write_csv(tmp_path / "in" / "logs" / "a.csv", marked).parent
    (logs / "b.log").write_text("\n\n".join([*TUESDAY, *CLASSES]))
    summary = run(tmp_path / "in", out, "--unlabelled", logs, "--soft-labels", "--copies", 0)
    assert summary["rows"] == 49 and summary["dropped"]["blank"] == len(TUESDAY) + 3 and verify(out) == []
    assert retrieved(out) & set(TUESDAY) and not retrieved(out) & {*MONDAY[1::2], *CLASSES}
    assert {row["label"] for row in made(table_of(out), "describe")} == set(CLASSES)


def test_a_test_file_as_the_pool_gets_a_note(tmp_path):
    pools = [write_csv(tmp_path / name, [{"text": MONDAY[0]}]) for name in ("test.csv", "monday.csv")]
    notes = [find_roles(varitext.Settings(unlabelled=pool), ReadOptions()).pool.notes for pool in pools]
    assert "inflates" in notes[0][0] and not notes[1]


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        (["card_arrival", "PlayMusic", "__label__top-up", "体育"], ["card arrival", "play music", "top up", "体育"]),
        (["0", "-1", "2.5", "LABEL_0", "C12", "A", "true"], [None] * 7),
        (["cluster 0", "cluster 1", "noise"], [None, None, "noise"]),
    ],
)
def test_a_name_is_read_as_words_unless_it_is_a_code(labels, names):
    assert readable_names(labels) == names


def test_codes_need_descriptions(tmp_path, out, run, refused, encoded):
    source = write_csv(tmp_path / "a.csv", [{"text": "Good film.", "label": 1}, {"text": "Dull film.", "label": 0}])
    summary = run(source, out, "--edits", "describe")
    assert summary["kept"] == 0 and "--label-descriptions" in summary["notes"][0]
    described = write_csv(tmp_path / "d.csv", [{"label": 1, "description": text} for text in ("praise", "I liked it")])
    run(source, out, "--edits", "describe", "--label-descriptions", described)
    assert {(row["text"], row["label"]) for row in made(table_of(out), "describe")} == {
        ("praise", "1"),
        ("I liked it", "1"),
    }
    assert totals(table_of(out)) == pytest.approx({"0": 1, "1": 1}) and not encoded
    write_csv(described, [{"label": "good", "description": "praise"}])
    assert "no row has: good" in refused(source, out, "--edits", "describe", "--label-descriptions", described)


def test_a_class_label_is_described_by_its_name():
    datasets = pytest.importorskip("datasets")
    features = datasets.Features(text=datasets.Value("string"), label=datasets.ClassLabel(names=["sad", "glad"]))
    table = datasets.Dataset.from_dict({"text": ["Oh no.", "Oh yes."], "label": [0, 1]}, features).data.table
    found = made(varitext.Augmenter(edits="describe").augment(table), "describe")
    assert {("sad", 0), ("glad", 1)} <= {(row["text"], row["label"]) for row in found}


def test_word_edits_share_what_is_left_to_their_original(out, run, verify):
    run(TICKETS, out, "--edits", "describe,dropout", "--balance")
    table = table_of(out)
    assert made(table, "dropout") and np.ptp(list(totals(table).values())) < 1e-6 and verify(out) == []


@pytest.mark.parametrize(
    ("records", "flags", "cause"),
    [
        ([{"text": "Hello."}], ["--unlabelled", LOGS], "--label-column"),
        ([{"text": "Hello.", "label": "a"}], ["--unlabelled", LOGS], "1 class"),
        ([{"text": "Hello.", "label": "a"}], ["--edits", "retrieve"], "--unlabelled"),
        ([{"text": "Hello.", "label": "a"}], ["--edits", "describe+dropout"], "comma"),
        ([{"text": "Hello.", "label": "a"}], ["--unlabelled", "nowhere"], "nowhere"),
    ],
)
def test_what_cannot_teach_is_refused(tmp_path, out, refused, records, flags, cause):
    assert cause in refused(write_csv(tmp_path / "a.csv", records), out, *flags)


def test_soft_labels_stand_in_the_order_of_the_classes(out, run, verify):
    run(TICKETS, out, "--unlabelled", LOGS, "--edits", "retrieve,dropout", "--soft-labels")
    dataset = varitext.load(out).encode_labels()
    soft, labels = np.array(dataset["aug_probabilities"]), np.array(dataset["label"])
    assert soft.shape == (len(dataset), 4) and soft.sum(1) == pytest.approx(1, abs=1e-5) and verify(out) == []
    assert (soft.argmax(1) == labels).mean() > 0.9 and soft.max(1).min() < 0.9


@given(st.lists(st.integers(1, 500), min_size=2, max_size=5), st.integers(0, 300), st.booleans(), st.randoms())
def test_a_class_weighs_as_its_originals_did(counts, texts, soft, random):
    rng, counts = np.random.default_rng(random.randrange(99)), np.array(counts)
    taken = shares.select(rng.dirichlet([0.3] * len(counts), texts), soft=soft)
    described = rng.integers(len(counts), size=3)
    weights = shares.weigh(counts, described, taken, soft)
    given = np.bincount(np.r_[described, taken.labels], np.r_[weights.descriptions, weights.retrieved], len(counts))
    assert given + weights.originals * counts == pytest.approx(counts) and all((part > 0).all() for part in weights)


@given(st.lists(st.integers(0, 30), min_size=1), st.integers(1, 10), st.integers(1, 10))
def test_candidates_stay_bounded_however_they_merge(keys, size, limit):
    table = pa.table(
        {
            "key": np.array(keys, np.uint64),
            "text": ["a"] * len(keys),
            "source": ["s"] * len(keys),
            "row": range(len(keys)),
        }
    )
    parts = [pool.merge([pool.Candidates(table[at : at + size], limit)]) for at in range(0, len(keys), size)]
    found = pool.merge(parts[::-1]).rows
    assert found["row"].to_pylist() == [keys.index(key) for key in sorted(set(keys))[:limit]]


def reviews(count):
    """The last word alone gives the label."""
    words = {"1": ("wonderful", "superb", "delightful"), "0": ("dreadful", "boring", "awful")}
    return [
        {"text": f"{' '.join(row['text'].split()[:7])} was {words[str(at % 2)][at % 3]}", "label": str(at % 2)}
        for at, row in enumerate(rows(count))
    ]


def run_filtered(capsys, source, out, *flags):
    line = ["run", source, "--output", out, "--edits", "dropout", "--copies", 1, "--min-similarity", 0.3, *flags]
    assert cli.main([*map(str, line), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_the_label_check_keeps_the_head_of_the_first_run(tmp_path, out, capsys):
    def lost(output):
        copies = made(table_of(output), "dropout")
        return np.mean([row["text"].split()[-1] not in verdicts for row in copies])

    records = reviews(230)
    verdicts, source = {row["text"].split()[-1] for row in records}, write_csv(tmp_path / "in" / "a.csv", records[:200])
    summary = run_filtered(capsys, source.parent, out)
    assert "head" in summary["label_check"] and summary["dropped"]["label_changed"] > 10 and summary["kept"] > 195
    assert run_filtered(capsys, source, tmp_path / "free", "--no-label-check")["label_check"] is None
    assert lost(out) < 0.7 * lost(tmp_path / "free")
    head = json.loads((out / "_manifest.json").read_text())["checker"]
    write_csv(source.with_name("b.csv"), records[200:])
    assert run_filtered(capsys, source.parent, out)["rows_processed"] == 30
    assert json.loads((out / "_manifest.json").read_text())["checker"] == head


def test_too_few_rows_get_no_label_check_until_an_overwrite_finds_enough(tmp_path, out, capsys):
    summary = run_filtered(capsys, write_csv(tmp_path / "a.csv", reviews(40)), out)
    assert summary["label_check"].startswith("off") and "label_changed" not in summary["dropped"]
    assert (
        "head" in run_filtered(capsys, write_csv(tmp_path / "a.csv", reviews(200)), out, "--overwrite")["label_check"]
    )


@pytest.mark.slow
def test_a_fine_tuned_classifier_labels_the_pool_and_checks_the_copies(tmp_path, out, run, refused, verify):
    from transformers import pipeline

    records = reviews(80)
    pq.write_table(pa.Table.from_pylist(records[20:]).select(["text"]), tmp_path / "pool.parquet")
    flags = ["--classifier", SENTIMENT, "--soft-labels", "--unlabelled", tmp_path / "pool.parquet"]
    summary = run(write_csv(tmp_path / "a.csv", records[:20]), out, *flags, "--edits", "retrieve,dropout")
    assert summary["kept_by_edit"]["retrieve"] > 30 and summary["dropped"]["label_changed"] and verify(out) == []
    table = table_of(out)
    verdicts = pipeline("text-classification", SENTIMENT)(table["text"].to_pylist())
    positive = [each["score"] if each["label"] == "POSITIVE" else 1 - each["score"] for each in verdicts]
    assert [shares[1] for shares in table["aug_probabilities"].to_pylist()] == pytest.approx(positive, abs=0.02)
    assert "NEGATIVE, POSITIVE" in refused(TICKETS, tmp_path / "other", "--classifier", SENTIMENT)
