"""Static embeddings, as of model2vec: a text is the mean of its tokens' vectors."""

import dataclasses

import numpy as np
import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch.nn import functional

from varitext.encoder.model import Encoder
from varitext.encoder.pooling import Pooler
from varitext.encoder.tokens import Tokens
from varitext.models.description import Description
from varitext.models.devices import CPU
from varitext.models.lanes import single_threads
from varitext.models.placing import Placed
from varitext.text.texts import Texts

_BYTES_AT_ONCE = 1 << 19


class StaticEncoder(Encoder):
    """It runs on the CPU, whatever the device and precision: tokenising takes most of its time."""

    @property
    def is_quick(self) -> bool:
        return True

    def _open(self, description: Description, device: str, precision: str) -> None:
        description = dataclasses.replace(description, lower_case=False)  # It is an option of transformers alone.
        self._tokens = Tokens(Tokenizer.from_file(str(description.folder / "tokenizer.json")), description)
        stored = load_file(description.folder / "model.safetensors")
        table = stored["embedding.weight" if "embedding.weight" in stored else "embeddings"].float()
        table = table[stored["mapping"].long()] if "mapping" in stored else table
        self._table = table * stored["weights"].float()[:, None] if "weights" in stored else table
        self._pooler = Pooler(description, 0, CPU)
        self._placed = Placed(lambda _: single_threads(torch.get_num_threads()), "cpu")

    def _vectors(self, texts: Texts) -> np.ndarray:
        return np.concatenate(list(self.lanes.map(self._means, texts.in_parts(_BYTES_AT_ONCE))))

    def _means(self, texts: Texts) -> np.ndarray:
        tokens = self._tokens(texts)
        ids, offsets = torch.from_numpy(tokens.ids), torch.from_numpy(tokens.offsets)
        sums = functional.embedding_bag(ids, self._table, offsets, mode="sum", include_last_offset=True)
        return self._pooler.finish(sums.div_(offsets.diff().clamp(min=1)[:, None])).numpy()
