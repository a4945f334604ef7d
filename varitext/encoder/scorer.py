"""Scores candidates against their originals."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pyarrow as pa

from varitext.models.memo import Memo, cosines
from varitext.text.texts import Texts as Packed

if TYPE_CHECKING:
    from varitext.encoder.model import Encoder

Texts: TypeAlias = pa.Array | pa.ChunkedArray | Sequence[str]


def as_strings(texts: Texts) -> list[str]:
    return [text or "" for text in (texts.to_pylist() if isinstance(texts, pa.Array | pa.ChunkedArray) else texts)]


def distinct(texts: Texts) -> tuple[list[str], np.ndarray]:
    """The different texts, and where among them each of the given ones is."""
    places: dict[str, int] = {}
    rows = [places.setdefault(text, len(places)) for text in as_strings(texts)]
    return list(places), np.array(rows, np.int64)


class Scorer:
    """For one batch of originals. It embeds an original when it is first needed, and no text twice."""

    def __init__(self, encoder: "Encoder", originals: Texts) -> None:
        self._originals = Packed.from_list(as_strings(originals))
        self._embed = Memo(lambda sides: encoder.embed(sides[0].to_arrow()))

    def similarity(self, candidates: Texts, parents: np.ndarray) -> np.ndarray:
        """The cosine of each candidate and the original that `parents` names by its row."""
        if not len(candidates):
            return np.zeros(0, np.float32)
        originals = self._originals.take(np.arange(self._originals.size)[np.asarray(parents, np.int64)])
        return cosines(self._embed, originals, Packed.from_list(as_strings(candidates)))
