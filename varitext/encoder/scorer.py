"""Scores candidates against their originals."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from varitext.models.memo import Memo, cosines
from varitext.text.texts import Texts

if TYPE_CHECKING:
    from varitext.encoder.model import Encoder

type Strings = pa.Array | pa.ChunkedArray | Sequence[str]


def packed(texts: Strings) -> Texts:
    if isinstance(texts, pa.StringArray):
        return Texts.from_arrow(texts)
    listed = texts.to_pylist() if isinstance(texts, pa.Array | pa.ChunkedArray) else texts
    return Texts.from_list([text or "" for text in listed])


class Scorer:
    """For one batch of originals. It embeds an original when it is first needed, and no text twice."""

    def __init__(self, encoder: "Encoder", originals: Strings) -> None:
        self._originals = packed(originals)
        self._embed = Memo(lambda sides: encoder.embed(sides[0].to_arrow()))

    def similarity(self, candidates: Strings, parents: np.ndarray) -> np.ndarray:
        """The cosine of each candidate and the original that `parents` names by its row."""
        if not len(candidates):
            return np.zeros(0, np.float32)
        rows = np.arange(self._originals.size)[np.asarray(parents, np.int64)]
        return cosines(self._embed, self._originals, rows, packed(candidates))
