"""Training and running with the real encoder."""

import json
import pickle
import shutil
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pytest
import safetensors.numpy
from policy_tools import QUICK, TICKETS

import varitext
from pipelines.cli import main
from varitext import Augmenter
from varitext.agent.folder import check_output, load_weights, policy_digest, read_description, write_policy
from varitext.agent.network import affine
from varitext.config.settings import ENGLISH_ENCODER
from varitext.encoder import load_encoder
from varitext.errors import UserError
from varitext.kernel.resolving import resolved, settings_from
from varitext.models.hub import find_model
from varitext.policy.task import USUAL_EDITS
from varitext.policy.training import train_policy

JUDGE = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def families(table, column="text"):
    """Each original's text, with its copies."""
    rows = table.to_pylist()
    texts, copies = {row["aug_id"]: row[column] for row in rows}, defaultdict(list)
    for row in rows:
        if row["aug_kind"] == "augmented":
            copies[texts[row["aug_parent"]]].append(row)
    return copies


def texts_of(table):
    return {text: [copy["text"] for copy in copies] for text, copies in families(table).items()}


def altered(policy, tmp_path, **changes):
    folder = shutil.copytree(policy, tmp_path / "altered")
    (folder / "policy.json").write_text(json.dumps(json.loads((policy / "policy.json").read_text()) | changes))
    return folder


def test_the_folder_holds_the_policy_its_head_and_its_record(policy):
    assert {path.name for path in policy.iterdir()} == {"policy.json", "policy.safetensors", "learning_curve.svg"}
    stored = json.loads((policy / "policy.json").read_text())
    assert (stored["format_version"], stored["encoder"], stored["min_similarity"]) == (2, ENGLISH_ENCODER, 0.75)
    assert list(stored["held_out"]) == ["learned", "random", *USUAL_EDITS, "random_mode"]
    assert stored["held_out"]["dropout"]["action_shares"]["dropout"] == 1
    assert all(row["label_flips"] == 0 and row["cosine"] >= 0.75 for row in stored["held_out"].values())
    weights = safetensors.numpy.load_file(policy / "policy.safetensors")
    assert weights["head.weight"].shape == (len(stored["classes"]), 384)
    assert ElementTree.parse(policy / "learning_curve.svg").getroot().tag.endswith("svg")


def test_a_policys_copies_keep_the_guarantees(policy, tickets):
    table = pa.concat_tables([tickets[:8], pa.table({"text": [None, " ", "not"], "label": ["billing"] * 3})])
    result = Augmenter(policy=policy, copies=3).run(table)
    assert result.originals.select(table.column_names) == table
    assert result.originals["aug_weight"].to_pylist()[8:] == [1, 1, 1]
    assert result.counts["kept/policy"] == len(result.copies) > 16
    assert result.counts["dropped/nothing_to_edit/policy"] == 9
    assert max(map(len, result.copies["aug_edits"].to_pylist())) > 1

    head = safetensors.numpy.load_file(policy / "policy.safetensors")
    for original, copies in families(pa.concat_tables(result[:2])).items():
        texts = [original, *(copy["text"] for copy in copies)]
        vectors = load_encoder(ENGLISH_ENCODER).embed(texts)
        assert len(set(texts)) == len(texts)
        assert sum(copy["aug_weight"] for copy in copies) == pytest.approx(0.5)
        assert [copy["aug_similarity"] for copy in copies] == pytest.approx(vectors[1:] @ vectors[0], abs=1e-4)
        assert all(copy["aug_similarity"] >= 0.75 and {*copy["aug_edits"]} <= {*USUAL_EDITS} for copy in copies)
        assert len(set(affine(vectors, head, "head").argmax(axis=1))) == 1


