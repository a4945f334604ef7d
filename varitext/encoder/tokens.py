"""Turns texts into windows of token ids."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer, normalizers, pre_tokenizers

from varitext.models.batches import Batch
from varitext.models.description import Description
from varitext.text.ranges import ranges, spans
from varitext.text.texts import Texts

# The tokenizer needs up to 400 bytes a character, so it gets this many at a time. A long text is cut before a space,
# which changes no token, unless it has none for as long again.
CHARACTERS_AT_ONCE = 1 << 17
PIECE = re.compile(r".{1,32768}[^ ]{0,131072}", re.DOTALL)
_AT_SPACES = (pre_tokenizers.BertPreTokenizer, pre_tokenizers.Whitespace, pre_tokenizers.WhitespaceSplit)
_SPACE = ord(" ")
_REMEMBERED_BYTES = 32 << 20


class Tokens:
    """Gives the ids of each whole text, after the model's prompt and without special tokens."""

    def __init__(self, tokenizer: Tokenizer, description: Description) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self._by_word = (  # Whether no step of the tokenizer looks across a space.
            isinstance(tokenizer.pre_tokenizer, _AT_SPACES)
            and isinstance(tokenizer.normalizer, normalizers.BertNormalizer | None)
            and not any(" " in token.content for token in tokenizer.get_added_tokens_decoder().values())
        )
        if description.lower_case:
            steps = [normalizers.Lowercase(), tokenizer.normalizer]
            tokenizer.normalizer = normalizers.Sequence([step for step in steps if step is not None])
        self.tokenizer, self._prompt = tokenizer, Texts.from_list([description.prompt])
        self.forget()

    def forget(self) -> None:
        self._known, self._room = dict[str, list[int]](), _REMEMBERED_BYTES

    def __call__(self, texts: Texts) -> Batch:
        texts = self._prompt.take_joined(np.zeros(texts.size, np.int64), texts, np.arange(texts.size))
        if not self._by_word or not texts.offsets[-1]:
            return self.whole(texts.to_list())
        # A copy has its original's words, so each word is tokenised once.
        begins = texts.data[: texts.offsets[-1] + 1] == _SPACE
        begins[texts.offsets] = True
        cuts = np.flatnonzero(begins).astype(np.int32)
        words = Texts(texts.data, cuts).to_arrow().dictionary_encode()
        of_words = self._of_words(words.dictionary.to_pylist()).take(np.from_dlpack(words.indices))
        return Batch(of_words.ids, np.diff(of_words.offsets[cuts.searchsorted(texts.offsets)]))

    def _of_words(self, words: list[str]) -> Batch:
        """Beside a GPU or a static model, the tokenizer would take most of the time."""
        if self._room < 0:
            self.forget()
        known = self._known  # Another thread may replace it, but takes nothing out of it.
        new = [word for word in words if word not in known]
        known.update(zip(new, self._ids(new), strict=True))
        self._room -= 200 * len(new) + 32 * sum(map(len, new))
        return Batch.of([known[word] for word in words])

    def whole(self, texts: Sequence[str]) -> Batch:
        return Batch.of(self._ids(texts))

    def _ids(self, texts: Sequence[str]) -> list[list[int]]:
        pieces = [(row, piece) for row, text in enumerate(texts) for piece in PIECE.findall(text)]
        ids: list[list[int]] = [[] for _ in texts]
        # An encoding is large even where its text is short.
        for part in spans([len(piece) + 8 for _, piece in pieces], CHARACTERS_AT_ONCE):
            encoded = self.tokenizer.encode_batch_fast([piece for _, piece in pieces[part]], add_special_tokens=False)
            for (row, _), encoding in zip(pieces[part], encoded, strict=True):
                ids[row] += encoding.ids
        return ids


class Windows(NamedTuple):
    """With the row of each, and how many of its text's own tokens it holds (at least 1)."""

    batch: Batch
    rows: np.ndarray
    weights: np.ndarray


class Windower:
    """Cuts a text into windows that fit the model. Each has the special tokens and the model's prompt."""

    def __init__(self, tokenizer: Tokenizer, description: Description) -> None:
        self.tokens, probe = Tokens(tokenizer, description), tokenizer.encode("a")
        ordinary = [at for at, special in enumerate(probe.special_tokens_mask) if not special]
        self._opening, self._closing = probe.ids[: ordinary[0]], probe.ids[ordinary[-1] + 1 :]
        self._prompt_tokens = len(tokenizer.encode(description.prompt, add_special_tokens=False))
        self._room = description.max_tokens - len(self._opening) - len(self._closing) - self._prompt_tokens
        if self._room < 1:
            raise ValueError(f"its limit of {description.max_tokens} tokens leaves no room for a text")
        skips_prompt = description.prompt and not description.pools_prompt
        self.unpooled = len(self._opening) + self._prompt_tokens if skips_prompt else 0

    def windows(self, texts: Texts) -> Windows:
        whole, special = self.tokens(texts), [*self._opening, *self._closing, 0]
        counts = np.maximum(1, -((self._prompt_tokens - whole.lengths) // self._room))
        rows = np.repeat(np.arange(texts.size), counts)
        first, tokens = len(special) + whole.offsets[rows], whole.lengths[rows]
        prompt = np.minimum(tokens, self._prompt_tokens)
        passed = prompt + self._room * ranges(np.zeros_like(counts), counts)
        body = np.minimum(tokens - passed, self._room)
        # A tokenizer without special tokens makes nothing of an empty text, and a model needs something.
        closing = len(self._closing) + (tokens + len(special) == 1)
        starts = np.column_stack(np.broadcast_arrays(0, first, first + passed, len(self._opening)))
        sizes = np.column_stack(np.broadcast_arrays(len(self._opening), prompt, body, closing))
        ids = np.concatenate([special, whole.ids])[ranges(starts.ravel(), sizes.ravel())]
        return Windows(Batch(ids, sizes.sum(axis=1)), rows, np.maximum(body, 1))
