"""What the scanner cannot see by itself: the matches of patterns, and where a segmenter cuts."""

import functools
import re
import unicodedata
from collections.abc import Callable

import numpy as np

from varitext.config.settings import Settings
from varitext.languages import Language
from varitext.text import words as w
from varitext.text.jit import compiled
from varitext.text.labels import Labels
from varitext.text.ranges import running_total
from varitext.text.scanner import CUT
from varitext.text.search import Phrases, search
from varitext.text.texts import Texts

_PROTECTED = w.GUARDED | w.FIXED


class Marker:
    def __init__(self, settings: Settings, language: Language) -> None:
        self._language = language
        self._patterns: list[tuple[Callable[[str], list[tuple[int, int]]], int]] = []
        if settings.protect_pattern:
            from varitext.text.patterns import TimedPattern

            self._patterns += [(TimedPattern(pattern).spans, _PROTECTED) for pattern in settings.protect_pattern]
        if settings.protect:
            self._patterns.append((functools.partial(_spans, _phrases(settings.protect, language.spaced)), _PROTECTED))
        self._negation = re.compile(language.negation_pattern) if language.negation_pattern else None
        if self._negation and not language.spaced:  # The segmenter may cut a negating ending in two.
            self._patterns.append((functools.partial(_spans, self._negation), w.NEGATION))

    def flag_negations(self, words: w.Words) -> None:
        """Flag the words that hold their negation inside, as Turkish verbs do. Each spelling is looked at once."""
        if self._negation:
            _, examples, spelling = np.unique(words.items["key"], return_index=True, return_inverse=True)
            folded = (unicodedata.normalize("NFC", words.spelling(index).lower()) for index in examples.tolist())
            negated = np.array([self._negation.search(word) is not None for word in folded], bool)
            words.items["flags"][negated[spelling]] |= w.NEGATION

    def mark(self, texts: Texts, labels: Labels | None) -> np.ndarray:
        """The scanner's flags for each byte; empty where there is nothing to mark."""
        phrases = [labels.phrases[index] for index in labels.index] if labels and labels.phrases else None
        reads_texts = self._patterns or not self._language.spaced
        if not reads_texts and not phrases:
            return w.NO_MARKS
        marks = np.zeros(len(texts.data), np.int16)
        if phrases:
            _mark(marks, texts.data, *_occurrences(texts, phrases))
        if reads_texts:
            places, spans, cuts, base = texts.characters(), [], [], 0
            for text in texts.to_list():
                spans += [(base + at, base + end, flag) for find, flag in self._patterns for at, end in find(text)]
                if not self._language.spaced:
                    from varitext.languages.segmenting import word_ends

                    cuts += [base + end for end in word_ends(text, self._language)]
                base += len(text)
            starts, ends, flags = np.array(spans, np.int64).reshape(-1, 3).T.copy()
            _mark(marks, texts.data, places[starts], places[ends], flags)
            marks[places[cuts]] |= CUT
        marks[texts.offsets[-1]] = 0
        return marks


def _occurrences(texts: Texts, phrases: list[dict[str, bool]]) -> tuple[np.ndarray, ...]:
    """The starts, the ends and the flags."""
    data, offsets = Texts.from_list([phrase for of_text in phrases for phrase in of_text])
    is_fixed = np.array([fixed for of_text in phrases for fixed in of_text.values()], bool)
    edges = offsets.astype(np.int64)
    found = search(texts, Phrases(running_total(np.fromiter(map(len, phrases), np.int32)), data, edges[:-1], edges[1:]))
    return found.starts, found.ends, np.where(is_fixed[found.phrases], _PROTECTED, w.GUARDED).astype(np.int64)


@compiled
def _mark(marks: np.ndarray, data: np.ndarray, starts: np.ndarray, ends: np.ndarray, flags: np.ndarray) -> None:
    """On the first byte of each character."""
    for number, start in enumerate(starts):
        marks[start] |= w.BEGINS
        for at in range(start, ends[number]):
            if data[at] & 0xC0 != 0x80:
                marks[at] |= flags[number] | w.TIED * (at > start)


def _spans(pattern: re.Pattern[str], text: str) -> list[tuple[int, int]]:
    return [match.span() for match in pattern.finditer(text)]


def _phrases(phrases: tuple[str, ...], spaced: bool) -> re.Pattern[str]:
    """Matches each phrase as whole words, in any case and spacing, with either apostrophe."""
    longest_first = sorted(phrases, key=len, reverse=True)
    either = "|".join(r"\s+".join(map(re.escape, phrase.split())) for phrase in longest_first)
    either = re.sub("['’]", "['’]", either)
    # An edge that is no letter, as in "C++" or ".NET", needs no boundary.
    whole = rf"(?:(?<!\w)|(?!\w))(?:{either})(?:(?!\w)|(?<!\w))" if spaced else f"(?:{either})"
    # A look at the first letter spares most places the rest, and halves the time.
    initials = "".join(sorted({re.escape(phrase.strip()[0]) for phrase in phrases}))
    return re.compile(f"(?=[{initials}'’]){whole}", re.IGNORECASE)
