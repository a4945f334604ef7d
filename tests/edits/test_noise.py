import json
import re
from collections import Counter

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from varitext import Augmenter
from varitext.edits._spellings import listed
from varitext.errors import UserError
from varitext.languages import get_language
from varitext.lexicon.wordlists import is_offensive

NOISE = ("typo", "case", "punctuation", "abbreviate", "ocr")
CHAINS = (*NOISE, "+".join(NOISE), "typo+dropout", "shuffle+ocr+case")
ENGLISH = get_language("en")


def noisy(edits, text, copies=200, **keywords):
    return Augmenter(edits=edits, copies=copies, **keywords).copies(text)


@pytest.mark.parametrize("edit", NOISE)
def test_noise_touches_the_label_and_names_and_loads_no_encoder(edit):
    augmenter = Augmenter(edits=edit, copies=50, strength=1)
    made = augmenter.augment([{"text": "Why is Monday's payment late, California?", "label": "payment"}]).to_pylist()[
        1:
    ]
    assert made and all(row["aug_similarity"] is None for row in made) and "encoder" not in vars(augmenter)
    assert any("Monday's" not in row["text"] or "payment" not in row["text"] for row in made)


@pytest.mark.parametrize("edits", CHAINS)
def test_facts_and_protected_text_stay(edits):
    text = (
        "Please never send 1,250.50 to {userName}, or 3, 4 miles to a.B@example.org: Acme, Inc. does not want twenty."
    )
    copies = noisy(edits, text, strength=1, protect="Acme, Inc.", no_filter=True)
    assert copies
    for copy in copies:
        assert all(part in copy for part in ("1,250.50", "{userName}", "3, 4", "a.B@example.org", "Acme, Inc."))
        words = Counter(re.findall(r"\w+", copy.lower()))
        assert words["never"] == words["not"] == words["twenty"] == words["miles"] + words["mi"] == 1
        assert "abbreviate" in edits or re.findall(r"\d+", copy) == re.findall(r"\d+", text)


def test_case_gives_both_cases_and_no_other():
    assert sorted(noisy("case", "Été in Köln, at http://a.b/C", 2)) == [
        "ÉTÉ IN KÖLN, AT http://a.b/C",
        "été in köln, at http://a.b/C",
    ]
    assert all(
        noisy("case", f"play {word}", 1) == [f"PLAY {word.upper()}"]
        for word in sorted(ENGLISH.function_words - ENGLISH.negations)[40:80]
        if word.isalpha()
    )
    assert noisy("case", "It draws 5 mW") == noisy("case", "It draws 5 mW", 2) and all(
        "5 mW" in c for c in noisy("case", "It draws 5 mW")
    )


def test_mixed_case_adds_capitals_only_at_the_starts_of_words():
    copies = set(noisy("case", "été at http://a.b in köln", edit_option="case.mixed=true"))
    mixed = {f"Été {a}t http://a.b {i}n {k}öln" for a in "aA" for i in "iI" for k in "kK"}
    assert copies == {*mixed, "ÉTÉ AT http://a.b IN KÖLN"}


def test_case_alone_always_changes_its_text_even_beside_a_chain():
    texts = [f"play some {word} music" for word in sorted(ENGLISH.function_words) if word.isalpha()]
    assert (
        not Augmenter(edits="case,typo+case", copies=1)
        .run(pa.table({"text": texts}))
        .counts["dropped/nothing_to_edit/case"]
    )


def test_in_a_chain_some_copies_keep_their_case():
    assert {copy.isupper() for copy in noisy("typo+case", "please play some music", 20)} == {True, False}


@pytest.mark.parametrize(
    ("text", "copies"),
    [
        ("Really?", {"Really", "Really??", "Really ?"}),
        ("so , yes", {"so yes", "so ,, yes"}),
        ("I can't", {"I cant"}),
        ("well-known", {"well known"}),
        ("who're", set()),
        ("non-stop 3, 4 -5 :) &amp; 5. Mai", set()),
    ],
)
def test_punctuation(text, copies):
    assert set(noisy("punctuation", text)) == copies


def test_punctuation_without_spaces():
    assert set(noisy("punctuation", "你好，世界", language="zh")) == {"你好世界", "你好，，世界"}


@pytest.mark.parametrize(
    ("text", "copies"),
    [
        ("Please", {"Pls", "Plz"}),
        ("PLEASE COME", {"PLS COME", "PLZ COME"}),
        ("as soon as possible", {"asap"}),
        ("go to bed", {"go 2 bed"}),
        ("5 to 6 for 100", set()),
        ("twenty two", set()),
        ("two cats", {"2 cats"}),
    ],
)
def test_abbreviate(text, copies):
    assert set(noisy("abbreviate", text)) == copies


