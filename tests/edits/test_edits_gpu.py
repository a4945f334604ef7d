"""The models that write copies, on a real GPU against the CPU."""

import numpy as np
import pytest
import torch
import transformers

from varitext import Augmenter
from varitext.models.decoding import Sample, decode
from varitext.models.devices import running_on
from varitext.models.edit_files import resolve_translator
from varitext.models.translator import Translator

pytestmark = pytest.mark.usefixtures("gpu")
TEXTS = ["The parcel arrived late.", "Why was the film so boring?", "My card does not work in the shop.", "Box"]


@pytest.mark.parametrize(("kind", "tokens"), [("bert", "wordpiece"), ("roberta", "bpe")])
def test_a_masked_model_writes_the_same_words(tiny_masked, gpu, kind, tokens):
    options = {"edits": "contextual", "edit_option": f"contextual.model={tiny_masked(kind, tokens)}"}
    found, wanted = (
        Augmenter(**options, min_similarity=None, device=device, precision="float32").augment(TEXTS)["text"]
        for device in (gpu, "cpu")
    )
    assert found == wanted and len(found) > 2 * len(TEXTS)


def test_a_translator_writes_the_same_samples(tiny_marian, gpu):
    files, keys = resolve_translator(str(tiny_marian), "model"), list(np.arange(40, dtype=np.uint64).reshape(4, 10))
    found, wanted = (Translator.load(files, device).translate(TEXTS, keys, 1.5) for device in (gpu, "cpu"))
    assert found == wanted and len({text for samples in found for text in samples}) > 10


@pytest.mark.parametrize(("kind", "shape"), [("llama", {}), ("mistral", {"sliding_window": 4})], ids=str)
def test_a_language_model_writes_the_same_answers(gpu, kind, shape):
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 24, "num_hidden_layers": 2, "vocab_size": 30}
    sizes |= {"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.5}
    network = transformers.AutoModelForCausalLM.from_config(transformers.AutoConfig.for_model(kind, **sizes, **shape))
    prompts = [[2, 3] * 20 + [4] * (seed % 5) + [seed % 3] for seed in range(12)]
    samples = [Sample(prompt, 8, seed, lambda tokens: tokens[-1] < 3) for seed, prompt in enumerate(prompts)]
    wanted = sorted(decode(network.eval(), samples, 1.5))
    with running_on(torch.device(gpu)):
        assert sorted(decode(network.to(gpu), samples, 1.5)) == wanted
