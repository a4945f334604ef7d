"""A diff shows what an edit did, and no more."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from varitext import Augmenter
from varitext.pages.diffs import MOST_SHOWN, diff

WORDS = ["the", "a", "an", "old", "big", "house", "it's", "well-known", "film,", "good.", "The", "(bad)", "5", "\n"]
TEXTS = st.lists(st.sampled_from(WORDS), min_size=1, max_size=40).map(" ".join)
AUGMENTERS = {edit: Augmenter(edits=[edit], strength=0.5, min_similarity=None) for edit in ("dropout", "inject")}


def shown(original, copy, *kinds):
    return [text for kind, text in diff(original, copy) if kind in kinds]


def real_words(pieces):
    return [word for piece in pieces for word in piece.lower().split() if word not in ("a", "an")]


@given(TEXTS, st.data())
def test_a_deletion_shows_only_removals_and_its_reverse_only_additions(text, data):
    copy = " ".join(word for word in text.split(" ") if data.draw(st.booleans()))
    assert shown(text, copy, "added") == [] and shown(copy, text, "removed") == []


@given(st.text(max_size=60), st.text(max_size=60))
def test_both_texts_can_be_read_from_it(original, copy):
    assert "".join(shown(original, copy, "same", "removed")) == original
    assert "".join(shown(original, copy, "same", "added")) == copy


@settings(deadline=None, max_examples=50)
@given(TEXTS)
def test_real_edits_show_nothing_else_but_capitals_and_articles(text):
    for edit, augmenter in AUGMENTERS.items():
        for copy in augmenter.copies(text):
            pieces = diff(text, copy) if edit == "dropout" else diff(copy, text)
            for (_, before), (kind, added) in zip([("same", ""), *pieces], pieces, strict=False):
                assert kind != "added" or (added.strip() and all(w in before.lower() for w in real_words([added])))


@pytest.mark.parametrize(
    ("original", "copy"),
    [("ฉันชอบหนังเรื่องนี้", "ฉันหนังนี้"), ("我用iPhone和iPad看书", "我用iPhoneiPad看"), ("घर बड़ा है", "घर है")],
)
def test_a_deletion_in_other_scripts(original, copy):
    assert shown(original, copy, "added") == []


def test_a_deletion_from_a_text_that_is_cut():
    text = " ".join(["the", "old", "house", "of", "this", "big", "film"][at * at % 11 % 7] for at in range(MOST_SHOWN))
    for copy in AUGMENTERS["dropout"].copies(text):
        assert shown(text, copy, "added") == [] and diff(text, copy)[-1] == ("same", " …")


def test_a_replacement_is_shown_in_its_place():
    assert diff("a big dog", "a large dog") == [
        ("same", "a "),
        ("removed", "big"),
        ("added", "large"),
        ("same", " dog"),
    ]
