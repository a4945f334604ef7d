"""Turns texts into windows of token ids, and windows into batches without padding."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from tokenizers import Tokenizer, normalizers

from varitext.encoder.description import Description

# The tokenizer needs up to 400 bytes a character, so it gets this many at a time. A long text is cut before a space,
# which changes no token, unless it has none for as long again.
CHARACTERS_AT_ONCE = 1 << 17
PIECE = re.compile(r".{1,32768}[^ ]{0,131072}", re.DOTALL)

Window = tuple[int, ...]


@dataclass(frozen=True)
class Batch:
    """Windows laid end to end. Neighbours of equal length form a run, which can be viewed as one matrix."""

    ids: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, windows: Sequence[Window]) -> "Batch":
        lengths = np.fromiter(map(len, windows), np.int64, len(windows))
        return cls(np.fromiter(itertools.chain.from_iterable(windows), np.int64, lengths.sum()), lengths)

    def runs(self) -> list[tuple[slice, int]]:
        """Each run's tokens, and the length of its windows."""
        runs, start = [], 0
        for length, group in itertools.groupby(self.lengths.tolist()):
            runs.append((slice(start, start := start + length * len(list(group))), length))
        return runs

    def positions(self) -> np.ndarray:
        return np.arange(len(self.ids)) - np.repeat(np.cumsum(self.lengths) - self.lengths, self.lengths)

    def padded(self, padding: int) -> tuple[np.ndarray, np.ndarray]:
        """The ids with a row for each window, and which of them are no padding."""
        real = np.arange(self.lengths.max()) < self.lengths[:, None]
        ids = np.full(real.shape, padding, np.int64)
        ids[real] = self.ids
        return ids, real

    def halves(self) -> tuple["Batch", "Batch"]:
        middle = len(self.lengths) // 2
        cut = self.lengths[:middle].sum()
        return Batch(self.ids[:cut], self.lengths[:middle]), Batch(self.ids[cut:], self.lengths[middle:])


class Windower:
    """Cuts a text into windows that fit the model. Each has the special tokens and the model's prompt."""

    def __init__(self, tokenizer: Tokenizer, description: Description) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        if description.lower_case:
            steps = [normalizers.Lowercase(), tokenizer.normalizer]
            tokenizer.normalizer = normalizers.Sequence([step for step in steps if step is not None])
        self._tokenizer, self._prompt = tokenizer, description.prompt
        probe = tokenizer.encode("a")
        ordinary = [at for at, special in enumerate(probe.special_tokens_mask) if not special]
        self._opening, self._closing = probe.ids[: ordinary[0]], probe.ids[ordinary[-1] + 1 :]
        self._prompt_tokens = len(tokenizer.encode(self._prompt, add_special_tokens=False))
        self._room = description.max_tokens - len(self._opening) - len(self._closing) - self._prompt_tokens
        if self._room < 1:
            raise ValueError(f"its limit of {description.max_tokens} tokens leaves no room for a text")
        self.unpooled = len(self._opening) + self._prompt_tokens if self._prompt and not description.pools_prompt else 0

    def token_ids(self, texts: Sequence[str]) -> list[list[int]]:
        """Of each whole text, without special tokens."""
        pieces = [(row, piece) for row, text in enumerate(texts) for piece in PIECE.findall(text)]
        ids: list[list[int]] = [[] for _ in texts]
        for part in spans([len(piece) for _, piece in pieces], CHARACTERS_AT_ONCE):
            encoded = self._tokenizer.encode_batch_fast([piece for _, piece in pieces[part]], add_special_tokens=False)
            for (row, _), encoding in zip(pieces[part], encoded, strict=True):
                ids[row] += encoding.ids
        return ids

    def enclosed_ids(self, texts: Sequence[str]) -> list[list[int]]:
        return [self._opening + ids + self._closing for ids in self.token_ids(texts)]

    def windows(self, texts: Sequence[str]) -> Iterator[tuple[int, Window, int]]:
        """The row, the window, and how many of the text's own tokens it holds (at least 1)."""
        for row, ids in enumerate(self.token_ids([self._prompt + text for text in texts])):
            opening = self._opening + ids[: self._prompt_tokens]
            for start in range(self._prompt_tokens, max(len(ids), self._prompt_tokens + 1), self._room):
                body = ids[start : start + self._room]
                # A tokenizer without special tokens makes nothing of an empty text, and a model needs something.
                yield row, (*opening, *body, *self._closing) or (0,), max(len(body), 1)


def spans(sizes: Sequence[int], limit: float) -> Iterator[slice]:
    """Cuts a sequence into stretches that each end with the item that brings their size to the limit."""
    start = total = 0
    for end, size in enumerate(sizes, 1):
        total += size
        if total >= limit or end == len(sizes):
            yield slice(start, end)
            start, total = end, 0
