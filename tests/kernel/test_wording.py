"""Wording on which a label hangs: negating phrases, amounts, case and quoted passages."""

import functools
import re

import pytest

from varitext import Augmenter
from varitext.text import words as w
from varitext.text.content import Contents
from varitext.text.texts import Texts


@functools.cache
def augmenter(**settings):
    return Augmenter(**{"strength": 0.5, "copies": 60, "min_similarity": None} | settings)


def guarded(text, **settings):
    words = augmenter(**settings).editor.read(Texts.from_list([text]))
    return " ".join(words.spelling(at) for at, flags in enumerate(words.items["flags"]) if flags & w.GUARDED)


def assert_stays(marked, **settings):
    """What stands between two | is whole in every copy, and may change without guards."""
    text, part = marked.replace("|", ""), marked.split("|")[1]
    made = augmenter(**settings).copies(text)
    assert made and [copy for copy in made if part not in copy] == []
    assert any(part not in copy for copy in augmenter(no_guards=True, **settings).copies(text))


@pytest.mark.parametrize(
    ("language", "marked"),
    [
        ("en", "The room was |far from clean|."),
        ("en", "the staff was |anything but helpful| to us"),
        ("en", "the old card is |no longer valid| in shops"),
        ("en", "we passed by |by no means cheap| shops"),
        ("en", "THE FILM |FAILS TO AMUSE| THE KIDS"),
        ("en", "the food was |less  than fresh| that day"),
        ("en", "the parcel has |yet to arrive| at home"),
        ("en", "the long film |lacks charm| and wit"),
        ("en", "the shop is |far from being| a big bargain"),
        ("de", "Das Zimmer war |alles andere als sauber| und laut"),
        ("fr", "La chambre est |loin d’être propre| ce soir"),
        ("es", "El cuarto está |lejos de ser limpio| y bonito"),
        ("it", "La camera era |tutt'altro che pulita| ieri sera"),
        ("id", "Kamar hotel ini |jauh dari bersih| dan nyaman"),
    ],
)
def test_a_negating_phrase_stays_with_its_word(language, marked):
    assert_stays(marked, language=language, edits=("dropout", "shuffle", "inject")[: 2 + (language == "en")])


@pytest.mark.parametrize(
    "text", ["so far, from here on", "we went far away from home", "it is far", "a less good film"]
)
def test_a_part_of_a_phrase_is_free(text):
    assert guarded(text) == ""


@pytest.mark.parametrize(
    ("original", "copy", "survives"),
    [
        ("it was far from clean", "it was clean", False),
        ("it was clean", "it was anything but clean", False),
        ("it was far from clean", "it was not clean", True),
        ("it is by no means cheap", "it is far from cheap", True),
        ("it no longer works", "it does not work anymore", True),
        ("it weighs 5 kg", "it weighs 5 tons", False),
    ],
)
def test_a_rewriting_must_keep_them(original, copy, survives):
    reader = augmenter().editor
    contents = Contents(reader, reader.read(Texts.from_list([original, copy])))
    assert contents.of_text(0).survives_in(contents.of_text(1)) == survives


@pytest.mark.parametrize(
    ("language", "marked"),
    [
        ("de", "Der Konzern meldet |72 Mrd. Dollar| Schulden, und der Umsatz sinkt seit Jahren."),
        ("de", "Das Haus kostet |3,5 Mio. Euro| und steht leer"),
        ("de", "Das Haus kostet |drei Millionen Kronen| und steht leer"),
        ("de", "Das Buch kostet |5,- Euro| und ist neu"),
        ("de", "Der Konzern meldet |€72 Mrd.| und wächst weiter"),
        ("en", "the big box weighs |5 kg| and looks old"),
        ("en", "the big box weighs |five kg| and looks old"),
        ("en", "the big box (|5\u00a0kg|) looks old and bad"),
        ("en", "the price rose |10 per cent| in the old town"),
        ("en", "the small room has |20 square metres| and a bed"),
        ("en", "the small room was |20 °C| at night"),
        ("en", "the old car went |100 km/h| on the road"),
        ("en", "the big firm lost |$5 bn| in the war"),
        ("en", "the big firm paid |USD 50| for the work"),
        ("en", "the big firm paid |2 million dollars| for the work"),
        ("es", "La casa cuesta |5 millones de pesos| y está vacía"),
        ("fr", "La maison coûte |3 millions d'euros| et reste vide"),
        ("ru", "Компания потратила |5 млрд. рублей| на новый завод"),
        ("id", "Harga makanan cuma |Rp. 50 ribu| dan rasanya enak"),
        ("hi", "कंपनी ने इस साल |५० करोड़ रुपये| का नया घर लिया"),
        ("zh", "这家公司今年报告了|72亿美元|的新债务"),
    ],
)
def test_an_amount_stays_whole(language, marked):
    assert_stays(marked, language=language)


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("the price rose 10 % last year", "10"),
        ("we waited 3 days. Great service", "3 days"),
        ("I gave it 5 and left", "5"),
        ("a $5 fee came", "$5"),
        ("my mp3 player broke", "mp3"),
        ("one day we left", "one"),
    ],
)
def test_the_words_beside_an_amount_are_free(text, kept):
    assert guarded(text) == kept


