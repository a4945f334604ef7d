"""An encoder that keeps its vectors on disk, so that no text is encoded twice, even after a stop."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from varitext.encoder import load_encoder
from varitext.models.hub import find_model
from varitext.models.memo import Memo
from varitext.models.store import Store
from varitext.output.folder import Folder
from varitext.text.texts import Texts

if TYPE_CHECKING:
    from varitext.encoder.model import Encoder


class CachedEncoder:
    """The model is loaded only when it is needed."""

    def __init__(self, name: str, folder: Path, device: str = "auto", precision: str = "auto") -> None:
        self._load = functools.partial(load_encoder, name, device, precision)
        self.identity = f"{find_model(name).revision}-{precision}"
        self.store = Store(
            Folder(folder), "vectors", self.identity, lambda sides: self.model.embed(sides[0].to_arrow())
        )
        self.vectors = Memo(self.store)

    @functools.cached_property
    def model(self) -> "Encoder":
        return self._load()

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        return self.vectors([Texts.from_list(texts)])


# A store knows only of the vectors that were there when it was opened, so the filter and the learner share one.
cached_encoder = functools.lru_cache(maxsize=2)(CachedEncoder)
