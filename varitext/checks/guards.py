"""All that the guards and --protect cover in an original stands in its copy, and no negation or number is added."""

import functools
from typing import ClassVar

import numpy as np

from varitext.checks import Check, Judge, Round
from varitext.tables.batch import Batch
from varitext.text.content import Contents


class Guards(Check):
    cost = 10
    reasons: ClassVar = {"lost_protected": "It lost something guarded or protected, or gained a negation or a number."}

    def begin(self, batch: Batch, first_slot: np.ndarray) -> Judge:
        reader = self.reader
        originals = [functools.cache(Contents(reader, words).of_text) for words in batch.sides]

        def judge(drawn: Round) -> None:
            for original, texts in zip(originals, drawn.sides, strict=True):
                pending = drawn.pending()
                copies = Contents(reader, reader.read(texts.take(pending)))
                survives = [original(row).survives_in(copies.of_text(at)) for at, row in enumerate(drawn.rows[pending])]
                drawn.drop(pending[~np.array(survives, bool)], "lost_protected")

        return judge
