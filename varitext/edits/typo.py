"""A word gets a slip of the fingers or a common misspelling, runs into the next, or falls in two."""

import dataclasses

import numpy as np

from varitext.config.options import Options, option
from varitext.edits import Draws
from varitext.edits import _respelling as r
from varitext.edits._editor import Editor
from varitext.edits._keyboards import KEYBOARDS, keyboard_of, neighbours
from varitext.edits._spellings import confusions, spellings
from varitext.edits._splicing import Noise
from varitext.errors import UserError
from varitext.tables.mentions import Mentions
from varitext.text.splices import Splices
from varitext.text.words import Words

# With how often each is drawn.
MISTAKES = {
    "neighbour": [r.NEIGHBOUR] * 16,
    "swapped": [r.SWAPPED] * 2,
    "missing": [r.MISSING] * 2,
    "doubled": [r.DOUBLED],
    "misspelt": [r.CONFUSED] * 2,
    "joined": [r.JOINED],
    "split": [r.SPLIT],
}


@dataclasses.dataclass(frozen=True)
class TypoOptions(Options):
    keyboard: str | None = option(None, "the layout (default: the language's)", choices=tuple(KEYBOARDS))
    mistakes: tuple[str, ...] = option(tuple(MISTAKES), "the kinds to make", choices=tuple(MISTAKES), commas=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.mistakes:
            raise UserError("typo.mistakes is empty.")


class Typo(Noise, name="typo"):
    version = 3
    option_class = TypoOptions
    needs_spaces = True

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        mistakes, code = self.options.mistakes, editor.language.code
        self._kinds = np.array([kind for name in MISTAKES if name in mistakes for kind in MISTAKES[name]])
        english = code == "en" and "misspelt" in mistakes
        self._tables = (
            neighbours(self.options.keyboard or keyboard_of(code)),
            tuple(confusions("accents", *["english_sounds"] * english)),
            tuple(spellings(*["misspellings"] * english)),
        )

    def splice(self, words: Words, draws: Draws, mentions: Mentions | None) -> Splices:
        return r.respell(words, draws, self.editor.settings.strength, self.checks, self._kinds, self._tables)
