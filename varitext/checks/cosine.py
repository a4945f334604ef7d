"""Every side of a copy has at least the cosine --min-similarity to its original."""

from typing import Any, ClassVar

import numpy as np

from varitext.checks import Check, Judge, Round
from varitext.config.settings import Settings
from varitext.models.hub import find_model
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

    def begin(self, batch: Batch, first_slot: np.ndarray) -> Judge:
        sides: list[tuple[Any, np.ndarray]] = []

        def judge(drawn: Round) -> None:
            if SIMILARITY in drawn.scores:  # A policy has scored its candidates, and held them to the threshold.
                return
            if not sides:
                encoder = self.tools.encoder()
                sides.extend((encoder.scorer(words.texts.to_arrow()), words.texts.digests()) for words in batch.sides)
            lowest = drawn.score(SIMILARITY)
            for texts, (scorer, originals) in zip(drawn.sides, sides, strict=True):
                pending = drawn.pending()
                if len(edited := pending[texts.digests()[pending] != originals[drawn.rows[pending]]]):
                    scores = np.asarray(scorer.similarity(texts.take(edited).to_arrow(), drawn.rows[edited]), float)
                    lowest[edited] = np.fmin(lowest[edited], scores)
                    drawn.drop(edited[~(scores >= self.settings.min_similarity)], "below_threshold")

        return judge
