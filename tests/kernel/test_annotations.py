import json

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from varitext import Augmenter, UserError
from varitext.text.bounds import Bounds
from varitext.text.occurrences import occurrences
from varitext.text.ranges import running_total
from varitext.text.search import Phrases, search
from varitext.text.texts import Texts

WORDS = ["the", "a", "big", "car", "film", "Paris", "New", "York", "not", ",", ".", "n't", "é", "@x", "happy", "("]
PHRASE = st.lists(st.sampled_from(WORDS), min_size=1, max_size=3)


def copies(rows, **settings):
    table = Augmenter(min_similarity=None, **{"copies": 12, "strength": 0.5} | settings).augment(rows)
    return [row for row in table.to_pylist() if row["aug_kind"] == "augmented"]


def entities(row):
    found = []
    for token, tag in zip(row["tokens"], row["tags"], strict=True):
        if tag.startswith("B"):
            found.append([tag[2:]])
        if tag != "O":
            assert found[-1][0] == tag[2:]
            found[-1].append(token)
    assert "O I" not in " ".join(["O", *row["tags"]])
    return found


@given(st.lists(st.tuples(PHRASE, st.sampled_from(["", "", "LOC", "PER"])), min_size=1, max_size=8))
def test_tags_line_up_and_entities_stay_whole(parts):
    row = {
        "tokens": [token for tokens, _ in parts for token in tokens],
        "tags": [f"{'I' if n else 'B'}-{kind}" if kind else "O" for tokens, kind in parts for n in range(len(tokens))],
    }
    for copy in copies([row]):
        assert copy["tokens"] != row["tokens"]
        assert entities(copy) == entities(row)


def test_numbered_tags_follow_their_names():
    features = {"info": {"features": {"ner": {"feature": {"names": ["B-LOC", "O", "I-LOC"]}, "_type": "List"}}}}
    data = {"words": [["we", "bought", "a", "big", "house", "in", "New", "York"]], "ner": [[1] * 6 + [0, 2]]}
    made = copies(
        pa.table(data, metadata={"huggingface": json.dumps(features)}), text_column="words", tags_column="ner"
    )
    assert {copy["aug_edits"][0] for copy in made} == {"substitute", "dropout", "inject", "shuffle"}
    for copy in made:
        assert [pair for pair in zip(copy["words"], copy["ner"], strict=True) if pair[1] != 1] == [
            ("New", 0),
            ("York", 2),
        ]


def test_entities_without_b_tags_do_not_merge():
    made = copies([{"tokens": ["Rome", "and", "Oslo", "are", "far"], "tags": ["I-LOC", "O", "I-LOC", "O", "O"]}])
    assert made
    assert all("I-LOC I-LOC" not in " ".join(copy["tags"]) for copy in made)


def test_a_short_entity_inside_new_words_costs_no_copy():
    tokens = ["we", "saw", "a", "big", "house", "and", "a", "fast", "car", "in", "e"]
    row = {"tokens": tokens * 30, "tags": (["O"] * 10 + ["B-LOC"]) * 30}
    made = copies([row], edits="substitute,inject", copies=6, attempts=1)
    assert len(made) == 6 and all(entities(copy) == [["LOC", "e"]] * 30 for copy in made)


@pytest.mark.parametrize(
    ("text", "span", "copy", "moved"),
    [
        ("me some", (0, 2), "some me", [5, 7]),
        ("me some", (5, 7), "some me", [2, 4]),
        ("он и он", (5, 7), "фон он вон и он", [13, 15]),
        ("北京的北京", (3, 5), "在北京的北京", [4, 6]),
        ("me too", (0, 2), "me me too", None),
        ("me too", (0, 2), "meme too", None),
    ],
)
def test_a_span_is_found_again_among_occurrences_of_its_own_kind(text, span, copy, moved):
    texts, edited = Texts.from_list(["x", text]), Texts.from_list([copy])
    found = Bounds.of(texts, [[], [span]]).take(rows := np.array([1])).found_in(edited, texts, rows)
    assert (found.in_characters(edited)[0][0] if found.sound()[0] else None) == moved


@given(st.lists(st.tuples(st.text("ab ", max_size=12), st.lists(st.text("ab ", max_size=3), max_size=5)), min_size=1))
def test_the_search_finds_what_python_finds(rows):
    texts, (data, edges) = Texts.from_list([row[0] for row in rows]), Texts.from_list([p for r in rows for p in r[1]])
    first = running_total(np.array([len(row[1]) for row in rows]))
    found = search(texts, Phrases(first, data, edges[:-1].astype(int), edges[1:].astype(int)))
    for row, (text, phrases) in enumerate(rows):
        for number, phrase in enumerate(phrases, first[row]):
            starts = found.starts[found.phrases == found.same[number]] - texts.offsets[row]
            assert starts.tolist() == (occurrences(text, phrase) if phrase else [])


def test_a_token_with_a_space_keeps_its_row_whole():
    assert copies([{"tokens": ["a", "big car", "stopped"], "tags": ["O", "O", "O"]}]) == []


@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=15), st.data())
def test_spans_move_with_the_text(words, data):
    text = " ".join(words)
    cuts = st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True).map(sorted)
    spans = data.draw(st.lists(cuts, min_size=1, max_size=3))
    for copy in copies([{"text": text, "spans": spans}], spans_column="spans"):
        assert [copy["text"][start:end] for start, end in copy["spans"]] == [text[start:end] for start, end in spans]


TEXT = "The naïve old car was sold, and the old car was soon bought again"


@pytest.mark.parametrize(
    ("value", "start_of"),
    [
        ([{"start": 36, "end": 43, "label": "X"}], lambda value: value[0]["start"]),
        ({"text": ["old car"], "answer_start": [36]}, lambda value: value["answer_start"][0]),
        ([{"text": "old car", "answer_start": 36}], lambda value: value[0]["answer_start"]),
        ('[[36, 43, "X"]]', lambda value: json.loads(value)[0][0]),
    ],
)
def test_each_layout_points_at_the_same_occurrence(value, start_of):
    made = copies([{"text": TEXT, "s": value}], spans_column="s")
    assert len({start_of(copy["s"]) for copy in made}) > 3
    assert all(start_of(copy["s"]) == copy["text"].rindex("old car") for copy in made)


@pytest.mark.parametrize(
    ("row", "settings", "message"),
    [
        ({"text": ["a", "b"]}, {}, "--tags-column"),
        ({"text": "a b", "t": ["O", "O"]}, {"text_column": "text", "tags_column": "t"}, "token lists"),
        ({"tokens": ["a", "b"], "tags": ["O"]}, {}, "2 tokens and 1 tags"),
        ({"tokens": ["a", "b"], "tags": ["DET", "DET"]}, {}, "the tag 'DET'"),
        ({"tokens": ["a"], "tags": [0]}, {}, "label names"),
        ({"tokens": ["a"], "tags": ["O"], "lemmas": ["a"]}, {"tags_column": "tags"}, "--drop-columns lemmas"),
        ({"text": "a b", "s": [[2, 9]]}, {"spans_column": "s"}, "characters 2 to 9"),
        ({"text": "a b", "s": {"text": "b", "answer_start": 0}}, {"spans_column": "s"}, "are 'a', not 'b'"),
        ({"text": "a b", "s": [{"from": 0}]}, {"spans_column": "s"}, "is no span"),
        ({"text": "a b", "s": [[0, 1]]}, {"spans_column": "s", "edits": "backtranslate"}, "backtranslate"),
    ],
)
def test_what_cannot_be_aligned_is_refused(row, settings, message):
    with pytest.raises(UserError, match=message):
        copies([row], **settings)
