"""The simple way to write an edit of whole texts."""

import random

import numpy as np

from varitext.edits import Draws, Edit
from varitext.errors import UserError
from varitext.tables.intake import from_strings
from varitext.text.texts import Texts
from varitext.text.verdicts import KEPT, NOTHING_TO_EDIT
from varitext.text.words import Words


class TextEdit(Edit):
    """Define `class Mine(TextEdit, name="mine")` with `rewrite`. A copy that loses what is guarded is dropped."""

    def rewrite(self, text: str, label: str | tuple[str, ...] | None, rng: random.Random) -> str | None:
        """The copy, or None. A row with several labels gives them as a tuple. Take all randomness from `rng`."""
        raise NotImplementedError

    def apply(self, words: Words, draws: Draws) -> tuple[Texts, np.ndarray]:
        texts, copies, verdicts = words.texts.to_list(), [], []
        for row, key in zip(draws.rows.tolist(), draws.keys.tolist(), strict=True):
            text, names = texts[row], words.labels.of(row) if words.labels else ()
            label = names[0] if len(names) == 1 else names or None
            copy = self.rewrite(text, label, random.Random(key)) if text.strip() else None
            if not isinstance(copy, str | None):
                raise UserError(f"The edit {self.name} returned {type(copy).__name__}. Return a text, or None.")
            copy = copy if copy and copy.strip() else None
            copies.append(copy or text)
            verdicts.append(KEPT if copy else NOTHING_TO_EDIT)
        return from_strings(copies), np.array(verdicts, np.int64)
