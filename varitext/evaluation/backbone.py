"""A pretrained transformer to be fine-tuned: a vector for each row, or for each of its words."""

import torch
from torch.nn.utils.rnn import pad_sequence

from varitext.errors import UserError, first_line
from varitext.evaluation.examples import Row
from varitext.evaluation.pieces import MOST_TOKENS, Pieces
from varitext.models.description import describe
from varitext.models.hub import find_model
from varitext.models.pretrained import load_network, load_tokenizer
from varitext.text.ranges import spans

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
        pieces = Pieces.of(rows, self._tokenizer.backend_tokenizer, self._most_tokens)
        # In one look-up, since each one's gradient is as large as the whole vocabulary.
        packed, sizes = torch.from_numpy(pieces.windows.ids).to(network.device), pieces.windows.lengths.tolist()
        embedded, states = network.get_input_embeddings()(packed).split(sizes), []
        for some in spans(sizes, _BATCH_TOKENS.get(network.device.type, 8192)):
            inputs = pad_sequence(embedded[some], batch_first=True)
            real = torch.arange(inputs.shape[1], device=packed.device) < packed.new_tensor(sizes[some])[:, None]
            states.append(network(inputs_embeds=inputs, attention_mask=real.long()).last_hidden_state[real])
        return pieces.means(torch.cat(states))