def test_copies_depend_on_the_seed_and_on_no_batch_or_thread(policy, tickets):
    augmenter = Augmenter(policy=policy, copies=2)
    whole, twin = texts_of(augmenter.augment(tickets[:4])), pickle.loads(pickle.dumps(augmenter))
    with ThreadPoolExecutor(2) as pool:
        parts = list(pool.map(twin.augment, [tickets[3:4], tickets.take([2, 1, 0])]))
    assert texts_of(parts[0]) | texts_of(parts[1]) == whole
    assert texts_of(augmenter.augment(tickets[:4], epoch=1)) != whole


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"min_similarity": 0.8}, "trained at the threshold 0.75, but this run has --min-similarity 0.8"),
        ({"no_filter": True}, "needs the encoder"),
        ({"language": "de"}, "trained on the language en"),
        ({"text_column": ["premise", "hypothesis"]}, "trained on text, but this run has 2"),
    ],
)
def test_a_mismatch_is_refused(policy, keywords, message):
    with pytest.raises(UserError, match=message):
        Augmenter(policy=policy, **keywords)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"encoder_revision": "0" * 40}, "at revision 000000000000, but this run has"),
        ({"encoder": "/gone/encoder"}, "give its new place with --encoder"),
        ({"format_version": 3}, "format version 3.*Upgrade"),
        ({"steps": "many"}, "damaged: steps is 'many'"),
        ({"edits": ["dropout"]}, "does not fit"),
        ({"weights_sha256": "0"}, "policy.safetensors .* is not the one"),
    ],
)
def test_a_folder_that_cannot_be_trusted_is_refused(policy, tmp_path, changes, message):
    with pytest.raises(UserError, match=message):
        Augmenter(policy=altered(policy, tmp_path, **changes)).augment(["The parcel was late."])


def test_a_folder_without_a_policy_is_named(tmp_path):
    with pytest.raises(UserError, match=r"has no policy\.json"):
        Augmenter(policy=tmp_path)


def test_a_run_takes_its_settings_from_the_policy(policy, tmp_path):
    settings = resolved(settings_from({"policy": altered(policy, tmp_path, synonyms="uniform")}))
    assert (settings.min_similarity, settings.synonyms, settings.encoder) == (0.75, "uniform", ENGLISH_ENCODER)


def test_the_digest_follows_what_shapes_the_copies(policy, tmp_path):
    assert policy_digest(str(altered(policy, tmp_path / "a", held_out={}))) == policy_digest(str(policy))
    assert policy_digest(str(altered(policy, tmp_path / "b", steps=5))) != policy_digest(str(policy))


