"""Tables of synonyms: the English one that ships with varitext, and those that `varitext lexicon` compiles."""

import contextlib
import functools
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from varitext.errors import UserError

if TYPE_CHECKING:
    from varitext.lexicon.table import Lexicon

DATA = Path(__file__).parent / "data"
ENGLISH = DATA / "english.lexicon"
MAX_BYTES = 256 << 20


def load_lexicon(path: str | None = None, synonyms: str = "natural") -> "Lexicon":
    """The `natural` or `uniform` table of a lexicon file or URL, or of the English lexicon."""
    return _load(*_version(path), synonyms)


def lexicon_digest(path: str | None = None) -> str:
    """The SHA-256 of a lexicon file, for the fingerprint of a run."""
    return hashlib.sha256(_read(*_version(path))).hexdigest()


def _version(path: str | None) -> tuple[str, tuple[int, str] | None]:
    """A file's place, size and stamp, so that a process that lives long notices a recompiled lexicon."""
    if path is None:
        return str(ENGLISH), None
    from varitext import storage

    url = storage.full_url(os.fspath(path))
    with _reading(url):
        status = storage.stat(url)
    if status is None:
        raise UserError(f"The lexicon {url} does not exist. Compile one with `varitext lexicon`.")
    if status[0] > MAX_BYTES:
        raise UserError(f"{url} is over the limit of {MAX_BYTES >> 20} MiB for a lexicon. Check --lexicon.")
    return url, status


@contextlib.contextmanager
def _reading(url: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"The lexicon {url} cannot be read: {error}. Check --lexicon.") from error


@functools.lru_cache(maxsize=2)
def _read(url: str, status: tuple[int, str] | None) -> bytes:
    from varitext import storage

    with _reading(url):
        return storage.read(url)


@functools.lru_cache(maxsize=8)
def _load(url: str, status: tuple[int, str] | None, synonyms: str) -> "Lexicon":
    from varitext.lexicon.files import decode

    return decode(_read(url, status), synonyms, url)
