"""A transformers model on its devices, which any number of threads may call at once."""

import copy
import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import torch

from varitext.errors import UserError, first_line
from varitext.models.batches import Batch, Window
from varitext.models.cache import loaded
from varitext.models.description import describe
from varitext.models.devices import CPU, pick_devices
from varitext.models.edit_files import ModelFiles
from varitext.models.lanes import Lanes, single_threads
from varitext.models.linear import int16
from varitext.models.linear.shared import to_int16
from varitext.models.placing import Placed
from varitext.models.pretrained import load_network, load_tokenizer
from varitext.text.ranges import spans

GPU_SCALE = 16  # How many times larger a batch is on a GPU.
_IN_INTEGERS = ("bert", "distilbert", "roberta", "xlm-roberta")  # Others may reach for a layer's weights.


@dataclasses.dataclass(frozen=True)
class Task(Batch):
    """Some of a call's inputs, their places in that call, and what a model is to do with them."""

    places: np.ndarray
    work: Callable[[Any, "Task"], torch.Tensor]

    def halves(self) -> tuple["Task", "Task"]:
        left, right = Batch(self.ids, self.lengths).halves()
        return (
            Task(left.ids, left.lengths, self.places[: len(left.lengths)], self.work),
            Task(right.ids, right.lengths, self.places[len(left.lengths) :], self.work),
        )


class Model:
    loader: ClassVar[str]  # The name of a transformers class.
    batch_tokens: ClassVar[int]

    @classmethod
    def load(cls, files: ModelFiles, device: str, precision: str = "float32") -> Self:
        return loaded(cls, files, device, precision)

    def __init__(self, files: ModelFiles, device: str, precision: str) -> None:
        pick_devices(device)  # A wrong one need not wait for the model.
        try:
            self.tokenizer, network = load_tokenizer(files.folder), load_network(self.loader, files.folder)
            self.max_tokens = describe(files.folder).max_tokens
            self.prepare(network)
        except Exception as error:  # The readers of the several file formats share no base class for theirs.
            raise UserError(f"The model {files.name} cannot be loaded: {first_line(error)}. {files.remedy}") from error
        self._placed = Placed(functools.partial(self._open, network, precision), device)

    def _open(self, network: Any, precision: str, devices: list[torch.device]) -> Lanes:
        if devices == [CPU]:
            if precision != "float32" and network.config.model_type in _IN_INTEGERS and int16.pays():
                network = to_int16(network, single_threads(1))
            networks, scale = [network] * torch.get_num_threads(), 1
        else:
            networks, scale = [copy.deepcopy(network).to(device) for device in devices], GPU_SCALE
        return Lanes([functools.partial(_work, each) for each in networks], scale * self.batch_tokens, devices[0], True)

    def prepare(self, network: Any) -> None:
        """Check the model, and note what running it needs."""

    def run(
        self, inputs: Sequence[Window], work: Callable[[Any, Task], torch.Tensor]
    ) -> list[tuple[np.ndarray, torch.Tensor]]:
        """The places and the result of each batch. Inputs of like length go together, and every lane gets some."""
        lengths = np.fromiter(map(len, inputs), np.int64, len(inputs))
        order = np.argsort(-lengths, kind="stable")

        def run_on(lanes: Lanes) -> list[tuple[np.ndarray, torch.Tensor]]:
            rounds, pending = -(-int(lengths.sum()) // (lanes.batch_tokens * lanes.count)), []
            for part in spans(lengths[order].tolist(), lengths.sum() / max(rounds * lanes.count, 1)):
                batch = Batch.of([inputs[place] for place in order[part]])
                pending.append((order[part], lanes.submit(Task(batch.ids, batch.lengths, order[part], work))))
            try:
                return [(places, future.result()) for places, future in pending]
            finally:
                for _, future in pending:
                    future.cancel()

        return self._placed.use(run_on)

    def padded(self, task: Task, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
        """The ids as a matrix, and the attention mask."""
        ids, real = task.padded(self.tokenizer.pad_token_id or 0)
        return torch.from_numpy(ids).to(device), torch.from_numpy(real).long().to(device)


def _work(network: Any, task: Any) -> torch.Tensor:
    return task.work(network, task)
