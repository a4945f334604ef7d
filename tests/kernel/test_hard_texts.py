"""Texts that other augmenters mangle."""

import json
import re
from pathlib import Path

import pyarrow as pa
import pytest

from varitext import Augmenter

EDITS = ["substitute", "dropout", "inject", "shuffle"]
CASES = [json.loads(line) for line in Path(__file__).with_name("hard_texts.jsonl").read_bytes().splitlines()]


def copies(text, edits=EDITS, strength=0.5, count=60, **settings):
    augmenter = Augmenter(edits=edits, strength=strength, copies=count, min_similarity=None, **settings)
    return augmenter.augment([text])["text"].to_pylist()[1:]


@pytest.mark.parametrize("strength", [0.1, 0.5, 1])
@pytest.mark.parametrize("case", [case for case in CASES if case["keep"]], ids=lambda case: case["case"])
def test_kept_parts_stand_whole(case, strength):
    made = copies(case["text"], strength=strength)
    assert made
    for copy in made:
        for part in case["keep"]:
            assert copy.count(part) >= case["text"].count(part), copy


@pytest.mark.parametrize("text", ["7/10 ?!", "", "   ", None, "not", "https://example.org/a", "<br />", "NA"])
def test_a_row_with_nothing_to_edit_stays_whole(text):
    table = Augmenter(min_similarity=None).augment([text])
    assert table.select(["text", "aug_weight"]).to_pylist() == [{"text": text, "aug_weight": 1.0}]


@pytest.mark.parametrize(
    ("text", "pair"),
    [
        ("The hotel was not clean and the staff left", "not clean"),
        ("I don’t like the long dull film", "don’t like"),
        ("the film does n't earn its long ending", "does n't earn"),
        ("many movies do n 't play on this player", "n 't play"),
        ("the start was good.Not bad for a cheap film", "Not bad"),
        ("it was good,never dull for a cheap film", "never dull"),
        ("it is NOT cheap to rent a car", "NOT cheap"),
        ("the film 's long ending drags", "film 's"),
        *((f"we can{mark}t like the long dull film", f"can{mark}t like") for mark in "‘ʼ´`"),
    ],
)
def test_a_negation_or_clitic_keeps_its_neighbour(text, pair):
    made = copies(text, ["dropout", "inject", "shuffle"])
    assert made
    assert all(pair in copy for copy in made)


@pytest.mark.parametrize(
    "part",
    [
        "+44 20 7946 0958",
        "1 250 000",
        "twenty five million",
        "$2.5 million",
        "$ 30",
        "3 . 5",
        '<a title="a > big thing" href="x">',
        "<img alt='big > small' src=x>",
        "<!-- a big > small note -->",
        '<a href="open quote>',
    ],
)
def test_numbers_in_pieces_and_whole_tags_are_not_split(part):
    made = copies(f"the big house cost {part} in the small town", strength=0.8)
    assert len(made) > 20
    assert all(part in copy for copy in made)


def test_two_backticks_for_apostrophes_are_no_code():
    assert any("big" not in copy for copy in copies("I`m in a big house and it`s good", ["dropout"]))


@pytest.mark.parametrize("opening", ["I would quickly", "I did not", "it does n't", "we never really", "you can also"])
def test_a_verb_after_adverbs_gets_a_verbs_synonyms(opening):
    def synonyms(before):
        return {copy.split()[-1] for copy in copies(f"{before} change", ["substitute"], 1, 200, protect=before)}

    assert synonyms(opening) == synonyms("we")
    assert "modification" in synonyms("the") - synonyms("we")


def test_guards_can_be_turned_off_but_protection_stays():
    made = copies("the hotel was not very clean", ["dropout"], no_guards=True, protect=["very clean"])
    assert any("not" not in copy for copy in made)
    assert all("very clean" in copy for copy in made)


def test_phrases_and_patterns_are_protected():
    text = "Naïve users love the Big  Red button in the small dark room"
    made = copies(text, protect=["big red BUTTON"], protect_pattern=[r"small \w+"])
    assert made
    assert all("Big  Red button" in copy and "small dark" in copy for copy in made)


def test_only_a_rows_own_label_is_guarded():
    rows = [{"text": "my new cards got lost near the old bank", "label": label} for label in ("lost_card", "other")]
    table = Augmenter(edits=["dropout"], strength=0.6, copies=30, min_similarity=None).augment(rows)
    intact = {"lost_card": set(), "other": set()}
    for row in table.to_pylist()[2:]:
        intact[row["label"]].add({"cards", "lost"} <= set(row["text"].split()))
    assert intact == {"lost_card": {True}, "other": {True, False}}


