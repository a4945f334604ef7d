"""Telling a corpus's language, from a detector's guess and each language's function words."""

from collections.abc import Sequence

import regex

from varitext.languages import get_language, guarded_codes
from varitext.languages.detectors import guess

SAMPLE_TEXTS = 500
SAMPLE_CHARACTERS = 400

# On few distinct words the detector takes German for Luxembourgish, and on very few a list of dishes for anything.
ENOUGH_WORDS = 40
FEW_WORDS = 10
CLEARLY_ENGLISH = 0.15
OTHER_SCRIPT = 0.7  # The difference in the share of Latin letters.

NOT_PROSE = regex.compile(r"https?://\S+|www\.\S+|[@#]\w+|<[^<>]*>|\{[^{}]*\}")
WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")
LATIN = regex.compile(r"\p{Latin}")


def detect_language(texts: Sequence[str | None]) -> str:
    """The code of the main language of the texts. It is English unless the evidence says otherwise."""
    step = len(texts) // SAMPLE_TEXTS + 1
    sample = dict.fromkeys(text[:SAMPLE_CHARACTERS] for text in texts[::step] if text)
    words = WORD.findall(NOT_PROSE.sub(" ", " ".join(sample)).lower())
    if not words:
        return "en"
    distinct, in_own_script = len(set(words)), _latin_share(words) < 0.5
    sounds_english = _english_share(words) > CLEARLY_ENGLISH
    if sounds_english and not in_own_script and distinct >= ENOUGH_WORDS and _by_function_words(words) == "en":
        return "en"  # The detector takes a second to load.
    code, reliable = guess(" ".join(words))
    if code is None:
        return _by_function_words(words) or "en"
    code = get_language(code).code
    if code == "en" or in_own_script:
        return code
    if not reliable or sounds_english:
        return _by_function_words(words, favourite=code if reliable else "en") or "en"
    if distinct >= ENOUGH_WORDS:
        return code
    return _by_function_words(words, favourite=code) or (code if distinct >= FEW_WORDS else "en")


def _english_share(words: list[str]) -> float:
    """The share of English function words, leaving out short ones, which many languages have."""
    english = get_language("en").function_words
    return sum(len(word) > 2 and word in english for word in words) / len(words)


def _by_function_words(words: list[str], favourite: str = "en") -> str | None:
    """The language whose function words fill the most of a small sample, if they fill enough of it."""
    found = {code: get_language(code).function_words.intersection(words) for code in guarded_codes()}
    best = max(found, key=lambda code: (len(found[code]) + 1.5 * (code == favourite), code == "en"))
    enough = 1 if best == favourite else max(2, len(set(words)) / 5)
    return best if len(found[best]) >= enough else None


def is_foreign(text: str, language: str, beside: Sequence[str]) -> bool:
    """Whether a text, however short, is clearly in neither the corpus's language nor that of the texts beside it."""
    words, others = (WORD.findall(NOT_PROSE.sub(" ", each).lower()) for each in (text, " ".join(beside)))
    if words and others and abs(_latin_share(words) - _latin_share(others)) > OTHER_SCRIPT:
        return True
    found = _evident_language(words, language)
    return found != language and found != _evident_language(others, language)


def _evident_language(words: list[str], expected: str) -> str:
    """`expected`, unless the detector and the function words both speak against it."""
    code, reliable = guess(" ".join(words), best_effort=True)
    if code is None:
        return expected
    found = get_language(code)
    if _latin_share(words) < 0.5:
        return found.code if found.negations and len("".join(words)) >= FEW_WORDS else expected
    ours, theirs = (len(each.function_words.intersection(words)) for each in (get_language(expected), found))
    return found.code if theirs - ours >= (1 if reliable else 2) else expected


def _latin_share(words: list[str]) -> float:
    return len(LATIN.findall("".join(words))) / sum(map(len, words))
