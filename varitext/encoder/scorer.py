"""Scores candidates against their originals."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pyarrow as pa
import torch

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
    """For one batch of originals, and one thread. It embeds an original when it is first needed, and no pair twice."""

    def __init__(self, encoder: "Encoder", originals: Texts) -> None:
        self._encoder = encoder
        self._originals, self._places = distinct(originals)
        self._vectors = torch.empty(len(self._originals), encoder.width, dtype=torch.float32, device=encoder.devices[0])
        self._embedded: set[int] = set()
        self._scores: dict[tuple[int, str], float] = {}

    def similarity(self, candidates: Texts, parents: np.ndarray) -> np.ndarray:
        """The cosine of each candidate and the original that `parents` names by its row."""
        pairs = list(zip(self._places[np.asarray(parents, np.int64)].tolist(), as_strings(candidates), strict=True))
        if fresh := [pair for pair in dict.fromkeys(pairs) if pair not in self._scores]:
            owners = [owner for owner, _ in fresh]
            needed = sorted(set(owners) - self._embedded)
            texts, rows = distinct([self._originals[owner] for owner in needed] + [text for _, text in fresh])
            vectors = self._encoder.vectors(texts)
            self._vectors[needed] = vectors[: len(needed)]
            self._embedded.update(needed)
            cosines = (vectors[rows[len(needed) :]] * self._vectors[owners]).sum(1).clamp_(-1, 1)
            self._scores.update(zip(fresh, cosines.tolist(), strict=True))
        return np.array([self._scores[pair] for pair in pairs], np.float32)