def test_hugging_face_label_names_are_guarded():
    features = {"info": {"features": {"label": {"names": ["joy", "anger"], "_type": "ClassLabel"}}}}
    table = pa.table(
        {"text": ["I feel real anger about this"], "label": [1]}, metadata={"huggingface": json.dumps(features)}
    )
    made = Augmenter(strength=0.8, copies=30, min_similarity=None).augment(table)
    assert made.num_rows > 10
    assert all("anger" in text for text in made["text"].to_pylist())


def test_synonyms_take_the_case_and_names_stay():
    made = copies("TERRIBLE service. Big mistake to buy an iPhone from Mr. Brown in Turkey", ["substitute"], 1)
    assert made
    for copy in made:
        assert re.fullmatch(r"[A-Z -]+ [a-z -]+\. [A-Z][a-z].* iPhone from Mr\. Brown in Turkey", copy)
        assert not copy.startswith("TERRIBLE") and "Big" not in copy


def test_articles_agree_with_their_new_neighbour():
    for text, expected in [
        ("a big apple", "an apple"),
        ("an old car", "a car"),
        ("A long hour", "An hour"),
        ("an old unicorn", "a unicorn"),
        ("a very uninformed", "an uninformed"),
        ("A BIG APPLE", "AN APPLE"),
        ("a new ATM", "an ATM"),
        ("an old 20p coin", "a 20p coin"),
    ]:
        assert expected in copies(text, ["dropout"], 0.1)
    for copy in copies("We had an awful meal in a big room", ["substitute", "inject"]):
        assert not re.search(r"\ba [ai]|\ban [bcdfglmnprst]", copy), copy


def test_a_sentence_keeps_its_first_capital():
    assert set(copies("The cat sleeps.", ["dropout"], 0.1)) == {"Cat sleeps.", "The sleeps.", "The cat."}
    assert set(copies("The cat", ["shuffle"], 0.1)) == {"Cat the"}
    assert set(copies("I sleep", ["shuffle"], 0.1)) == {"Sleep I"}
    assert set(copies("Über été", ["dropout"], 0.1)) == {"Über", "Été"}


def test_dropout_leaves_no_punctuation_dangling():
    assert set(copies("Well, (good) fun film!", ["dropout"], 1)) == {"Well, (good) fun!", "Well, (good) film!"}


def test_a_shuffle_that_changes_nothing_is_no_copy():
    assert copies("go go go go", ["shuffle"]) == []


@pytest.mark.parametrize("edit", ["shuffle", "inject"])
def test_words_stay_within_their_sentence(edit):
    made = copies("the big car stopped. xq zq wq vq! kq jq<br />the small house fell", [edit], 1)
    assert made
    for copy in made:
        sentences = [sorted(sentence.split()) for sentence in re.split(r"[.!]|<br />", copy)]
        assert sentences[1:3] == [["vq", "wq", "xq", "zq"], ["jq", "kq"]]


@pytest.mark.parametrize(
    ("language", "text", "kept"),
    [
        ("de", "Das Essen war nicht gut und der Kellner kam spät", "nicht gut"),
        ("fr", "Ce film n’est pas bon pour les enfants", "n’est pas bon"),
        ("id", "Makanan di sini tidak enak dan harganya mahal", "tidak enak"),
        ("tr", "Bu filmi gerçekten sevmedim çünkü çok uzundu", "sevmedim"),
        ("zh", "这家酒店的房间不干净，服务员态度也很差。", "不干净"),
        ("ja", "このホテルの部屋はきれいではありません。朝食も高いです。", "ありません"),
    ],
)
def test_other_languages_guard_their_own_negations(language, text, kept):
    made = copies(text, None, language=language)
    assert len(made) > 10
    assert all(kept in copy and set(copy.lower()) <= set(text.lower()) for copy in made)


@pytest.mark.parametrize("unit", ["a", "a ", "{", "<a", "'", "a-", "1,", "a.", "not ", "语", "good film. "])
def test_a_megabyte_of_one_thing(unit):
    text = unit * (2**20 // len(unit))
    table = Augmenter(min_similarity=None).augment([text])
    assert table["text"][0].as_py() == text
    assert sum(table["aug_weight"].to_pylist()) == pytest.approx(1)


@pytest.mark.parametrize("phrase", ["^top", "]end", "-flag", "\\path", "’tis", " Éclair "])
def test_a_protected_phrase_may_begin_with_anything(phrase):
    written = phrase.strip().lower().replace("’", "'")
    made = copies(f"take the {written} big one now", ["dropout"], no_guards=True, protect=[f"{phrase} big"])
    assert made and all(f"{written} big" in copy for copy in made)
