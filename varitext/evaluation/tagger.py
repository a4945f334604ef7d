"""Logistic regression on the frozen vectors of words."""

import numpy as np
import torch

from varitext.encoder.by_token import TokenEncoder
from varitext.evaluation.examples import Row
from varitext.evaluation.linear import UPDATES, OnVectors
from varitext.evaluation.pieces import Pieces
from varitext.models.hub import find_model

_ROWS_AT_ONCE = 1024
_MOST_KEPT = 1 << 30  # Bytes of vectors, beyond those of the last problem.


class LinearTagger(OnVectors):
    def __init__(self, model: str, device: str, precision: str, updates: int | None = None) -> None:
        files, self._updates = find_model(model), updates or UPDATES
        self._encoder = TokenEncoder(files, device, precision)
        self.described = {"name": "linear", "updates": self._updates, "features": f"{files.revision}-{precision}-words"}
        self._known: dict[Row, np.ndarray] = {}

    def _model(self) -> TokenEncoder:
        return self._encoder

    def _features(self, rows: list[Row]) -> np.ndarray:
        if sum(vectors.nbytes for vectors in self._known.values()) > _MOST_KEPT:
            self._known = {row: self._known[row] for row in rows if row in self._known}
        new = sorted({*rows} - self._known.keys(), key=lambda row: (len(row[0]), row))
        for some in (new[start : start + _ROWS_AT_ONCE] for start in range(0, len(new), _ROWS_AT_ONCE)):
            pieces = Pieces.of(some, self._encoder.windower.tokens.tokenizer, self._encoder.most_tokens)
            vectors = pieces.means(torch.from_numpy(self._encoder.of_windows(pieces.windows))).half().numpy()
            self._known.update(
                zip(some, np.split(vectors, np.cumsum([row[0].count(" ") + 1 for row in some])), strict=False)
            )
        return np.concatenate([self._known[row] for row in rows], dtype=np.float32)
