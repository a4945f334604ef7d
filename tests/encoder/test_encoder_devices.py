"""The logic of the GPU path runs here on the CPU. The last tests need a real one."""

import threading

import numpy as np
import pytest
import torch

from varitext.encoder import bert, load_encoder, networks
from varitext.encoder.pooling import Pooler
from varitext.errors import UserError
from varitext.models.batches import Batch
from varitext.models.description import describe
from varitext.models.devices import pick_devices
from varitext.models.lanes import Lanes

CPU = torch.device("cpu")


def pretend(monkeypatch, cards, mps):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cards > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: cards)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)


@pytest.mark.parametrize(
    ("cards", "mps", "asked", "expected"),
    [
        (0, False, "auto", ["cpu"]),
        (0, True, "auto", ["mps"]),
        (2, False, "auto", ["cuda:0", "cuda:1"]),
        (2, False, "cuda", ["cuda:0", "cuda:1"]),
        (2, False, "cuda:1", ["cuda:1"]),
        (2, False, "cpu", ["cpu"]),
    ],
)
def test_the_choice_of_devices(monkeypatch, cards, mps, asked, expected):
    pretend(monkeypatch, cards, mps)
    assert list(map(str, pick_devices(asked))) == expected


@pytest.mark.parametrize(("cards", "asked"), [(0, "cuda"), (1, "cuda:1"), (1, "mps"), (1, "gpu")])
def test_an_absent_device_is_an_error(monkeypatch, cards, asked):
    pretend(monkeypatch, cards, False)
    with pytest.raises(UserError, match="--device"):
        pick_devices(asked)


def test_every_copy_of_the_model_works_at_once():
    together = threading.Barrier(3, timeout=60)

    def copy(number):
        return lambda batch: (together.wait(), torch.tensor([number, torch.get_num_threads()]))[1]

    lanes = Lanes([copy(number) for number in range(3)], 100)
    futures = [lanes.submit(Batch.of([(1, 2)])) for _ in range(3)]
    assert sorted(future.result().tolist() for future in futures) == [[0, 1], [1, 1], [2, 1]]


@pytest.mark.parametrize("error", [torch.OutOfMemoryError("CUDA out of memory."), RuntimeError("MPS out of memory")])
def test_out_of_memory_halves_the_batch_and_goes_on(error):
    def small_card(batch):
        if len(batch.ids) > 10:
            raise error
        return torch.from_numpy(batch.ids[batch.positions() == 0])

    lanes = Lanes([small_card], 100)
    assert lanes.submit(Batch.of([(first, 0, 0) for first in range(25)])).result().tolist() == list(range(25))
    assert lanes.batch_tokens <= 10
    with pytest.raises(RuntimeError, match="out of memory"):
        lanes.submit(Batch.of([tuple(range(11))])).result()


def test_half_precision_is_taken_only_where_scores_agree(tiny_model):
    description = describe(tiny_model(initializer_range=0.02))
    windower = networks.load_windower(description)

    def network(dtype, scale=1.0):
        backbone, pooler = bert.Bert(description, CPU, dtype), Pooler(description, 0, CPU)
        backbone.layers[0].widen.weight *= scale
        return lambda batch: pooler(backbone(batch), batch)

    assert networks.scores_agree(network(torch.float32), network(torch.float16), windower)
    assert not networks.scores_agree(network(torch.float32), network(torch.bfloat16), windower)
    assert not networks.scores_agree(network(torch.float32, 1e6), network(torch.float16, 1e6), windower)


@pytest.mark.skipif(pick_devices("auto") == [CPU], reason="needs a GPU")
def test_a_gpu_gives_the_scores_of_the_cpu(minilm, minilm_folder, hard_texts):
    texts = [*hard_texts, "A long text, in several windows. " * 100]
    parents = np.roll(np.arange(len(texts)), 1)
    scores = load_encoder(str(minilm_folder)).scorer(texts).similarity(texts, parents)
    np.testing.assert_allclose(scores, minilm.scorer(texts).similarity(texts, parents), atol=1e-3)
