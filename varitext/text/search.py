"""Finds all of a text's phrases in one pass over it, however many they are."""

from typing import NamedTuple

import numpy as np

from varitext.text.characters import DIGIT, IDEOGRAPH, character_table, read
from varitext.text.jit import compiled, inner
from varitext.text.texts import Texts

# Of a trie of bytes. `phrase` ends at this node. Node 0 is the root, so that 0 also means no child and no sibling.
_NODE = np.dtype([("child", np.int32), ("sibling", np.int32), ("phrase", np.int32), ("byte", np.int32)])


class Phrases(NamedTuple):
    """Phrase j is data[starts[j]:ends[j]], and text i has the phrases from first[i] up to first[i + 1]."""

    first: np.ndarray
    data: np.ndarray
    starts: np.ndarray
    ends: np.ndarray


class Matches(NamedTuple):
    """Each occurrence's phrase and bytes. A text's equal phrases count as one, which `same` gives for each."""

    phrases: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    same: np.ndarray


def search(texts: Texts, phrases: Phrases) -> Matches:
    """Overlapping occurrences count too. An empty phrase has none."""
    found, same = _search(*texts, *phrases)
    numbers, starts, ends = found.reshape(-1, 3).T.copy()
    return Matches(numbers, starts, ends, same)


def cuts_a_word(texts: Texts, rows: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Whether a letter or digit stands on both sides of each byte offset, in a script with spaces."""
    return _cuts_a_word(*texts, rows, places, character_table())


@inner
def _child(trie: np.ndarray, node: int, byte: int) -> int:
    node = trie[node].child
    while node and trie[node].byte != byte:
        node = trie[node].sibling
    return node


@compiled
def _search(
    data: np.ndarray, offsets: np.ndarray, first: np.ndarray, source: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    trie, same = np.empty(np.maximum(ends - starts, 0).sum() + 1, _NODE), np.empty(len(starts), np.int64)
    found = []
    for row in range(len(first) - 1):
        trie[0].child, trie[0].phrase, size = 0, -1, 1
        for phrase in range(first[row], first[row + 1]):
            node = 0
            for at in range(starts[phrase], ends[phrase]):
                parent, node = node, _child(trie, node, source[at])
                if not node:
                    new, node, size = trie[size], size, size + 1
                    new.child, new.sibling, new.phrase, new.byte = 0, trie[parent].child, -1, source[at]
                    trie[parent].child = node
            same[phrase] = trie[node].phrase = phrase if trie[node].phrase < 0 else trie[node].phrase
        for start in range(offsets[row], offsets[row + 1] if size > 1 else 0):
            node = 0
            for at in range(start, offsets[row + 1]):
                node = _child(trie, node, data[at])
                if not node:
                    break
                if trie[node].phrase >= 0:
                    found.append(int(trie[node].phrase))
                    found.append(start)
                    found.append(at + 1)
    return np.array(found, np.int64), same


@inner
def _is_in_words(data: np.ndarray, at: int, characters: np.ndarray) -> bool:
    while data[at] & 0xC0 == 0x80:
        at -= 1
    kind = characters[read(data, at)[0]].kind
    return kind <= DIGIT and kind != IDEOGRAPH


@compiled
def _cuts_a_word(
    data: np.ndarray, offsets: np.ndarray, rows: np.ndarray, places: np.ndarray, characters: np.ndarray
) -> np.ndarray:
    cuts = np.zeros(len(rows), np.bool_)
    for number, at in enumerate(places):
        if offsets[rows[number]] < at < offsets[rows[number] + 1]:
            cuts[number] = _is_in_words(data, at - 1, characters) and _is_in_words(data, at, characters)
    return cuts