@pytest.mark.parametrize("table", ["abbreviations", "misspellings"])
def test_no_listed_spelling_negates_or_offends(table):
    for old, news in listed(table).items():
        for word in " ".join([old, *news]).split():
            assert word not in ENGLISH.negations and not is_offensive(word), old
        assert ENGLISH.number_words.isdisjoint(news) and old not in news


def test_ocr_misreads_shapes_and_writes_digits_only_if_asked():
    assert {"rnodel", "moclel", "modeI"} <= set(noisy("ocr", "model")) and "Munchen" in noisy("ocr", "München")
    assert "not" not in noisy("ocr", "hot") and not any(re.search(r"\d", copy) for copy in noisy("ocr", "hello"))
    assert {"he1lo", "hell0"} <= set(noisy("ocr", "hello", edit_option="ocr.digits=true"))


@pytest.mark.parametrize(
    ("edit", "language", "said"), [("ocr", "ja", "with spaces"), ("abbreviate", "de", "knows English")]
)
def test_a_language_that_an_edit_lacks_is_refused(edit, language, said):
    with pytest.raises(UserError, match=said):
        Augmenter(edits=edit, language=language)


@given(st.sampled_from(CHAINS), st.text() | st.text("ab'-é\u0301яİß𐐨 .,?，你1", max_size=40))
def test_any_text_gives_new_texts_whatever_its_neighbours(edits, text):
    augmenter = Augmenter(edits=edits, strength=1, no_filter=True)
    copies = augmenter.copies(text)
    assert text not in copies and len(set(copies)) == len(copies)
    made = augmenter.augment(["Thank you,", text, "are you there"]).to_pylist()[3:]
    assert [row["text"] for row in made if row["aug_parent"] == "1"] == copies


def test_a_word_that_noise_changed_stays_for_the_rest_of_a_chain():
    for copy in noisy(
        "typo+dropout",
        "tell us where the card went",
        30,
        strength=1,
        no_filter=True,
        edit_option="typo.mistakes=doubled",
    ):
        assert "where" in re.sub(r"(.)\1", r"\1", copy)


def letters(text):
    return re.sub(r"(.)\1+", r"\1", re.sub(r"\W", "", text.lower()))


TRACEABLE = {"edit_option": "typo.mistakes=doubled,joined,split", "copies": 30, "strength": 0.6, "no_filter": True}


@pytest.mark.parametrize("edits", ["typo", "typo+case+punctuation", "dropout+typo", "typo+dropout"])
def test_tags_follow_their_words(edits):
    row = {
        "tokens": ["Fly", "from", "Zürich", "Airport", ",", "quickly", "to", "Saint-Denis", "Monday", "morning", "!"]
    }
    row["tags"] = ["O", "O", "B-from", "I-from", "O", "O", "O", "B-to", "B-day", "I-day", "O"]
    made = Augmenter(edits=edits, **TRACEABLE).augment([row]).to_pylist()[1:]
    assert len({len(copy["tokens"]) for copy in made}) > 1 and any("Zürich" not in copy["tokens"] for copy in made)
    for copy in made:
        tagged = list(zip(copy["tokens"], copy["tags"], strict=True))
        assert [tag for tag in copy["tags"] if tag[0] == "B"] == ["B-from", "B-to", "B-day"]
        for kind, phrase in {"from": "zürichairport", "to": "saintdenis", "day": "mondaymorning"}.items():
            assert letters("".join(token for token, tag in tagged if tag[2:] == kind)) == phrase


TEXT = "😀 Go to Zürich Airport, then home."
SPAN = {"start": 8, "end": 22, "text": "Zürich Airport", "label": "LOC"}


@pytest.mark.parametrize(
    ("cell", "read"),
    [
        ([SPAN], lambda text, cell: (text[cell[0]["start"] : cell[0]["end"]], cell[0]["text"])),
        (json.dumps([SPAN]), lambda text, cell: (text[(s := json.loads(cell)[0])["start"] : s["end"]], s["text"])),
        ([{"start": 8, "length": 14}], lambda text, cell: [text[cell[0]["start"] :][: cell[0]["length"]]]),
        (
            {"answer_start": [8], "text": ["Zürich Airport"]},
            lambda text, cell: (text[cell["answer_start"][0] :][: len(cell["text"][0])], cell["text"][0]),
        ),
    ],
)
@pytest.mark.parametrize("named", [None, "spans"])
def test_offsets_lengths_and_quotes_follow_their_span(cell, read, named):
    made = Augmenter(edits="typo+case", spans_column=named, **TRACEABLE).augment([{"text": TEXT, "spans": cell}])
    found = [set(read(copy["text"], copy["spans"])) for copy in made.to_pylist()[1:]]
    assert all(len(one) == 1 and letters(min(one)) == "zürichairport" for one in found)
    assert len({len(min(one)) for one in found}) > 1


