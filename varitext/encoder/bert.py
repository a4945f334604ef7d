"""BERT's forward pass on packed tokens: no padding, no masks, and no import of transformers, which takes seconds."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from safetensors import safe_open
from tokenizers import Tokenizer, normalizers
from torch.nn import functional

from varitext.models.batches import Batch
from varitext.models.description import Description
from varitext.models.linear import Linear


def supports(description: Description) -> bool:
    config = description.config
    return (
        config.get("model_type") == "bert"
        and config.get("hidden_act", "gelu") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not config.get("is_decoder")
        and "auto_map" not in config
        and all((description.folder / file).is_file() for file in ("model.safetensors", "tokenizer.json"))
    )


def load_tokenizer(description: Description) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(description.folder / "tokenizer.json"))
    if isinstance(tokenizer.normalizer, normalizers.BertNormalizer):
        # Where the two files disagree, transformers follows tokenizer_config.json.
        stated = description.tokenizer_config
        names = {"do_lower_case": "lowercase", "tokenize_chinese_chars": "handle_chinese_chars"}
        for key in stated.keys() & {*names, "strip_accents"}:
            setattr(tokenizer.normalizer, names.get(key, key), stated[key])
    return tokenizer


Norm = Callable[[torch.Tensor], torch.Tensor]


@dataclass(frozen=True)
class Layer:
    query_key_value: Linear
    attended: Linear
    attention_norm: Norm
    widen: Linear
    narrow: Linear
    output_norm: Norm


class Bert:
    def __init__(
        self, description: Description, device: torch.device, dtype: torch.dtype, linear: type[Linear] = Linear
    ) -> None:
        config = description.config
        self.device, self.heads = device, config["num_attention_heads"]
        with safe_open(description.folder / "model.safetensors", "pt") as file:
            # Checkpoints with a task's head put "bert." first, and the oldest say gamma and beta.
            stored = {
                key.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias"): key
                for key in file.keys()  # noqa: SIM118
            }

            def tensor(*names: str) -> torch.Tensor:
                parts = [file.get_tensor(stored[name]) for name in names]
                return (torch.cat(parts) if len(parts) > 1 else parts[0]).to(device, dtype)

            def dense(*names: str) -> Linear:
                return linear(tensor(*(f"{n}.weight" for n in names)), tensor(*(f"{n}.bias" for n in names)))

            def norm(name: str) -> Norm:
                weight, bias = tensor(f"{name}.LayerNorm.weight"), tensor(f"{name}.LayerNorm.bias")
                return lambda x: functional.layer_norm(
                    x, weight.shape, weight, bias, config.get("layer_norm_eps", 1e-12)
                )

            self.words = tensor("embeddings.word_embeddings.weight")
            first_segment = tensor("embeddings.token_type_embeddings.weight")[0]
            self.places = tensor("embeddings.position_embeddings.weight") + first_segment
            self.embedding_norm = norm("embeddings")
            self.layers = [
                Layer(
                    dense(*(f"{layer}.attention.self.{part}" for part in ("query", "key", "value"))),
                    dense(f"{layer}.attention.output.dense"),
                    norm(f"{layer}.attention.output"),
                    dense(f"{layer}.intermediate.dense"),
                    dense(f"{layer}.output.dense"),
                    norm(f"{layer}.output"),
                )
                for layer in (f"encoder.layer.{number}" for number in range(config["num_hidden_layers"]))
            ]

    def __call__(self, batch: Batch) -> torch.Tensor:
        """The last hidden state of each token."""
        ids, positions = (torch.from_numpy(each).to(self.device) for each in (batch.ids, batch.positions()))
        hidden = self.embedding_norm(self.words.index_select(0, ids).add_(self.places.index_select(0, positions)))
        (count, width), widest = hidden.shape, self.layers[0].widen.bias.shape[0]
        # The two wide results take turns in the same memory, which then stays in the cache.
        scratch = hidden.new_empty(count * max(widest, 4 * width))
        wide, packed = scratch[: count * widest].view(count, -1), scratch[: count * 3 * width].view(count, -1)
        attended = scratch[count * 3 * width : count * 4 * width].view(count, -1)
        heads = (self.heads, width // self.heads)
        views = [
            (
                packed[tokens].view(-1, length, 3, *heads).permute(2, 0, 3, 1, 4).unbind(),
                attended[tokens].view(-1, length, *heads).transpose(1, 2),
            )
            for tokens, length in batch.runs
        ]
        for layer in self.layers:
            layer.query_key_value.into(packed, hidden)
            if self.device.type == "mps":  # Some versions compute wrongly on permuted views, and write so too.
                runs = (functional.scaled_dot_product_attention(*map(torch.Tensor.contiguous, run)) for run, _ in views)
                attended = torch.cat([run.transpose(1, 2).reshape(-1, width) for run in runs])
            else:
                for query_key_value, result in views:
                    result.copy_(functional.scaled_dot_product_attention(*query_key_value))
            hidden = layer.attention_norm(layer.attended.added_to(hidden, attended))
            hidden = layer.output_norm(layer.narrow.added_to(hidden, layer.widen.gelu_into(wide, hidden)))
        return hidden
