"""Counter-based randomness: each number follows from a key and a counter, never from what was drawn before."""

import numpy as np

from varitext.text.jit import compiled, inner


@inner
def derive(key: np.uint64, counter: int) -> np.uint64:
    """The key's random number at this counter (SplitMix64), which also serves as a new key."""
    value = np.uint64(key) + (np.uint64(counter) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@inner
def below(key: np.uint64, counter: int, limit: int) -> np.int64:
    """A whole number from 0 to limit - 1."""
    return np.int64(((derive(key, counter) >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))


@inner
def fraction(key: np.uint64, counter: int) -> float:
    """A number from 0 up to, but never, 1."""
    return float(np.int64(derive(key, counter) >> np.uint64(11))) / 2.0**53


@inner
def take_next(items: np.ndarray, taken: int, size: int, key: np.uint64) -> int:
    """One step of a Fisher-Yates shuffle of items[:size]: an item that no earlier step gave."""
    here, chosen = np.uint64(taken), np.uint64(taken + below(key, taken, size - taken))
    item = items[chosen]
    items[here], items[chosen] = item, items[here]
    return item


@compiled
def derive_all(keys: np.ndarray, counter: int) -> np.ndarray:
    derived = np.empty(len(keys), np.uint64)
    for index in range(len(keys)):
        derived[index] = derive(keys[index], counter)
    return derived


def fractions(keys: np.ndarray, counter: int) -> np.ndarray:
    """`fraction` for each key."""
    return (derive_all(keys, counter) >> np.uint64(11)) / 2.0**53
