"""The sentences of a text, and whether a rewritten one still holds all that is guarded."""

import re
import unicodedata
from collections import Counter
from typing import NamedTuple

import numpy as np

from varitext.editor import Editor
from varitext.lexicon.wordlists import is_offensive
from varitext.text import words as w
from varitext.text.marks import Marker
from varitext.text.texts import Texts

MOST_WORDS = 60  # Translation models skip parts of longer sentences.
_OPENING = re.compile(rb"(?:[\"(\[]|\xe2\x80[\x9c\x9e]|\xc2[\xab\xbf\xa1])*\Z")  # And “ „ « ¿ ¡
_CLOSING = re.compile(r"(?: ?[.!?…。！？؟।\")\]”»])*")
_SIGNS = ("So", "Sc", "Sm", "Sk", "Ps", "Pe")  # Emoji, currency and other symbols, and brackets.
_QUOTES = str.maketrans("“”„«»", '"' * 5)


class Sentence(NamedTuple):
    """The words items[first:last], at data[start:end]. `source` has its quotes and its stop as well."""

    first: int
    last: int
    start: int
    end: int
    source: str


class Content(NamedTuple):
    """What a sentence holds. A faithful rewriting has at least its `kept`, and just its `exact`."""

    keys: bytes
    kept: Counter[str]
    exact: Counter[str]
    spelt: Counter[str]
    offensive: frozenset[str]

    def survives_in(self, other: "Content") -> bool:
        return self.kept <= other.spelt and self.exact == other.exact and other.offensive <= self.offensive


def sentences(words: w.Words, row: int) -> list[Sentence]:
    """Those of a text that have a word to change. A long one is cut at a clause's start, where it has one."""
    items, (data, offsets) = words.items, words.texts
    first, stop = words.first[row : row + 2].tolist()
    found = []
    while first < stop:
        ahead = items["flags"][first + 1 : min(stop, first + MOST_WORDS + 1)]
        if len(cuts := np.flatnonzero(ahead & w.OPENS_SENTENCE)):
            last = first + 1 + int(cuts[0])
        elif stop - first <= MOST_WORDS:
            last = stop
        else:
            fitness = 2 * (ahead & w.TIED == 0) + (ahead & w.OPENS_CLAUSE != 0)
            last = first + MOST_WORDS - int(fitness[::-1].argmax())
        if (items["flags"][first:last] & (w.GUARDED | w.NAME) == 0).any():
            start, end = int(items["start"][first]), int(items["end"][last - 1])
            before = data[max(offsets[row], start - 8) : start].tobytes()
            after = data[end : min(offsets[row + 1], end + 12)].tobytes().decode(errors="ignore")
            opening, closing = _OPENING.search(before), _CLOSING.match(after)
            assert opening and closing
            source = (opening[0] + data[start:end].tobytes()).decode() + closing[0]
            found.append(Sentence(first, last, start, end, source))
        first = last
    return found


class Inspector:
    def __init__(self, editor: Editor) -> None:
        self._guards, self._english = not editor.settings.no_guards, editor.language.code == "en"
        self._marker = Marker(editor.settings, editor.language)

    def protected(self, texts: Texts) -> np.ndarray:
        """Whether --protect or --protect-pattern covers each byte; empty where neither is given."""
        return self._marker.mark(texts, None) & w.GUARDED != 0

    def content(self, words: w.Words, protected: np.ndarray, first: int, last: int) -> Content:
        """Negations are counted, since "cannot" may fairly become "can't". All else that is guarded must stay as is."""
        items = words.items[first:last]
        flags, start, end = items["flags"].tolist(), items["start"][0], items["end"][-1]
        text = words.texts.data[start:end].tobytes()
        content = Content(items["key"].tobytes(), Counter(), Counter(), Counter(), frozenset())
        edges = np.flatnonzero(np.diff(protected[start:end], prepend=False, append=False)).reshape(-1, 2)
        content.exact.update(" ".join(text[left:right].decode().split()) for left, right in edges)
        spellings = [words.spelling(index) for index in range(first, last)]
        for spelling, own, previous, following in zip(spellings, flags, [0, *flags], [*flags[1:], 0], strict=False):
            stem = re.split("['’]", spelling.lower())[0]  # "What's" may become "What is".
            content.spelt[stem] += 1
            if own & w.TECHNICAL and self._guards:
                content.exact[spelling] += 1
            elif own & w.NEGATION:
                second_half = previous & w.NEGATION and stem in ("n", "t", "nt", "")  # Of "ca n't" or "don t".
                content.exact["<negation>"] += self._guards and not second_half
            elif _is_literal(own, following):
                content.kept[stem] += 1
        if self._guards:
            signs = text.decode().translate(_QUOTES)
            content.exact.update(c for c in signs if c == '"' or unicodedata.category(c) in _SIGNS)
        return content._replace(offensive=frozenset(filter(is_offensive, content.spelt) if self._english else ()))


def _is_literal(flags: int, following: int) -> bool:
    """A name or a guarded word, but for "I" and the halves of a split contraction, which are only grammar."""
    contracted = (flags | following) & w.CLITIC and not flags & w.TELLING
    return bool(flags & w.GUARDED and not contracted) or flags & (w.NAME | w.FUNCTION_WORD) == w.NAME
