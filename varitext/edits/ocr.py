"""A word is misread as by a scanner: rn for m, cl for d, l for I, or without its accent."""

import dataclasses

import numpy as np

from varitext.config.options import Options, option
from varitext.edits import Draws
from varitext.edits._keyboards import neighbours
from varitext.edits._respelling import CONFUSED, respell
from varitext.edits._spellings import confusions, spellings
from varitext.edits._splicing import Noise
from varitext.tables.mentions import Mentions
from varitext.text.splices import Splices
from varitext.text.words import Words

_KINDS = np.array([CONFUSED])


@dataclasses.dataclass(frozen=True)
class OcrOptions(Options):
    digits: bool = option(False, "let a letter become a digit too, as in he1lo")


class Ocr(Noise, name="ocr"):
    version = 2
    option_class = OcrOptions
    needs_spaces = True

    def splice(self, words: Words, draws: Draws, mentions: Mentions | None) -> Splices:
        shapes = confusions("accents", "shapes", *["digit_shapes"] * self.options.digits)
        return respell(
            words,
            draws,
            self.editor.settings.strength,
            self.checks,
            _KINDS,
            (neighbours("qwerty"), tuple(shapes), tuple(spellings())),
        )
