import json
import shutil

import pytest

from varitext.encoder import load_encoder
from varitext.models.hub import find_model

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture(scope="session")
def minilm():
    return load_encoder(MINILM, "cpu")


@pytest.fixture(scope="session")
def minilm_folder():
    return find_model(MINILM).folder


@pytest.fixture(scope="session")
def hard_texts():
    return [
        "The films were boring.",
        "The movies were dull.",
        "THE FILMS were not boring!",
        "  spaces\taround\nand within  ",
        "",
        " ",
        "Ünïcödé, naïve café — 12.50 € \U0001f600",
        "包裹到得太晚了。",
        "a [SEP] b <s> [MASK] \x00 \u2028 c",
        "x" * 120,
    ]


@pytest.fixture
def tiny_model(tmp_path, minilm_folder):
    """Saves a small model with random weights and MiniLM's tokenizer, and returns its folder."""

    def build(kind="bert", name="tiny", **settings):
        import torch
        import transformers

        torch.manual_seed(0)
        shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 48}
        shape |= {"vocab_size": 30522, "max_position_embeddings": 64, "initializer_range": 0.2, "pad_token_id": 0}
        model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **shape | settings))
        for parameter in model.parameters():  # Biases start at zero, which would hide their loss.
            parameter.data += 0.1 * torch.randn_like(parameter)
        model.save_pretrained(tmp_path / name)
        shutil.copyfile(minilm_folder / "tokenizer.json", tmp_path / name / "tokenizer.json")
        (tmp_path / name / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": "BertTokenizer"}))
        return tmp_path / name

    return build


@pytest.fixture
def batches_run(minilm, monkeypatch):
    batches, submit = [], minilm.lanes.submit
    monkeypatch.setattr(minilm.lanes, "submit", lambda batch: batches.append(batch) or submit(batch))
    return batches