@pytest.mark.parametrize(
    ("columns", "flags", "message"),
    [
        ({"topic": ["a", "b"] * 15}, [], "--label-column, or give a fine-tuned model with --classifier"),
        ({"label": ["a"] * 30}, [], "has 1 distinct value"),
        ({"label": list(range(30))}, [], "has 30 distinct values"),
        ({"label": ["a", "b", None] * 10}, ["--skip", "label=b"], "30 rows give 10"),
        ({"label": ["a", "b"] * 15}, ["--no-filter"], "Leave out --no-filter"),
        ({"label": ["a", "b"] * 15}, ["--classifier", "/gone/model"], "The classifier /gone/model"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(tmp_path, capsys, columns, flags, message):
    rows = pa.table({"text": [f"this is text number {n}" for n in range(30)], **columns}).to_pylist()
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert main(["train-policy", str(tmp_path / "in.jsonl"), "--output", str(tmp_path / "out"), *flags]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_an_earlier_policy_or_a_file_is_not_replaced_unasked(policy, tickets):
    with pytest.raises(UserError, match="--overwrite"):
        train_policy(tickets, policy)
    with pytest.raises(UserError, match="cannot be written"):
        train_policy(tickets, policy / "policy.json")


@pytest.mark.slow
def test_the_commands_train_preview_run_and_verify(policy, tmp_path):
    def command(*arguments):
        done = subprocess.run(
            [sys.executable, "-m", "pipelines.cli", *map(str, arguments)], capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done

    flags = [f"--{name.replace('_', '-')}={value}" for name, value in QUICK.items()]
    trained = command("train-policy", TICKETS, "--output", tmp_path / "p", "--min-similarity", 0.75, *flags)
    assert "held-out return" in trained.stderr
    assert all(f"\n{name} " in trained.stdout for name in ("learned", "random", *USUAL_EDITS))
    ours, theirs = (safetensors.numpy.load_file(place / "policy.safetensors") for place in (tmp_path / "p", policy))
    assert ours["head.weight"] == pytest.approx(theirs["head.weight"], abs=0.05)

    assert "dropout" in command("preview", TICKETS, "--policy", tmp_path / "p").stdout
    summary = command("run", TICKETS, "--policy", tmp_path / "p", "--output", tmp_path / "out", "--copies", 1).stdout
    assert "chosen by the policy" in summary
    command("verify", tmp_path / "out")


@pytest.mark.slow
def test_pairs_are_edited_on_both_sides_and_scored_by_the_worse(tickets, tmp_path):
    texts = tickets["text"].to_pylist()[:24]
    table = pa.table({"one": texts, "other": [None, *texts[:0:-1]], "label": ["a", "b"] * 12})
    train_policy(table, tmp_path, text_column=["one", "other"], allow_flips=True, **QUICK)
    made, embed = families(Augmenter(policy=tmp_path).augment(table[:3]), "one"), load_encoder(ENGLISH_ENCODER).embed
    assert len(made) == 3
    for row in table[:3].to_pylist():
        for copy in made[row["one"]]:
            cosines = [np.dot(*embed([row[side], copy[side]])) for side in ("one", "other")]
            assert copy["aug_similarity"] == pytest.approx(min(cosines), abs=1e-4)
            assert (copy["other"] is None) == (row["other"] is None)


@pytest.mark.slow
def test_a_language_without_synonyms_has_two_edits(tmp_path):
    texts = [
        f"Das {thing} kam heute {how} an"
        for thing in ("Paket", "Buch", "Geld", "Bild")
        for how in ["früh", "spät", "heil", "nass", "kaputt"]
    ]
    table = {"text": texts, "label": ["a", "b"] * 10}
    stored = train_policy(table, tmp_path, language="de", encoder=ENGLISH_ENCODER, **QUICK)
    assert stored["edits"] == ["dropout", "shuffle"]
    edits = Augmenter(policy=tmp_path, language="de").augment(texts[:4])["aug_edits"].to_pylist()
    assert {edit for stack in edits for edit in stack} == {"dropout", "shuffle"}


@pytest.mark.slow
def test_a_fine_tuned_classifier_gives_the_state_and_the_prediction(tickets, tmp_path):
    import transformers

    texts = tickets["text"].to_pylist()[:24]
    stored = train_policy(texts, tmp_path, classifier=JUDGE, **QUICK)
    assert (stored["classes"], stored["classifier_accuracy"]) == (["NEGATIVE", "POSITIVE"], None)
    assert safetensors.numpy.load_file(tmp_path / "policy.safetensors")["policy.0.weight"].shape == (64, 22 + 768)

    judge = transformers.pipeline("text-classification", str(find_model(JUDGE).folder), device="cpu")
    made = texts_of(Augmenter(policy=tmp_path, copies=2).augment(texts[:6]))
    assert len(made) >= 5
    for original, copies in made.items():
        assert len({verdict["label"] for verdict in judge([original, *copies])}) == 1


@pytest.mark.slow
def test_the_classifier_agrees_with_transformers_and_must_be_fine_tuned():
    import transformers

    from varitext.agent.network import softmax
    from varitext.models.sequence_classifier import load_classifier

    texts = ["A long , dull and rather pointless film .", "Fine.", "so so " * 400, ""]
    judge = transformers.pipeline("text-classification", str(find_model(JUDGE).folder), device="cpu")
    ours = softmax(load_classifier(JUDGE, "cpu")([texts])[:, :2]).max(axis=1)
    assert ours == pytest.approx([verdict["score"] for verdict in judge(texts, truncation=True)], abs=1e-4)
    with pytest.raises(UserError, match=r"lack classifier.*fine-tuned"):
        load_classifier(ENGLISH_ENCODER, "cpu")


def test_a_policy_can_lie_in_a_store(policy):
    described, url = read_description(str(policy)), "memory://policies/one"
    check_output(url, overwrite=False)
    write_policy(url, described, load_weights(str(policy), described), "<svg/>", {})
    assert policy_digest(url + "/") == policy_digest(str(policy))
    assert Augmenter(policy=url).settings.min_similarity == 0.75


def test_a_policy_learns_on_any_word_edits_with_their_options(tickets, tmp_path):
    class Hesitate(varitext.WordEdit, name="hesitate"):
        def replace(self, word, rng):
            return f"um {word}"

    options = {"edits": "typo,hesitate", "edit_option": "typo.keyboard=azerty", "min_similarity": 0.6}
    assert train_policy(tickets, tmp_path, **options, **QUICK)["edits"] == ["typo", "hesitate"]
    augmenter = Augmenter(policy=tmp_path)
    made = augmenter.augment(tickets.slice(0, 10))["aug_edits"].to_pylist()
    assert {edit for stack in made for edit in stack} == {"typo", "hesitate"}
    assert augmenter.editor.edit("typo").options.keyboard == "azerty"
    with pytest.raises(UserError, match="stacks its edits itself"):
        train_policy(tickets, tmp_path, edits="typo+dropout")
