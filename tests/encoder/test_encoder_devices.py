"""The logic of the GPU path runs here on the CPU."""

import multiprocessing
import threading
import time

import numpy as np
import pytest
import torch

from varitext.encoder import bert, load_encoder, networks
from varitext.encoder.model import Encoder
from varitext.encoder.pooling import Pooler
from varitext.errors import UserError
from varitext.models import devices
from varitext.models.batches import Batch
from varitext.models.description import describe
from varitext.models.devices import pick_devices
from varitext.models.hub import find_model
from varitext.models.lanes import Lanes
from varitext.models.placing import Placed

CPU = torch.device("cpu")


def pretend(monkeypatch, cards, mps, faults=()):
    """`faults` says what is wrong with some, and with None the real probe looks at them."""
    devices.give_up.cache_clear()
    if faults is not None:
        monkeypatch.setattr(devices, "_fault", lambda name, process: dict(faults).get(name, ""))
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


needs_no_gpu = pytest.mark.skipif(pick_devices("auto") != [CPU], reason="a card that is not there stands for a bad one")


def test_auto_leaves_out_a_card_that_fails(monkeypatch, capsys):
    pretend(monkeypatch, 2, False, {"cuda:0": "no kernel image is available"})
    assert [pick_devices("auto") for _ in range(2)] == [[torch.device("cuda:1")]] * 2
    assert capsys.readouterr().err.count("cuda:0 is left out: no kernel image") == 1
    with pytest.raises(UserError, match=r"cuda:0 cannot be used: no kernel image.*--device cpu"):
        pick_devices("cuda")


@needs_no_gpu
@pytest.mark.parametrize("faults", [None, {}], ids=["at the probe", "at loading"])
def test_the_encoder_works_without_its_card(monkeypatch, tiny_model, faults):
    files = find_model(tiny_model())
    wanted = Encoder(files, "cpu").embed(["a text"])
    pretend(monkeypatch, 1, False, faults)
    np.testing.assert_array_equal(Encoder(files).embed(["a text"]), wanted)
    with pytest.raises(UserError, match="cuda:0 cannot be used") as caught:
        Encoder(files, "cuda")
    assert "--encoder" not in str(caught.value)


def test_a_card_that_fills_up_hands_over_to_the_cpu_but_a_fault_of_ours_is_raised(monkeypatch):
    def work(kind):
        if kind == "cuda":
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return kind

    pretend(monkeypatch, 1, False)
    placed = Placed(lambda places: places[0].type, "auto")
    with pytest.raises(RuntimeError, match="shape"):
        placed.use(lambda kind: torch.ones(2).view(3))
    assert placed.now.model == "cuda" and placed.use(work) == placed.now.model == "cpu"
    with pytest.raises(UserError, match="out of memory"):
        Placed(lambda places: places[0].type, "cuda").use(work)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_takes_the_cpu(monkeypatch):
    pretend(monkeypatch, 1, False)
    placed, context = Placed(lambda places: places[0].type, "auto"), multiprocessing.get_context("fork")
    answers = context.SimpleQueue()
    worker = context.Process(target=lambda: answers.put(placed.use(str)))
    worker.start()
    worker.join()
    assert (worker.exitcode, answers.get(), placed.use(str)) == (0, "cpu", "cuda")


def test_all_models_take_turns_on_mps():
    inside, most = [], []

    def network(batch):
        inside.append(1)
        time.sleep(0.01)
        most.append(len(inside))
        inside.pop()
        return torch.zeros(1)

    models = [Lanes([network], 100, torch.device("mps")) for _ in range(3)]
    for future in [lanes.submit(Batch.of([(1,)])) for lanes in models * 3]:
        future.result()
    assert most == [1] * 9


def test_cudnns_attention_is_off_only_while_a_batch_runs():
    lanes = Lanes([lambda batch: torch.tensor(torch.backends.cuda.cudnn_sdp_enabled())] * 2, 100, torch.device("cuda"))
    assert not any(future.result() for future in [lanes.submit(Batch.of([(1,)])) for _ in range(50)])
    assert torch.backends.cuda.cudnn_sdp_enabled()


def test_padding_counts_towards_a_batch(tiny_model, monkeypatch):
    sizes, padded = [], Batch.padded
    encoder = load_encoder(str(tiny_model("roberta")), "cpu")
    monkeypatch.setattr(
        Batch, "padded", lambda batch, pad: sizes.append(padded(batch, pad)[0].size) or padded(batch, pad)
    )
    encoder.embed(["long " * 60, *map(str, range(200))])
    assert 0 < max(sizes) <= 2 * encoder.lanes.batch_tokens


def pretend_mps(monkeypatch, spoil):
    """BERT on the CPU, by the path of that device."""
    real = networks._backbone

    def backbone(description, device, dtype, linear):
        made = real(description, CPU, dtype, linear)
        if device != CPU:
            made.device = type("Device", (str,), {"type": device.type})("cpu")
            spoil(made)
        return made

    monkeypatch.setattr(networks, "_backbone", backbone)
    pretend(monkeypatch, 0, True)


@pytest.mark.parametrize("is_wrong", [False, True])
def test_an_accelerator_is_probed_against_the_cpu(monkeypatch, tiny_model, hard_texts, is_wrong):
    files = find_model(tiny_model())
    pretend_mps(monkeypatch, lambda made: made.layers[0].attended.weight.mul_(-1 if is_wrong else 1))
    encoder = Encoder(files, precision="float32")
    assert encoder.accelerated != is_wrong
    np.testing.assert_allclose(encoder.embed(hard_texts), Encoder(files, "cpu", "float32").embed(hard_texts), atol=1e-5)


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
