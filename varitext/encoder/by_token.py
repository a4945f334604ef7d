"""An encoder without its pooling."""

import dataclasses

import numpy as np

from varitext.encoder.model import Encoder, submit
from varitext.errors import UserError
from varitext.models.batches import Batch
from varitext.models.description import Description
from varitext.text.texts import Texts


class TokenEncoder(Encoder):
    """It gives a unit vector for each token in its context, where an `Encoder` gives one for each text."""

    def _open(self, description: Description, device: str, precision: str) -> None:
        if description.is_static:
            raise UserError("A static encoder sees no word in its context. Give --model an encoder such as BERT.")
        self.most_tokens = description.max_tokens
        unpooled = dataclasses.replace(description, prompt="", pooling=("none",), after_pooling=(), truncate_to=None)
        super()._open(unpooled, device, precision)

    def of_windows(self, windows: Batch) -> np.ndarray:
        return self._placed.use(lambda lanes: submit(lanes, windows)())

    def _vectors(self, texts: Texts) -> np.ndarray:
        return self.of_windows(self.windower.windows(texts).batch)