@pytest.mark.parametrize("no_guards", [False, True])
@pytest.mark.parametrize(
    "text",
    ["THE MOVIES WERE TERRIBLE AND BORING", "A BIG OLD HOUSE IS A GOOD BUY, I THINK", "I PAID $5 FOR A BAD MEAL"],
)
def test_a_text_in_capitals_stays_so(text, no_guards):
    for edits in (None, ("dropout+inject+shuffle+substitute+typo",)):
        made = augmenter(edits=edits, no_guards=no_guards).copies(text)
        assert made and [copy for copy in made if not copy.isupper()] == []


@pytest.mark.parametrize("text", ["The Quick Brown Fox Jumps", "Prices Are Falling In The Big City"])
def test_title_case_stays(text):
    made = augmenter().copies(text) + augmenter(no_guards=True).copies(text)
    assert made and [copy for copy in made if re.search(r"(^| )[a-z]", copy)] == []


@pytest.mark.parametrize(
    "text", ["The first train left very early.", "So the two trains left. And then why wait?", "The film's end is bad"]
)
def test_no_first_capital_is_lost(text):
    made = augmenter(protect="film's").copies(text)
    assert made and [copy for copy in made if re.search(r"(^|\. )[a-z]", copy)] == []


@pytest.mark.parametrize(
    "marked",
    [
        'Translate into French: |"The small dog sleeps in the old house."|',
        '|"The small dog sleeps in the old house."| Put this into French.',
        "Correct the grammar of |“he go to the big school”| for me",
        "Please correct |'he don't like the big school'| for me",
        "Please correct |‘he don’t like the big school’| for me",
        'Please translate |"5 small dogs sleep here"| for me',
        'Please translate this:|"small dogs sleep. Big cats run"|',
        "Please translate |'the dogs' old bowl is big'| for me",
        "we saw |`` the big sleep ''| last night",
        "we saw |` the big sleep '| last night",
        'we saw |" the big sleep "| last night',
        'we saw |""the big sleep""| last night',
        "we saw |« the big sleep »| last night",
        "we saw |„the big sleep“| last night",
        'a 5" screen shows |"the big sleep"| at night',
        "\"Please translate |'the small dog sleeps'| for me\"",
        'Do |"The small dog sleeps here."| and "The little dog rests here." mean the same?',
    ],
)
def test_a_quoted_passage_stays(marked):
    assert_stays(marked)


@pytest.mark.parametrize(
    "text",
    [
        '"The small dog sleeps in the old house."',
        "'The small dog sleeps in the old house'",
        "“The small dog sleeps in the old house”.",
        'He said "the small dog sleeps in the old house',
        'the small dog" sleeps in the old" house',
        "the dogs' bowls and the cats' beds",
        "get 'em at the boys' shop",
        '<a href="x">the small dog</a> sleeps <a href="y">here</a>',
        '"I hate this old house," she said, "and I will leave it soon."',
        '"Come to the old house." "I am too tired." "Then stay at home." He left.',
        'Tom: "Come to the old house." Ann: "I am too tired." Tom: "Then stay at home."',
    ],
)
def test_other_quotes_guard_nothing(text):
    assert guarded(text) == ""
