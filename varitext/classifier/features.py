"""What a linear model sees of a row's embeddings."""

import numpy as np


def head_inputs(vectors: np.ndarray) -> np.ndarray:
    """From [text, side, width]. A linear head can relate a pair's sides only by their difference and product."""
    sides = list(vectors.transpose(1, 0, 2))
    if len(sides) == 2:
        sides += [np.abs(sides[0] - sides[1]), sides[0] * sides[1] * vectors.shape[2] ** 0.5]
    return np.concatenate(sides, axis=1, dtype=np.float32)
