"""Reads texts into guarded words and applies edits to them, in one language and with one lexicon."""

import functools
import re

import numpy as np

from varitext.edits import Draws, Edit, edit_class
from varitext.jit import compiled
from varitext.labels import Labels
from varitext.languages import get_language
from varitext.lexicon import load_lexicon
from varitext.settings import Settings
from varitext.text.characters import character_table
from varitext.text.guards import guard, guard_labels
from varitext.text.marks import Marker
from varitext.text.render import Changes, render
from varitext.text.scanner import scan
from varitext.text.texts import Texts
from varitext.text.vocabulary import build_vocabulary, word_keys
from varitext.text.words import WORD, Words


class Editor:
    """Needs resolved settings. Any number of threads may use it at once."""

    def __init__(self, settings: Settings) -> None:
        assert settings.language
        self.settings = settings
        self.language = get_language(settings.language)
        lexicon = None
        if settings.lexicon or self.language.code == "en":
            lexicon = load_lexicon(settings.lexicon, settings.synonyms)
        self.vocabulary = build_vocabulary(self.language, lexicon)
        self._marker = Marker(settings, self.language)
        self._edits: dict[str, Edit] = {}

    def edit(self, name: str) -> Edit:
        if name not in self._edits:
            self._edits[name] = edit_class(name)(self)
        return self._edits[name]

    def read(self, texts: Texts, labels: Labels | None = None) -> Words:
        """The words of the texts, with what may be done to each. `labels` are those of the texts' rows."""
        first, items = np.empty(texts.size + 1, np.int64), np.empty(len(texts.data), WORD)
        count = scan(*texts, character_table(), self.vocabulary.table, self._marker.mark(texts, labels), first, items)
        words = Words(texts, first, items[:count])
        self._marker.flag_negations(words)
        guards, language = not self.settings.no_guards, self.language
        if labels and guards:
            keys = [_label_keys(names) for names in labels.names]
            starts = np.cumsum([0, *map(len, keys)])
            guard_labels(first, items, labels.index, starts, np.concatenate(keys))
        grammar = language.spaced, language.capitalises_nouns, language.negation_follows
        guard(first, items, len(self.vocabulary.choices), guards, *grammar)
        return words

    def render(self, words: Words, rows: np.ndarray, changes: Changes) -> tuple[Texts, np.ndarray]:
        """The text of each of `rows` with its changes, and its verdict: NOTHING_TO_EDIT where it has none."""
        *texts, verdicts = render(*words.texts, *words[1:], rows, *changes, character_table(), self.language.spaced)
        return Texts(*texts), verdicts

    def attempt(
        self, name: str, words: Words, rows: np.ndarray, keys: np.ndarray, strength: float
    ) -> tuple[Texts, np.ndarray]:
        """One edited copy of each of `rows`, drawn by its key, and the edit's `Verdict` on it."""
        return self.edit(name).apply(words, Draws(rows, keys, _perturbations(words.first, rows, float(strength))))

    def variety(self, name: str, words: Words, strength: float) -> np.ndarray | None:
        counts = _perturbations(words.first, np.arange(words.texts.size), float(strength))
        return self.edit(name).variety(words, counts)


@compiled
def _perturbations(first: np.ndarray, rows: np.ndarray, strength: float) -> np.ndarray:
    counts = np.empty(len(rows), np.int64)
    for index, row in enumerate(rows):
        counts[index] = max(1, int(strength * (first[row + 1] - first[row]) + 1e-9))  # 0.29 x 100 is 29, not 28.
    return counts


@functools.lru_cache(maxsize=1 << 14)
def _label_keys(names: tuple[str, ...]) -> np.ndarray:
    """The words of "card_arrival" or "CardArrival", in the singular, the plural and the possessive."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", " ".join(names)).lower()
    words = {*re.findall(r"[^\W\d_]+", spaced), *re.findall(r"[^\W\d_]+(?:['’-][^\W\d_]+)*", " ".join(names).lower())}
    stems = words | {word.removesuffix("s") for word in words if len(word) > 3}
    return word_keys(Texts.from_list([stem + ending for stem in sorted(stems) for ending in ("", "s", "'s")]))
