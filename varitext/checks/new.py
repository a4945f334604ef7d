"""A copy differs from its original, and from every earlier candidate of its row: a sibling, or one that has failed."""

from typing import ClassVar

import numpy as np

from varitext.checks import Check, Judge, Round
from varitext.tables.batch import Batch
from varitext.text.jit import compiled
from varitext.text.texts import row_digests
from varitext.text.verdicts import KEPT, verdict

REPEATS = verdict("unchanged"), verdict("duplicate")


class New(Check):
    cost = 0
    optional = False
    reasons: ClassVar = {
        "unchanged": "It equals its original.",
        "duplicate": "It equals an earlier candidate of the same original.",
    }

    def begin(self, batch: Batch, first_slot: np.ndarray) -> Judge:
        originals = row_digests([words.texts for words in batch.sides])
        seen = np.zeros((self.settings.attempts, first_slot[-1]), np.uint64)

        def judge(drawn: Round) -> None:
            candidates = drawn.verdicts, row_digests(drawn.sides), drawn.rows, drawn.slots
            _drop_repeats(candidates, drawn.attempt, (originals, first_slot, seen), *REPEATS)

        return judge


@compiled
def _drop_repeats(drawn: tuple, attempt: int, known: tuple, unchanged: int, duplicate: int) -> None:
    (verdicts, digests, rows, slots), (originals, first_slot, seen) = drawn, known
    for index in range(len(rows)):
        if verdicts[index] != KEPT:
            continue
        if digests[index] == originals[rows[index]]:
            verdicts[index] = unchanged
            continue
        repeats, digest = 0, digests[index]
        for earlier in range(attempt + 1):
            for slot in range(first_slot[rows[index]], first_slot[rows[index] + 1]):
                repeats += seen[earlier, np.uint64(slot)] == digest
        verdicts[index] = duplicate if repeats else KEPT
        seen[attempt, slots[index]] = digest
