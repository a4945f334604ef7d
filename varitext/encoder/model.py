"""The encoder: texts in, unit vectors out."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch.nn import functional

from varitext.encoder.networks import load_windower, open_lanes
from varitext.encoder.scorer import Scorer, Strings, packed
from varitext.encoder.tokens import CHARACTERS_AT_ONCE
from varitext.errors import UserError, first_line
from varitext.models.batches import Batch
from varitext.models.description import Description, describe
from varitext.models.hub import REMEDY, Found
from varitext.models.lanes import Lanes
from varitext.models.placing import Placed
from varitext.text.texts import Texts

STRETCH_BYTES_A_TOKEN = 32  # So a stretch gives each lane about seven batches.


class Encoder:
    def __init__(self, files: Found, device: str = "auto", precision: str = "auto") -> None:
        try:
            self._open(describe(files.folder), "cpu" if (device, precision) == ("auto", "int8") else device, precision)
            self.width = self.embed(["a"]).shape[1]
        except UserError:
            raise
        except Exception as error:  # tokenizers and safetensors raise bare Exceptions for a damaged file.
            cause = f"it lacks {error}" if isinstance(error, KeyError) else first_line(error)
            raise UserError(f"The encoder in {files.folder} cannot be loaded: {cause}. {REMEDY}") from error

    def _open(self, description: Description, device: str, precision: str) -> None:
        self.windower = load_windower(description)
        self._placed = Placed(lambda devices: open_lanes(description, self.windower, devices, precision), device)

    @property
    def lanes(self) -> Lanes:
        return self._placed.now.model

    @property
    def devices(self) -> list[torch.device]:
        return self._placed.now.devices

    @property
    def accelerated(self) -> bool:
        return self.devices[0].type != "cpu"

    @property
    def is_quick(self) -> bool:
        """Whether it gets through megabytes in seconds."""
        return self.accelerated

    def embed(self, texts: Strings) -> np.ndarray:
        """One float32 row of length 1 for each text. A null counts as an empty text."""
        return self._vectors(packed(texts)) if len(texts) else np.zeros((0, self.width), np.float32)

    def scorer(self, originals: Strings) -> Scorer:
        return Scorer(self, originals)

    def _vectors(self, texts: Texts) -> np.ndarray:
        return self._placed.use(lambda lanes: self._on(lanes, texts))

    def _on(self, lanes: Lanes, texts: Texts) -> np.ndarray:
        parts, running = [], list[Callable[[], np.ndarray]]()
        # The lanes work on one stretch of texts while the next is tokenised. No more are held than those two.
        stretch = max(CHARACTERS_AT_ONCE, STRETCH_BYTES_A_TOKEN * lanes.batch_tokens * lanes.count)
        for part in texts.in_parts(stretch):
            running.append(self._begin(lanes, part))
            if len(running) == 2:
                parts.append(running.pop(0)())
        return np.concatenate([*parts, running[0]()]) if parts else running[0]()

    def _begin(self, lanes: Lanes, texts: Texts) -> Callable[[], np.ndarray]:
        """Queues the texts' windows, and returns the function that waits for their token-weighted means."""
        windows, rows, weights = self.windower.windows(texts)
        unique, places = windows.distinct()
        results = submit(lanes, unique)

        def finish() -> np.ndarray:
            vectors = results()[places]
            if len(rows) == texts.size:
                return vectors
            vectors *= weights.astype(np.float32)[:, None]
            sums = np.add.reduceat(vectors, rows.searchsorted(np.arange(texts.size)))
            return functional.normalize(torch.from_numpy(sums)).numpy()

        return finish


def submit(lanes: Lanes, windows: Batch) -> Callable[[], np.ndarray]:
    """Queues the windows, and returns the function that waits for their results."""
    futures = list(map(lanes.submit, _batches(lanes, windows)))

    def results() -> np.ndarray:
        try:
            return np.concatenate([future.result().numpy() for future in futures])
        finally:
            for future in futures:  # After an error or Ctrl-C, the queued ones would delay the exit.
                future.cancel()

    return results


def _batches(lanes: Lanes, windows: Batch) -> list[Batch]:
    """Equal shares of the tokens, the same number for each lane, so that a small call too ends on all at once."""
    ends = np.cumsum(windows.lengths)
    count = lanes.count * math.ceil(ends[-1] / (lanes.batch_tokens * lanes.count))
    cuts = np.unique(np.searchsorted(ends, np.linspace(0, ends[-1], count + 1), side="right"))
    return windows.split(cuts[1:-1].tolist())
