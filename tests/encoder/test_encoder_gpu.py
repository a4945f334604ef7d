"""The encoder on a real GPU, against the CPU."""

import contextlib
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from varitext import Augmenter
from varitext.encoder import networks
from varitext.encoder.by_token import TokenEncoder
from varitext.encoder.model import Encoder
from varitext.errors import UserError
from varitext.models.devices import CPU, give_up
from varitext.models.hub import find_model

pytestmark = pytest.mark.usefixtures("gpu")


@pytest.fixture(scope="module")
def texts(hard_texts):
    """Of many lengths, up to several windows."""
    draw, words = random.Random(0), " ".join(networks.PROBES).split()
    return [*hard_texts, *(" ".join(draw.choices(words, k=size)) for size in [*range(1, 40)] * 4 + [90, 150, 400])]


@pytest.fixture(scope="module")
def exact(minilm_folder, texts):
    return opened(minilm_folder, "cpu", "float32").embed(texts)


def opened(folder, device, precision="auto", kind=Encoder):
    return kind(find_model(str(folder)), device, precision)


def error(found, wanted):
    return np.abs(found @ found.T - wanted @ wanted.T).max()


@pytest.mark.parametrize(("precision", "least", "most"), [("auto", 2e-5, 1e-3), ("float32", 0, 1e-5)])
def test_cosines_are_those_of_the_cpu(minilm_folder, gpu, texts, exact, precision, least, most):
    encoder = opened(minilm_folder, gpu, precision)
    assert least <= error(encoder.embed(texts), exact) < most  # Without any rounding, float16 was not taken.
    assert error(np.concatenate([encoder.embed([text]) for text in texts[::9]]), exact[::9]) < most


@pytest.mark.parametrize(
    ("kind", "shape"), [("bert", {}), ("bert", {"hidden_size": 36}), ("roberta", {}), ("mpnet", {})], ids=str
)
@pytest.mark.parametrize("precision", ["auto", "float32"])
def test_other_models_too(tiny_model, gpu, texts, kind, shape, precision):
    folder = tiny_model(kind, initializer_range=0.02, **shape)
    found = opened(folder, gpu, precision).embed(texts)
    assert error(found, opened(folder, "cpu", "float32").embed(texts)) < 1e-3


def test_each_token_gets_the_vector_of_the_cpu(minilm_folder, gpu, texts):
    found, wanted = (opened(minilm_folder, device, kind=TokenEncoder).embed(texts) for device in (gpu, "cpu"))
    assert (found * wanted).sum(axis=1).min() > 0.995


def test_threads_share_it_and_keep_their_results(minilm_folder, gpu, texts, exact):
    encoder, parts = opened(minilm_folder, gpu), [slice(first, None, 7) for first in range(7)] * 5
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda part: encoder.embed(texts[part]), parts))
    assert all(error(vectors, exact[part]) < 1e-3 for vectors, part in zip(found, parts, strict=True))


def test_the_same_copies_are_kept(gpu, texts):
    found, wanted = (Augmenter(device=one, precision="float32").augment(texts[:60]) for one in (gpu, "cpu"))
    assert found["text"] == wanted["text"] and found.num_rows > 120


@contextlib.contextmanager
def memory_left(gpu, megabytes):
    if not gpu.startswith("cuda"):
        pytest.skip("needs CUDA")
    torch.cuda.empty_cache()
    allowed = torch.cuda.memory_reserved(gpu) + (megabytes << 20)
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info(gpu)[1], gpu)
    try:
        yield
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0, gpu)


def test_batches_shrink_on_a_card_with_little_memory(minilm_folder, gpu, texts, exact):
    encoder, others = opened(minilm_folder, gpu), [f"{number} {text}" for number in range(20) for text in texts]
    with memory_left(gpu, 60):
        assert error(encoder.embed(texts + others)[: len(texts)], exact) < 1e-3
    assert encoder.accelerated and encoder.lanes.batch_tokens < networks.GPU_BATCH_TOKENS


def test_a_full_card_is_left_out_unless_it_was_asked_for(tiny_model, gpu, capsys):
    folder = tiny_model(hidden_size=1024, vocab_size=60_000)
    give_up.cache_clear()
    with memory_left(gpu, 0):
        assert opened(folder, "auto").devices == [CPU] and "out of memory" in capsys.readouterr().err
        with pytest.raises(UserError, match="out of memory"):
            opened(folder, gpu)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_data_loaders_workers_fall_back_on_the_cpu(minilm_folder, texts, exact):
    encoder = opened(minilm_folder, "auto")
    loader = torch.utils.data.DataLoader(
        texts[:20], 10, collate_fn=encoder.embed, num_workers=2, multiprocessing_context="fork", timeout=120
    )
    assert error(np.concatenate(list(loader)), exact[:20]) < 1e-3 and encoder.accelerated
