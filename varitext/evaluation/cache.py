"""An encoder that keeps its vectors on disk, so that no text is encoded twice, even after a stop."""

import hashlib
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import torch

from varitext.encoder import load_encoder
from varitext.encoder.model import Encoder
from varitext.errors import UserError
from varitext.models.hub import find_model

_TEXTS_PER_COMMIT = {False: 256, True: 8192}  # On a CPU and on a GPU: a few seconds of work.


class CachedEncoder(Encoder):
    """Shares the process's model. The file holds digests of texts, never the texts."""

    def __init__(self, name: str, folder: Path, device: str = "auto", precision: str = "auto") -> None:
        vars(self).update(vars(load_encoder(name, device, precision)))
        self.encoded = 0
        self.identity = f"{find_model(name).revision}-{precision}"
        self._file = folder / f"vectors-1-{self.identity}.sqlite"
        folder.mkdir(parents=True, exist_ok=True)

    def vectors(self, texts: Sequence[str]) -> torch.Tensor:
        try:
            with closing(sqlite3.connect(self._file, timeout=600)) as store:
                return torch.from_numpy(self._through(store, texts)).to(self.devices[0])
        except sqlite3.Error as error:
            raise UserError(f"The cache {self._file} cannot be used: {error}. Free some space, or delete it.") from None

    def _through(self, store: sqlite3.Connection, texts: Sequence[str]) -> np.ndarray:
        store.execute("CREATE TABLE IF NOT EXISTS vectors (digest BLOB PRIMARY KEY, vector BLOB)")
        digests = [hashlib.blake2b(text.encode(), digest_size=16).digest() for text in texts]
        result, missing = np.empty((len(texts), self.width), "<f4"), []
        for row, digest in enumerate(digests):
            if found := store.execute("SELECT vector FROM vectors WHERE digest = ?", (digest,)).fetchall():
                result[row] = np.frombuffer(found[0][0], "<f4")
            else:
                missing.append(row)
        step = _TEXTS_PER_COMMIT[self.accelerated]
        for rows in (missing[first : first + step] for first in range(0, len(missing), step)):
            result[rows] = super().vectors([texts[row] for row in rows]).cpu().numpy()
            with store:
                store.executemany(
                    "INSERT OR IGNORE INTO vectors VALUES (?, ?)",
                    [(digests[row], result[row].tobytes()) for row in rows],
                )
            self.encoded += len(rows)
        return result
