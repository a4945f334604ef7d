"""What a model's own files say about how it turns a text into a vector."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from varitext.models.hub import STATIC

# The older files' switches, in the order in which sentence-transformers joins the results.
POOLING_SWITCHES = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}


@dataclass(frozen=True)
class Description:
    folder: Path  # Of the transformer and its tokenizer.
    config: dict[str, Any]
    tokenizer_config: dict[str, Any]
    max_tokens: int
    lower_case: bool
    prompt: str
    pooling: tuple[str, ...]
    pools_prompt: bool
    after_pooling: tuple[tuple[str, Path], ...]  # "Dense" or "Normalize", and the module's folder.
    truncate_to: int | None
    is_static: bool = False  # It has a vector for each token, and no network.


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}


def describe(root: Path) -> Description:
    """A plain transformers model, which has no modules.json, gets the mean of all its tokens."""
    modules = [(each["type"].rpartition(".")[2], root / each["path"]) for each in read_json(root / "modules.json")]
    folder = dict(modules).get("Transformer") or dict(modules).get(STATIC, root)
    config, tokenizer_config = read_json(folder / "config.json"), read_json(folder / "tokenizer_config.json")
    sentence = read_json(folder / "sentence_bert_config.json") if modules else {}
    overall = read_json(root / "config_sentence_transformers.json") if modules else {}
    pooling: dict = next((read_json(path / "config.json") for kind, path in modules if kind == "Pooling"), {})
    modes = pooling.get("pooling_mode") or [mode for key, mode in POOLING_SWITCHES.items() if pooling.get(key)]
    return Description(
        folder=folder,
        config=config,
        tokenizer_config=tokenizer_config,
        max_tokens=_max_tokens(sentence.get("max_seq_length") or tokenizer_config.get("model_max_length"), config),
        lower_case=sentence.get("do_lower_case", False),
        prompt=(overall.get("prompts") or {}).get(overall.get("default_prompt_name")) or "",
        pooling=(modes,) if isinstance(modes, str) else tuple(modes or ["mean"]),
        pools_prompt=pooling.get("include_prompt", True),
        after_pooling=tuple(module for module in modules if module[0] in ("Dense", "Normalize")),
        truncate_to=overall.get("truncate_dim"),
        is_static=STATIC in dict(modules) or config.get("model_type") == "model2vec",
    )


def _max_tokens(stated: float | None, config: dict[str, Any]) -> int:
    positions = config.get("max_position_embeddings") or config.get("n_positions") or 0
    if config.get("model_type") in ("roberta", "xlm-roberta", "camembert", "mpnet"):
        positions -= 2  # These count their positions from the padding token's id.
    # transformers writes 1e30 for a tokenizer without a limit.
    return int(min((limit for limit in (stated or 0, positions) if 0 < limit < 1e9), default=512))
