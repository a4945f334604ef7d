"""The policy's input: how far the episode has come, a forecast of each edit that is open, and the text's embedding.

The embedding alone tells neither how near the threshold is nor what has been gained, since both depend on the original.
"""

import numpy as np

from varitext.agent.observer import Sight, jensen_shannon
from varitext.checks.label import lead

_EMBEDDING_SCALE = 0.25  # At full size, its hundreds of numbers let the network memorise a small sample.


def describe(
    now: Sight,
    forecasts: list[Sight],
    original: Sight,
    words: np.ndarray,
    original_length: np.ndarray,
    elapsed: float,
    threshold: float,
) -> np.ndarray:
    """One state for each text. `words` are its counts from `count_words`. The features lie roughly from -1 to 1."""
    divergence, cosine, _ = now.against(original)
    label = original.predictions.argmax(axis=1)
    ceiling = jensen_shannon(_tied(original.predictions, label), original.predictions)
    length, room = np.maximum(words[:, 0], 1), max(1 - threshold, 1e-3)
    features = [
        np.full(len(label), 2 * elapsed - 1),
        2 * (cosine - threshold) / room - 1,
        6 * np.sqrt(divergence) - 1,
        6 * np.sqrt(ceiling) - 1,
        2 * np.minimum(np.sqrt(divergence / (ceiling + 1e-6)), 1.5) - 1,
        2 * lead(now.predictions, label) - 1,
        np.log(length / 12),
        2 * np.log(length / np.maximum(original_length, 1)),
        np.log((words[:, 1] + 1) / 10),
        np.log((words[:, 2] + 1) / 4),
    ]
    for forecast in forecasts:
        next_divergence, next_cosine, _ = forecast.against(original)
        features += [
            2 * np.tanh(4 * (np.sqrt(next_divergence) - np.sqrt(divergence)) / np.sqrt(ceiling + 1e-3)),
            np.tanh(4 * lead(forecast.predictions, label) - 1),
            np.tanh(4 * (next_cosine - threshold) / room - 1),
        ]
    return np.concatenate([np.stack(features, axis=1), _EMBEDDING_SCALE * now.states], axis=1, dtype=np.float32)


def _rival(predictions: np.ndarray, label: np.ndarray) -> np.ndarray:
    return np.where(np.arange(predictions.shape[1]) == label[:, None], -1, predictions).argmax(axis=1)


def _tied(predictions: np.ndarray, label: np.ndarray) -> np.ndarray:
    """The nearest predictions at which the label would flip."""
    tied, rows, half = predictions.copy(), np.arange(len(label)), lead(predictions, label) / 2
    tied[rows, label] -= half
    tied[rows, _rival(predictions, label)] += half
    return tied
