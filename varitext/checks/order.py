"""An edit that may reorder guarded words makes no copy where only their order tells which mention a span means."""

from typing import ClassVar

from varitext.checks import Check, Round
from varitext.tables.batch import Batch


class Order(Check):
    cost = 15
    reasons: ClassVar = {"ambiguous_span": "A tagged phrase stands twice, and the edit may have swapped the two."}

    def judge(self, batch: Batch, drawn: Round) -> None:
        if annotations := batch.annotations:
            drawn.drop([at for at in drawn.pending() if annotations.repeats_a_phrase(drawn.rows[at])], "ambiguous_span")
