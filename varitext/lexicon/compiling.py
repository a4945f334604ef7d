"""Builds a lexicon file from the user's synonyms, a wordnet, the English table, or the first on top of another."""

from dataclasses import dataclass

from varitext import storage
from varitext.config.reading import ReadOptions
from varitext.errors import UserError
from varitext.languages import Language, get_language
from varitext.lexicon import DATA, files, load_lexicon, omw
from varitext.lexicon.headwords import Headwords
from varitext.lexicon.pairs import read_pairs
from varitext.lexicon.table import Choices, Lexicon


@dataclass(frozen=True)
class Compiled:
    tables: dict[str, Lexicon]
    notice: str
    notes: list[str]


def compile_lexicon(
    synonyms: str | None = None,
    wordnet: str | None = None,
    *,
    language: str | None = None,
    with_english: bool = False,
    both_ways: bool = False,
    reading: ReadOptions | None = None,
) -> Compiled:
    """A word in the file `synonyms` gets those synonyms alone, whatever the table beneath has for it."""
    if not (synonyms or wordnet):
        raise UserError("There is nothing to compile. Name a file of synonyms, or give --wordnet a language.")
    source = _find_wordnet(wordnet) if wordnet else None
    headwords = Headwords(_one_language(language, source, with_english))
    entries: dict[str, dict[str, Choices]] = {kind: {} for kind in files.KINDS}
    names: set[str] = set()
    notice, notes = "", []
    if source:
        entries, notice = omw.entries(source, headwords), source.notice
        notes.append("Its licence is that of its source: " + " ".join(notice.split()))
    if with_english:
        entries = {kind: load_lexicon(None, kind).entries() for kind in files.KINDS}
        names, notice = set(load_lexicon().names()), (DATA / "NOTICE").read_text(encoding="utf-8")
    pairs = read_pairs(storage.full_url(synonyms), reading or ReadOptions(), headwords, both_ways) if synonyms else {}
    if not (pairs if synonyms else entries["uniform"]):
        raise UserError(" ".join([f"{synonyms or wordnet} holds no word that could be replaced.", *headwords.notes()]))
    tables = {
        kind: Lexicon.build(entries[kind] | pairs, headwords.language.code, names - set(pairs)) for kind in entries
    }
    return Compiled(tables, notice, headwords.notes() + notes)


def check_output(output: str) -> None:
    """Only an earlier lexicon is ever replaced."""
    url = storage.full_url(output)
    if storage.stat(url) is not None:
        try:
            load_lexicon(url)
        except UserError:
            raise UserError(f"{output} exists, and is no lexicon. Give --output the name of a new file.") from None


def save(compiled: Compiled, output: str) -> None:
    try:
        storage.write(storage.full_url(output), files.encode(compiled.tables, compiled.notice))
    except OSError as error:
        raise UserError(f"{output} cannot be written: {error}. Check --output.") from None


def _find_wordnet(name: str) -> omw.Wordnet:
    return omw.from_file(storage.full_url(name)) if {".", "/"} & set(name) else omw.from_nltk(name)


def _one_language(code: str | None, source: omw.Wordnet | None, with_english: bool) -> Language:
    named = {
        "--language": get_language(code) if code else None,
        "--wordnet": source.language if source else None,
        "--with-english": get_language("en") if with_english else None,
    }
    given = {flag: language for flag, language in named.items() if language}
    if len(set(given.values())) > 1:
        claims = ", and ".join(f"{flag} means {language.name}" for flag, language in given.items())
        raise UserError(f"A lexicon has one language, but {claims}. Leave one out.")
    return next(iter(given.values()), get_language("en"))
