"""The encoder: texts in, unit vectors out."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import torch
from torch.nn import functional

from varitext.encoder.networks import load_windower, open_lanes
from varitext.encoder.scorer import Scorer, Texts, distinct
from varitext.encoder.tokens import CHARACTERS_AT_ONCE
from varitext.errors import UserError, first_line
from varitext.models.batches import Batch, Window, spans
from varitext.models.description import describe
from varitext.models.devices import pick_devices
from varitext.models.hub import REMEDY, Found


class Encoder:
    def __init__(self, files: Found, device: str = "auto", precision: str = "auto") -> None:
        self.devices = pick_devices("cpu" if (device, precision) == ("auto", "int8") else device)
        self.accelerated = self.devices[0].type != "cpu"
        try:
            description = describe(files.folder)
            self.windower = load_windower(description)
            self.lanes = open_lanes(description, self.windower, self.devices, precision)
            self.width = self._begin(["a"])().shape[1]
        except UserError:
            raise
        except Exception as error:  # tokenizers and safetensors raise bare Exceptions for a damaged file.
            cause = f"it lacks {error}" if isinstance(error, KeyError) else first_line(error)
            raise UserError(f"The encoder in {files.folder} cannot be loaded: {cause}. {REMEDY}") from error

    def embed(self, texts: Texts) -> np.ndarray:
        """One float32 row of length 1 for each text. A null counts as an empty text."""
        unique, rows = distinct(texts)
        return self.vectors(unique).cpu().numpy()[rows]

    def scorer(self, originals: pa.Array | Sequence[str]) -> Scorer:
        return Scorer(self, originals)

    def vectors(self, texts: Sequence[str]) -> torch.Tensor:
        """The embeddings, left on the first device."""
        result = torch.empty(len(texts), self.width, dtype=torch.float32, device=self.devices[0])
        running: list[tuple[slice, Callable[[], torch.Tensor]]] = []
        # The lanes work on one stretch of texts while the next is tokenised. No more are held than those two.
        stretch = max(CHARACTERS_AT_ONCE, 8 * self.lanes.batch_tokens * self.lanes.count)
        for rows in spans([len(text) + 8 for text in texts], stretch):
            running.append((rows, self._begin(texts[rows])))
            may_wait = 1 if rows.stop < len(texts) else 0
            while len(running) > may_wait:
                done, finish = running.pop(0)
                result[done] = finish()
        return result

    def _begin(self, texts: Sequence[str]) -> Callable[[], torch.Tensor]:
        """Queues the texts' windows, and returns the function that waits for their token-weighted means."""
        rows, windows, weights = zip(*self.windower.windows(texts), strict=True)
        unique = sorted(dict.fromkeys(windows), key=len, reverse=True)
        futures = [self.lanes.submit(Batch.of(unique[part])) for part in self._batches(unique)]

        def finish() -> torch.Tensor:
            device = self.devices[0]
            try:
                vectors = torch.cat([future.result().to(device) for future in futures])
            finally:
                for future in futures:  # After an error or Ctrl-C, the queued ones would delay the exit.
                    future.cancel()
            place = {window: at for at, window in enumerate(unique)}
            vectors = vectors[torch.tensor([place[window] for window in windows], device=device)]
            if len(windows) == len(texts):
                return vectors
            vectors *= torch.tensor(weights, device=device)[:, None]
            sums = vectors.new_zeros(len(texts), vectors.shape[1])
            return functional.normalize(sums.index_add_(0, torch.tensor(rows, device=device), vectors))

        return finish

    def _batches(self, windows: Sequence[Window]) -> list[slice]:
        """Equal shares of the tokens, the same number for each lane, so that a small call too ends on all at once."""
        ends = np.cumsum([len(window) for window in windows])
        count = self.lanes.count * math.ceil(ends[-1] / (self.lanes.batch_tokens * self.lanes.count))
        cuts = np.unique(np.searchsorted(ends, np.linspace(0, ends[-1], count + 1), side="right")).tolist()
        return list(map(slice, cuts[:-1], cuts[1:]))
