"""What the scanner cannot see by itself: the matches of patterns, and where a segmenter cuts."""

import functools
import re
import unicodedata
from collections.abc import Callable

import numpy as np

from varitext.config.settings import Settings
from varitext.languages import Language
from varitext.text import words as w
from varitext.text.labels import Labels
from varitext.text.occurrences import occurrences
from varitext.text.scanner import CUT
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
        if not self._patterns and not phrases and self._language.spaced:
            return w.NO_MARKS
        starts_character = (texts.data[: texts.offsets[-1]] & 0xC0) != 0x80
        marks = np.zeros(np.count_nonzero(starts_character) + 1, np.int16)
        base = 0
        for row, text in enumerate(texts.to_list()):
            spans = [(*span, flag) for find, flag in self._patterns for span in find(text)]
            for phrase, is_fixed in phrases[row].items() if phrases else ():
                flag = _PROTECTED if is_fixed else w.GUARDED
                spans += [(start, start + len(phrase), flag) for start in occurrences(text, phrase)]
            for start, end, flag in spans:
                marks[base + start : base + end] |= flag
                marks[base + start + 1 : base + end] |= w.TIED
                marks[base + start] |= w.BEGINS
            if not self._language.spaced:
                from varitext.languages.segmenting import word_ends

                marks[base + np.array(word_ends(text, self._language), np.int64)] |= CUT
            base += len(text)
        by_byte = np.zeros(len(texts.data), np.int16)
        by_byte[np.flatnonzero(starts_character)] = marks[:-1]
        return by_byte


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
