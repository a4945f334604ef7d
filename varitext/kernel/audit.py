"""Whether copies that were made earlier still hold, after an upgrade or with more held-out texts."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from varitext.checks import Round
from varitext.checks.guards import Guards
from varitext.config.settings import Settings
from varitext.edits import ClassEdit
from varitext.edits._editor import Editor
from varitext.kernel.batching import Batcher
from varitext.kernel.resolving import edits_of
from varitext.kernel.turns import Turns
from varitext.output.weights import share_out
from varitext.tables.intake import texts_at
from varitext.tables.selection import Selection
from varitext.tables.whole import Whole
from varitext.text.texts import Texts
from varitext.text.verdicts import KEPT


class Audit(NamedTuple):
    counts: Counter[str]  # Today's, of the originals.
    reweighted: list[pa.Table] | None  # The originals and the copies, if their classes now leave them another share.


def audit(originals: pa.Table, copies: pa.Table, whole: Whole, settings: Settings) -> Audit | None:
    """None if a copy leaks or has lost its label. It loads no model."""
    selection, text = Selection(originals, whole.columns, settings), whole.columns.text
    wanted = selection.quota(whole)
    parents = np.asarray(pc.index_in(copies["aug_parent"], originals["aug_id"].combine_chunks()), np.int64)
    if not wanted.copies[parents].all() or (whole.held_out and whole.held_out.has_rows(copies, text).any()):
        return None
    if checked := {
        edit.name for edit in edits_of(settings) if Guards.name not in edit.skips and not issubclass(edit, ClassEdit)
    }:
        suspects = np.flatnonzero([not checked.isdisjoint(edits) for edits in copies["aug_edits"].to_pylist()])
        editor = Editor(settings)
        batch, turns = Batcher(editor).read(
            originals.combine_chunks().to_batches()[0], Whole(whole.columns), selection.labels, 0, "the output"
        )
        if turns and len(suspects):
            rows = turns.of_copies(parents[suspects])
            sides = [Turns(copies.take(suspects).combine_chunks().to_batches()[0], text).texts]
        else:
            rows = parents[suspects]
            sides = [Texts.from_arrow(texts_at(copies, name)).take(suspects) for name in text[: len(batch.sides)]]
        drawn = Round(0, np.arange(len(rows)), rows, sides, np.full(len(rows), KEPT), {})
        Guards(editor).begin(batch, drawn.slots)(drawn)
        if (drawn.verdicts != KEPT).any():
            return None
    counts = +Counter({"rows": len(originals), "without_label": selection.unlabelled(), **wanted.left_out})
    written = [np.asarray(table["aug_weight"]) for table in (originals, copies)]
    if np.allclose(written[0] + np.bincount(parents, written[1], len(originals)), wanted.weights, 1e-12, 0):
        return Audit(counts, None)
    at, weights = (
        originals.schema.get_field_index("aug_weight"),
        share_out(wanted.weights, parents, settings.original_weight),
    )
    return Audit(
        counts,
        [table.set_column(at, "aug_weight", [new]) for table, new in zip((originals, copies), weights, strict=True)],
    )
