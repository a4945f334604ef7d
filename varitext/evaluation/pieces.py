"""A tagger's words as a model's tokens, and the tokens' vectors as those of the words."""

import itertools
from typing import NamedTuple

import numpy as np
import torch
from tokenizers import Tokenizer

from varitext.evaluation.examples import Row
from varitext.models.batches import Batch

MOST_TOKENS = 256
_WORDS_AT_ONCE = 48  # Of a longer row, so that all its words fit.


class Pieces(NamedTuple):
    """The windows, shortest first, and the word of each token. Special tokens have the number after the last word's."""

    windows: Batch
    owners: np.ndarray
    words: int

    @staticmethod
    def of(rows: list[Row], tokenizer: Tokenizer, most_tokens: int) -> "Pieces":
        parts = [
            words[start : start + _WORDS_AT_ONCE]
            for words in (text.split(" ") for (text,) in rows)
            for start in range(0, len(words), _WORDS_AT_ONCE)
        ]
        first = [0, *itertools.accumulate(map(len, parts))]
        tokenizer.no_padding()
        tokenizer.enable_truncation(min(MOST_TOKENS, most_tokens))
        encoded, owners = tokenizer.encode_batch(list(map(" ".join, parts))), []
        for words, start, encoding in zip(parts, first, encoded, strict=False):
            ends, (left, right) = np.cumsum([len(word) + 1 for word in words]), np.array(encoding.offsets).T
            # A piece that is a space alone belongs to the next word.
            owners.append(
                np.where(left < right, start + ends.searchsorted(right + 1).clip(max=len(words) - 1), first[-1])
            )
        order = sorted(range(len(parts)), key=lambda at: len(encoded[at]))
        return Pieces(
            Batch.of([encoded[at].ids for at in order]), np.concatenate([owners[at] for at in order]), first[-1]
        )

    def means(self, vectors: torch.Tensor) -> torch.Tensor:
        """Of each word's pieces, or zeros for one that has none."""
        owners = torch.from_numpy(self.owners).to(vectors.device)
        sums = vectors.new_zeros(self.words + 1, vectors.shape[1]).index_add(0, owners, vectors)
        return (sums / owners.bincount(minlength=len(sums)).clamp(min=1)[:, None])[:-1]
