import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from varitext import Augmenter
from varitext.errors import UserError
from varitext.languages import get_language
from varitext.lexicon.wordlists import is_offensive

SLIPS = "typo.mistakes=neighbour,swapped,doubled,missing"


def typos(text, copies=300, **keywords):
    augmenter = Augmenter(edits="typo", copies=copies, **keywords)
    return augmenter.augment([text])["text"].to_pylist()[1:]


def test_all_four_slips_and_no_other():
    near = {f"v{x}zq" for x in "qwsz"} | {f"va{x}q" for x in "asx"} | {f"vaz{x}" for x in "wa"}
    near |= {f"{x}azq" for x in "cbfg"}
    assert set(typos("vazq", edit_option=SLIPS)) == near | {
        "vzaq",
        "vaqz",
        "vaazq",
        "vazzq",
        "vazqq",
        "vzq",
        "vaq",
        "vaz",
    }


@pytest.mark.parametrize(
    ("language", "option", "word", "wanted"),
    [
        ("de", (), "kuzs", "kuts"),
        ("en", "typo.keyboard=azerty", "kuas", "kuzs"),
        ("ru", (), "дом", "дрм"),
    ],
)
def test_the_keyboard_follows_the_language_or_the_option(language, option, word, wanted):
    assert wanted in typos(word, language=language, edit_option=option)


def test_the_share_of_words_varies_around_the_strength():
    text = "these parcels arrived rather late because their drivers ignored signs"
    copies = typos(text, strength=0.3, edit_option=SLIPS)
    changed = [sum(a != b for a, b in zip(text.split(), copy.split(), strict=True)) for copy in copies]
    assert set(changed) == set(range(1, 9)) and 4 < sum(changed) / len(changed) < 5


@pytest.mark.parametrize(
    ("text", "wanted", "never"),
    [
        ("receive", "recieve", ""),
        ("Definitely", "Definately", ""),
        ("relief", "releif", ""),
        ("my playlist", "my play list", ""),
        ("credit card", "creditcard", ""),
        ("notice often", "noti ce often", r"\b(not|no|ten)\b"),
        ("how ever", "how evre", "however"),
    ],
)
def test_misspellings_joins_and_splits(text, wanted, never):
    copies = typos(text, 500)
    assert wanted in copies and not (never and any(re.search(never, copy) for copy in copies))


def test_an_unknown_mistake_is_refused():
    with pytest.raises(UserError, match="neighbour, swapped"):
        typos("hello", edit_option="typo.mistakes=swapped,shouted")


def test_only_facts_and_protected_words_stay():
    text = "Why did Tesco never refund 12.50 to a@example.org, nor two parcels?"
    copies = typos(text, 30, strength=1, protect="refund", edit_option=SLIPS)
    changed = {a for copy in copies for a, b in zip(text.split(), copy.split(), strict=True) if a != b}
    assert changed == {"Why", "did", "Tesco", "parcels?"}


@pytest.mark.parametrize(
    "word", ["now", "note", "nod", "newer", "cent", "won's", "tow", "bit", "now-ish", "shot", "count"]
)
def test_no_slip_gives_a_guarded_or_offensive_word(word):
    copies = typos(word)
    parts = {part for copy in copies for part in (copy, *re.split("[- ]", copy))}
    assert copies and not parts & get_language("en").guarded_words and not any(map(is_offensive, parts))


def test_no_slip_gives_a_negating_affix():
    copies = typos("gelniyor", 1000, language="tr")
    assert "geliyor" in copies and "gelmiyor" not in copies


def test_capitals_stay_capitals():
    assert all(copy.isupper() for copy in typos("TERRIBLE"))
    assert all(copy == copy.capitalize() for copy in typos("Terrible"))


def test_an_accent_stays_on_its_letter():
    copies = typos("de\u0301ja\u0300vu\u0308", edit_option=SLIPS)
    assert copies and {c for copy in copies for c in unicodedata.normalize("NFC", copy) if not c.isascii()} == set(
        "éàü"
    )


@given(st.text() | st.text("ab'-é\u0301я𐐨 .", max_size=30))
def test_only_letters_change(text):
    def rest(text):
        return [c for c in text if unicodedata.category(c)[0] not in "LM" and c not in "\u200c\u200d\u00ad\u2060"]

    assert all(rest(copy) == rest(text) for copy in typos(text, 4, strength=1, edit_option=SLIPS))


def test_a_language_without_spaces_is_refused():
    with pytest.raises(UserError, match="typo is for languages with spaces"):
        typos("包裹到得太晚了", language="zh")
