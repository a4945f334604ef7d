"""From the tokens' hidden states to one unit vector a window, as the model's modules prescribe."""

from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch.nn import functional

from varitext.models.batches import Batch
from varitext.models.description import Description, read_json


def _by_position(states: torch.Tensor, first: int) -> torch.Tensor:
    weights = torch.arange(first + 1, first + 1 + states.shape[1], device=states.device, dtype=states.dtype)
    return weights @ states / weights.sum()


# Each takes [windows, tokens, width], and the position of the first of those tokens.
POOLS: dict[str, Callable[[torch.Tensor, int], torch.Tensor]] = {
    "cls": lambda states, _: states[:, 0],
    "lasttoken": lambda states, _: states[:, -1],
    "max": lambda states, _: states.amax(1),
    "mean": lambda states, _: states.mean(1),
    "mean_sqrt_len_tokens": lambda states, _: states.sum(1) / states.shape[1] ** 0.5,
    "none": lambda states, _: states.flatten(0, 1),
    "weightedmean": _by_position,
}


class Pooler:
    def __init__(self, description: Description, unpooled: int, device: torch.device) -> None:
        self._pools = [POOLS[mode] for mode in description.pooling]
        self._unpooled, self._truncate_to = unpooled, description.truncate_to
        self._steps = [
            _dense(folder, device) if kind == "Dense" else functional.normalize
            for kind, folder in description.after_pooling
        ]

    def __call__(self, hidden: torch.Tensor, batch: Batch) -> torch.Tensor:
        hidden, pooled = hidden.float(), []
        for tokens, length in batch.runs:
            first = min(self._unpooled, length - 1)
            states = hidden[tokens].view(-1, length, hidden.shape[1])[:, first:]
            pooled.append(torch.cat([pool(states, first) for pool in self._pools], dim=1))
        return self.finish(torch.cat(pooled))

    def finish(self, vectors: torch.Tensor) -> torch.Tensor:
        for step in self._steps:
            vectors = step(vectors)
        return functional.normalize(vectors[:, : self._truncate_to])


def _dense(folder: Path, device: torch.device) -> Callable[[torch.Tensor], torch.Tensor]:
    config = read_json(folder / "config.json")
    weights = {
        name: tensor.to(device, torch.float32) for name, tensor in load_file(folder / "model.safetensors").items()
    }
    name = config.get("activation_function", "torch.nn.Tanh")
    if (
        not name.startswith("torch.nn.")
        or config.get("module_input_name", "sentence_embedding") != "sentence_embedding"
    ):
        raise ValueError(f"its module {folder.name} is not a plain dense layer")
    activation = getattr(torch.nn, name.rpartition(".")[2])()

    def apply(vectors: torch.Tensor) -> torch.Tensor:
        result = activation(functional.linear(vectors, weights["linear.weight"], weights.get("linear.bias")))
        if not config.get("use_residual"):
            return result
        return result + (vectors @ weights["residual.weight"].T if "residual.weight" in weights else vectors)

    return apply
