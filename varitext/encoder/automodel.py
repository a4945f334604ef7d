"""Any other architecture, through transformers."""

import torch
import transformers

from varitext.models.batches import Batch
from varitext.models.description import Description
from varitext.models.pretrained import load_config, load_network


class AutoModel:
    def __init__(self, description: Description, device: torch.device, dtype: torch.dtype) -> None:
        if "AutoModel" in description.config.get("auto_map", {}):
            raise ValueError("it needs code of its own, which varitext never runs")
        config = load_config(description.folder)
        encodes = type(config) in transformers.MODEL_FOR_TEXT_ENCODING_MAPPING  # T5, for one, without its decoder.
        kind = "AutoModelForTextEncoding" if encodes else "AutoModel"
        self.device, self._model = device, load_network(kind, description.folder, dtype, "pooler").to(device)
        self._padding = getattr(config, "pad_token_id", None) or 0

    def __call__(self, batch: Batch) -> torch.Tensor:
        """The last hidden state of each token."""
        ids, real = (torch.from_numpy(matrix).to(self.device) for matrix in batch.padded(self._padding))
        return self._model(input_ids=ids, attention_mask=real.long()).last_hidden_state[real]
