"""Whether copies that were made earlier still hold, after an upgrade or with more held-out texts."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from varitext.checks import Round, Tools
from varitext.checks.guards import Guards
from varitext.config.settings import Settings
from varitext.kernel.augmenter import Augmenter
from varitext.kernel.resolving import edits_of
from varitext.tables.held_out import row_keys
from varitext.tables.intake import text_of
from varitext.tables.selection import Selection
from varitext.tables.whole import Whole
from varitext.text.texts import Texts
from varitext.text.verdicts import KEPT


def audit(originals: pa.Table, copies: pa.Table, whole: Whole, settings: Settings) -> Counter[str] | None:
    """Today's counts of the originals, or None if a copy leaks or has lost its label. It loads no model."""
    selection, text = Selection(originals, whole.columns, settings), whole.columns.text
    wanted = selection.quota(whole.class_weights, whole.held_out)
    parents = np.asarray(pc.index_in(copies["aug_parent"], originals["aug_id"].combine_chunks()), np.int64)
    if not wanted.copies[parents].all() or (whole.held_out and whole.held_out.has(row_keys(copies, text)).any()):
        return None
    if checked := {edit.name for edit in edits_of(settings) if Guards.name not in edit.skips}:
        suspects = np.flatnonzero([not checked.isdisjoint(edits) for edits in copies["aug_edits"].to_pylist()])
        sides = [Texts.from_arrow(text_of(copies[name].combine_chunks())).take(suspects) for name in text]
        drawn = Round(0, suspects, parents[suspects], sides, np.full(len(suspects), KEPT), {})
        augmenter = Augmenter(settings)
        batch = augmenter.read(
            originals.combine_chunks().to_batches()[0], whole.columns, selection.labels, 0, "the output"
        )
        Guards(Tools(augmenter.editor, lambda: augmenter.encoder)).begin(batch, suspects)(drawn)
        if (drawn.verdicts != KEPT).any():
            return None
    return +Counter({"rows": len(originals), "without_label": selection.unlabelled(), **wanted.left_out})
