"""Every side of a copy has at least the cosine --min-similarity to its original."""

from typing import Any, ClassVar

import numpy as np

from varitext.checks import Check, Round
from varitext.config.settings import Settings
from varitext.models.hub import find_model
from varitext.models.memo import cosines
from varitext.tables.batch import Batch

SIMILARITY = "aug_similarity"


class Cosine(Check):
    cost = 100
    columns = (SIMILARITY,)
    reasons: ClassVar = {"below_threshold": "Its cosine to the original is under --min-similarity."}

    @classmethod
    def is_on(cls, settings: Settings) -> bool:
        return settings.filtered

    @classmethod
    def fingerprint(cls, settings: Settings) -> dict[str, Any]:
        return super().fingerprint(settings) | {"encoder_revision": find_model(str(settings.encoder)).revision}

    def judge(self, batch: Batch, drawn: Round) -> None:
        if SIMILARITY in drawn.scores:  # A policy has scored its candidates, and held them to the threshold.
            return
        assert batch.embed
        lowest = drawn.score(SIMILARITY)
        for texts, words in zip(drawn.sides, batch.sides, strict=True):
            pending = drawn.pending()
            if len(edited := pending[texts.digests()[pending] != words.texts.digests()[drawn.rows[pending]]]):
                scores = cosines(batch.embed, words.texts, drawn.rows[edited], texts.take(edited)).astype(float)
                lowest[edited] = np.fmin(lowest[edited], scores)
                drawn.drop(edited[~(scores >= self.settings.min_similarity)], "below_threshold")
