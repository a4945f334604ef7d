"""A lexicon from a language of the Open Multilingual Wordnet."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from varitext import storage
from varitext.errors import UserError
from varitext.languages import Language, get_language
from varitext.lexicon.headwords import Headwords
from varitext.lexicon.table import Choices
from varitext.lexicon.wordlists import offensive_senses

CONTEXT_ODDS = {"n": (1, 1, 0.1), "v": (1, 0.05, 1), "a": (1, 1, 0.05), "r": (1, 0.2, 1)}
MAX_SYNONYMS = 8
LEMMA = re.compile(r"^(\d{8}-[nvasr])\t(?:\w+:)?lemma\t([^\t\r\n]+)", re.MULTILINE)
NOT_A_LEMMA = re.compile(r"[!?()]")  # placeholders such as GAP!, and glosses
VOWEL_POINTS = re.compile("[\u0591-\u05bd\u05bf-\u05c7\u064b-\u0652]")  # running Hebrew and Arabic have none


@dataclass(frozen=True)
class Wordnet:
    text: str  # in the OMW's tab format
    notice: str

    @property
    def language(self) -> Language:
        """The first line holds the wordnet's name, language, address and licence."""
        return get_language(self.text.partition("\n")[0].split("\t")[1])


def from_file(url: str) -> Wordnet:
    try:
        text = storage.read(url).decode("utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise UserError(f"{url} cannot be read as a wordnet in UTF-8: {error}. Check --wordnet.") from None
    if not re.match(r"#[^\t\n]*\t\w+", text) or not LEMMA.search(text):
        raise UserError(f"{url} is not a wordnet's tab file, such as wn-data-fra.tab. Check --wordnet.")
    return Wordnet(text, text.partition("\n")[0].strip("# \r"))


def from_nltk(code: str) -> Wordnet:
    wanted = get_language(code)
    if wanted.code == "en":
        raise UserError("The English lexicon comes with varitext. Leave out --lexicon to use it.")
    corpus = _corpus()
    paths = corpus.fileids()
    codes = {path: get_language(path.removesuffix(".tab").rpartition("-")[2]).code for path in paths}
    texts = [corpus.raw(path).lstrip("\ufeff") for path in paths if codes[path] == wanted.code]
    if not texts:
        raise UserError(
            f"The Open Multilingual Wordnet has no {wanted.name}. It has {', '.join(sorted(set(codes.values())))}. "
            "Compile a file of your own synonyms instead."
        )
    return Wordnet("\n".join(texts), "\n".join(text.partition("\n")[0].strip("# \r") for text in texts))


def _corpus() -> Any:
    from nltk.corpus.reader import CorpusReader
    from nltk.corpus.util import LazyCorpusLoader

    corpus = LazyCorpusLoader("omw-1.4", CorpusReader, r".*/wn-data-[a-z]{3}\.tab", encoding="utf8")
    try:
        corpus.ensure_loaded()
    except LookupError:
        raise UserError(
            "NLTK's copy of the Open Multilingual Wordnet is not installed. Get it with "
            "`python -m nltk.downloader omw-1.4`, or give --wordnet the path of a .tab file."
        ) from None
    return corpus


def entries(wordnet: Wordnet, headwords: Headwords) -> dict[str, dict[str, Choices]]:
    """The `natural` and the `uniform` entries."""
    members = _members(wordnet.text, headwords.language)
    senses: dict[str, list[str]] = defaultdict(list)
    for sense, lemmas in members.items():
        for lemma in lemmas:
            senses[lemma].append(sense)
    plain = _plain(senses, headwords.language)

    natural: dict[str, Choices] = {}
    uniform: dict[str, Choices] = {}
    for lemma, meanings in senses.items():
        others = [(other, sense) for sense in meanings for other in members[sense] if other.lower() != lemma.lower()]
        for spelling in headwords.spellings(lemma) if others else ():
            uniform[spelling] = {**uniform.get(spelling, {}), **{other: (1, 1, 1) for other, _ in others}}
            if lemma in plain and (best := _likeliest([pair for pair in others if pair[0] in plain], senses)):
                natural[spelling] = {**natural.get(spelling, {}), **best}
    return {"natural": natural, "uniform": uniform}


def _members(text: str, language: Language) -> dict[str, list[str]]:
    members: dict[str, dict[str, None]] = defaultdict(dict)
    for sense, lemma in LEMMA.findall(unicodedata.normalize("NFC", text)):
        if not NOT_A_LEMMA.search(lemma):
            # The Chinese wordnet writes a particle after a plus sign, and a text has it as a word of its own.
            lemma = " ".join(VOWEL_POINTS.sub("", lemma).partition("+")[0].replace("_", " ").split())
            members[sense.replace("-s", "-a")][lemma] = None
    return {sense: [lemma for lemma in lemmas if lemma] for sense, lemmas in members.items()}


def _plain(senses: dict[str, list[str]], language: Language) -> set[str]:
    """The lemmas that are no names, function words or slurs, and hold no negation."""
    offensive, guarded = offensive_senses(), language.guarded_words
    negation = re.compile(language.negation_pattern or "(?!)")
    return {
        lemma
        for lemma, meanings in senses.items()
        if (lemma == lemma.lower() or language.capitalises_nouns) and lemma not in language.function_words
        if offensive.isdisjoint(meanings)
        and guarded.isdisjoint(re.split("[ '-]", lemma))
        and not negation.search(lemma)
    }


def _likeliest(others: list[tuple[str, str]], senses: dict[str, list[str]]) -> Choices:
    """These wordnets have no sense counts. A synonym is the safer the more of its senses it shares with the word."""
    odds: dict[str, list[float]] = {}
    for other, sense in others:
        share = (0.3 if " " in other else 1) / len(senses[other]) ** 0.5
        odds[other] = [a + share * b for a, b in zip(odds.get(other, (0, 0, 0)), CONTEXT_ODDS[sense[-1]], strict=True)]
    return dict(sorted(odds.items(), key=lambda item: -item[1][0])[:MAX_SYNONYMS])