@pytest.mark.parametrize("more", [{"answer": "Zürich Airport"}, {"spans": "T1 LOC 8 22 Zürich Airport"}])
def test_a_phrase_that_cannot_be_rewritten_stays(more):
    made = Augmenter(edits="typo+case", **TRACEABLE).augment([{"text": TEXT} | more]).to_pylist()
    assert len(made) > 9 and all("Zürich Airport" in row["text"] for row in made)


def test_the_offsets_of_a_turn_follow_its_noise():
    turns = [{"role": "user", "content": TEXT, "spans": [SPAN]}, {"role": "user", "content": "ok", "spans": []}]
    made = Augmenter(edits="typo", text_column="chat[].content", **TRACEABLE).augment([{"chat": turns}]).to_pylist()
    quotes = []
    for row in made:
        (span,), text = row["chat"][0]["spans"], row["chat"][0]["content"]
        assert text[span["start"] : span["end"]] == span["text"]
        quotes.append(span["text"])
    assert len(set(quotes)) > 3


@pytest.mark.parametrize("tags", ["I-LOC B-LOC O I-LOC", "B-LOC I-LOC O I-LOC", "LOC LOC O LOC"])
def test_no_lost_mark_merges_two_entities(tags):
    row = {"tokens": ["Paris", "Texas", ",", "London"], "tags": tags.split()}
    made = Augmenter(edits="punctuation", copies=20).augment([row])["tokens"].to_pylist()
    assert made[1:] == [["Paris", "Texas", ",,", "London"]]


def test_the_mark_after_a_negation_is_never_lost():
    assert set(noisy("punctuation", "No, money went")) == {"No,, money went", "No , money went"}


@pytest.mark.parametrize(
    ("edit", "kept"), [("typo", "twenty-five"), ("ocr", "five-star"), ("case", "5 Mb"), ("case", "3 MW")]
)
def test_numbers_with_hyphens_and_the_case_of_units_stay(edit, kept):
    copies = noisy(edit, f"Give about {kept} today", strength=1)
    assert copies and all(f" {kept} " in copy for copy in copies)


@pytest.mark.parametrize("named", [None, "spans"])
def test_a_length_beside_an_end_follows(named):
    rows = [{"text": TEXT, "spans": [SPAN | {"length": 14}]}]
    spans = [
        row["spans"][0] for row in Augmenter(edits="typo", spans_column=named, **TRACEABLE).augment(rows).to_pylist()
    ]
    assert len({span["length"] for span in spans}) > 1
    assert all(span["length"] == span["end"] - span["start"] == len(span["text"]) for span in spans)


def test_no_join_is_tried_between_two_entities():
    row = {"tokens": ["Paris", "Monday"], "tags": ["B-city", "B-day"]}
    counts = Augmenter(edits="typo", edit_option="typo.mistakes=joined,doubled").run(pa.Table.from_pylist([row])).counts
    assert counts["kept/typo"] == 4 and not counts["dropped/misaligned/typo"]


@pytest.mark.parametrize("edit", ["typo", "dropout"])
@pytest.mark.parametrize("named", [None, "spans"])
def test_every_span_of_a_long_document_follows(edit, named):
    text, spans = "", []
    for number in range(600):
        for before, phrase in ((" then kindly rate ", f"Café {'abc'[number % 3]}"), (" with ", str(number % 7))):
            spans.append({"start": len(text + before), "end": len(text := text + before + phrase), "text": phrase})
    made = Augmenter(edits=edit, no_filter=True, spans_column=named).augment([{"text": text, "spans": spans}])
    assert len(made) == 5
    for row in made.to_pylist():
        assert [row["text"][span["start"] : span["end"]] for span in row["spans"]] == [s["text"] for s in row["spans"]]


def test_a_date_in_a_span_is_no_pair_of_offsets():
    text = "Book it Monday for May 6, 8 at noon"
    spans = [{"start": text.index(p), "end": text.index(p) + len(p), "text": p} for p in ("Monday", "May 6, 8")]
    others = [{"text": TEXT, "spans": [{key: SPAN[key] for key in spans[0]}]}] * 3
    assert len(Augmenter(edits="typo").augment([*others, {"text": text, "spans": spans}])) == 20


def test_a_span_whose_text_is_a_number_is_no_token_number():
    text = "rate this 1 out of 6 and this 2 out of 6 and this 3 out of 6"
    spans = [{"start": at.start(), "end": at.end(), "text": at[0]} for at in re.finditer(r"\d", text)]
    assert len(Augmenter(edits="typo", spans_column="spans").augment([{"text": text, "spans": spans}])) == 5
