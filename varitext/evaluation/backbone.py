"""A pretrained transformer as the learners use it: a vector for each row, or for each of its words."""

import itertools

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from varitext.errors import UserError, first_line
from varitext.evaluation.examples import Row
from varitext.models.description import describe
from varitext.models.hub import find_model
from varitext.models.pretrained import load_network, load_tokenizer
from varitext.text.ranges import spans

MOST_TOKENS = 256
_WORDS_AT_ONCE = 48  # Of a longer row, so that all its words fit.
_BATCH_TOKENS = {"cpu": 256}  # Like lengths go together, and a CPU pays for all padding.


class Backbone:
    def __init__(self, model: str, by_word: bool) -> None:
        files = find_model(model)
        description, self.revision = describe(files.folder), files.revision
        self._most_tokens, self.vectors = (
            min(MOST_TOKENS, description.max_tokens),
            self._of_words if by_word else self._of_rows,
        )
        try:
            self._tokenizer = load_tokenizer(description.folder)
            self.network = load_network("AutoModel", description.folder, unused="pooler")
            self.width = self.vectors(self.network, [("a",)]).shape[1]
        except Exception as error:  # transformers raises errors of many kinds for a model that does not fit.
            cause = first_line(error)
            raise UserError(f"{model} cannot be fine-tuned: {cause}. Give --model an encoder such as BERT.") from error

    def _of_rows(self, network: torch.nn.Module, rows: list[Row]) -> torch.Tensor:
        """The mean of its tokens."""
        sides = [[row[0] for row in rows], *([[" ".join(row[1:]) for row in rows]] if len(rows[0]) > 1 else [])]
        tokens = self._tokenizer(
            *sides, padding=True, truncation=True, max_length=self._most_tokens, return_tensors="pt"
        )
        tokens = tokens.to(network.device)
        real = tokens["attention_mask"][..., None]
        return (network(**tokens).last_hidden_state * real).sum(dim=1) / real.sum(dim=1).clamp(min=1)

    def _of_words(self, network: torch.nn.Module, rows: list[Row]) -> torch.Tensor:
        """The mean of each word's pieces, or zeros for one that has none."""
        parts = [
            words[start : start + _WORDS_AT_ONCE]
            for words in (text.split(" ") for (text,) in rows)
            for start in range(0, len(words), _WORDS_AT_ONCE)
        ]
        first = [0, *itertools.accumulate(map(len, parts))]
        options = {"truncation": True, "max_length": self._most_tokens, "return_offsets_mapping": True}
        encoded = self._tokenizer(list(map(" ".join, parts)), **options)
        ids, owners = encoded["input_ids"], []
        for words, start, offsets in zip(parts, first, encoded["offset_mapping"], strict=False):
            ends, (left, right) = np.cumsum([len(word) + 1 for word in words]), np.array(offsets).T
            # A piece that is a space alone belongs to the next word. Special tokens go to a spare row.
            owners.append(
                np.where(left < right, start + ends.searchsorted(right + 1).clip(max=len(words) - 1), first[-1])
            )
        order, states = sorted(range(len(parts)), key=lambda at: len(ids[at])), []
        # In one look-up, since each one's gradient is as large as the whole vocabulary.
        packed = torch.tensor([token for at in order for token in ids[at]], device=network.device)
        embedded = network.get_input_embeddings()(packed).split(sizes := [len(ids[at]) for at in order])
        for some in spans(sizes, _BATCH_TOKENS.get(network.device.type, 8192)):
            inputs = pad_sequence(embedded[some], batch_first=True)
            real = torch.arange(inputs.shape[1], device=packed.device) < packed.new_tensor(sizes[some])[:, None]
            states.append(network(inputs_embeds=inputs, attention_mask=real.long()).last_hidden_state[real])
        pieces, words = torch.cat(states), packed.new_tensor(np.concatenate([owners[at] for at in order]))
        sums = pieces.new_zeros(first[-1] + 1, pieces.shape[1]).index_add(0, words, pieces)
        return (sums / words.bincount(minlength=len(sums)).clamp(min=1)[:, None])[:-1]
