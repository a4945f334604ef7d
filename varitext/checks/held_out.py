"""No copy equals a held-out text, apart from case, spacing and punctuation."""

from typing import ClassVar

from varitext.checks import Check, Judge, Round
from varitext.tables.batch import Batch
from varitext.tables.folding import folded_keys


class HeldOut(Check):
    cost = 30
    optional = False
    reasons: ClassVar = {"held_out": "It equals a held-out text, apart from case, spacing and punctuation."}

    def begin(self, batch: Batch, first_slot: object) -> Judge | None:
        if not (held_out := batch.held_out):
            return None

        def judge(drawn: Round) -> None:
            pending = drawn.pending()
            drawn.drop(pending[held_out.has(folded_keys(drawn.sides))[pending]], "held_out")

        return judge
