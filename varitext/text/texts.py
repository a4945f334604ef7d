"""A batch of texts as one UTF-8 buffer, the form that the compiled loops read and write."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from varitext.text.chance import derive, derive_all
from varitext.text.jit import PADDING, append, compiled, eight_bytes
from varitext.text.ranges import spans

_PAD = np.zeros(PADDING, np.uint8)
MOST_BYTES = 2**31 - 1


class Texts(NamedTuple):
    """Text i is data[offsets[i]:offsets[i + 1]]."""

    data: np.ndarray
    offsets: np.ndarray

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    @staticmethod
    def from_arrow(array: pa.Array) -> "Texts":
        """From an array of strings or large strings. A null becomes an empty text."""
        if array.null_count:
            array = array.fill_null("")
        if not len(array):
            return Texts(_PAD.copy(), np.zeros(1, np.int32))
        offsets = offsets_of(array)
        data = np.frombuffer(array.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]
        return Texts(np.concatenate((data, _PAD)), (offsets - offsets[0]).astype(np.int32, copy=False))

    @staticmethod
    def from_list(texts: Sequence[str]) -> "Texts":
        # `pa.array` would import pandas, which takes longer than all the rest of a start.
        encoded = [text.encode() for text in texts]
        offsets = np.array([0, *itertools.accumulate(map(len, encoded))], np.int32)
        return Texts(np.frombuffer(bytearray().join([*encoded, bytes(PADDING)]), np.uint8), offsets)

    @staticmethod
    def concatenate(parts: Sequence["Texts"]) -> "Texts":
        if len(parts) == 1:
            return parts[0]
        data, offsets, size = [], [np.zeros(1, np.int32)], 0
        for part in parts:
            data.append(part.data[: part.offsets[-1]])
            offsets.append(part.offsets[1:] + size)
            size += len(data[-1])
        return Texts(np.concatenate([*data, _PAD]), np.concatenate(offsets))

    def to_arrow(self) -> pa.Array:
        return pa.StringArray.from_buffers(self.size, pa.py_buffer(self.offsets), pa.py_buffer(self.data), None, 0)

    def to_list(self) -> list[str]:
        data = self.data.tobytes()
        return [data[start:end].decode() for start, end in itertools.pairwise(self.offsets.tolist())]

    def characters(self) -> np.ndarray:
        """The byte at which each character begins, and the last one ends."""
        return np.flatnonzero(np.append(self.data[: self.offsets[-1]] & 0xC0 != 0x80, True))

    def bytes_at(self, rows: np.ndarray) -> int:
        return int((self.offsets[rows + 1] - self.offsets[rows]).sum())

    def take(self, rows: np.ndarray) -> "Texts":
        return Texts(*_join(*self, rows, *self, rows[:0]))

    def take_joined(self, rows: np.ndarray, endings: "Texts", ending_rows: np.ndarray) -> "Texts":
        """The texts at `rows`, each followed by its ending."""
        return Texts(*_join(*self, rows, *endings, ending_rows))

    def in_parts(self, size: int) -> Iterator["Texts"]:
        """Of about so many bytes each. A text counts 8 more, so that empty ones fill a part too."""
        return (self.take(np.arange(rows.start, rows.stop)) for rows in spans(np.diff(self.offsets) + 8, size))

    def digests(self) -> np.ndarray:
        """A 64-bit hash of each text."""
        return _digests(*self)


def offsets_of(array: pa.Array) -> np.ndarray:
    """Where each text of an array of strings or large strings begins in its buffer, and where the last ends."""
    kind = np.dtype(np.int64 if isinstance(array, pa.LargeStringArray) else np.int32)
    return np.frombuffer(array.buffers()[1], kind, len(array) + 1, kind.itemsize * array.offset)


def numerals(first: int, count: int) -> Texts:
    """The numbers from `first` on, written out."""
    return Texts(*_numerals(first, count))


@compiled
def _numerals(first: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    data, offsets = np.empty(19 * count + PADDING, np.uint8), np.empty(count + 1, np.int32)
    offsets[0], digits, limit = 0, 1, 10
    for index in range(count):
        number = first + index
        while number >= limit:
            digits, limit = digits + 1, limit * 10
        offsets[index + 1] = offsets[index] + digits
        for place in range(digits):
            data[offsets[index + 1] - 1 - place] = 48 + number % 10
            number //= 10
    return data, offsets


@compiled
def _join(
    data: np.ndarray,
    offsets: np.ndarray,
    rows: np.ndarray,
    ending_data: np.ndarray,
    ending_offsets: np.ndarray,
    endings: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    size = 0
    for row in rows:
        size += offsets[row + 1] - offsets[row]
    for ending in endings:
        size += ending_offsets[ending + 1] - ending_offsets[ending]
    if size > MOST_BYTES:
        raise OverflowError("a batch of texts is over 2 GiB")
    out, out_offsets = np.empty(size + PADDING, np.uint8), np.empty(len(rows) + 1, np.int32)
    out_offsets[0] = end = 0
    for index in range(len(rows)):
        end = append(out, end, data, offsets[rows[index]], offsets[rows[index] + 1])
        if len(endings):
            end = append(out, end, ending_data, ending_offsets[endings[index]], ending_offsets[endings[index] + 1])
        out_offsets[index + 1] = end
    return out, out_offsets


@compiled
def _digests(data: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    digests = np.empty(len(offsets) - 1, np.uint64)
    for row in range(len(digests)):
        at, end = np.int64(offsets[row]), offsets[row + 1]
        digest = derive(np.uint64(end - at), 0)
        while at + 8 <= end:
            digest = (digest ^ eight_bytes(data, at)) * np.uint64(0x9FB21C651E98DF25)
            digest ^= digest >> np.uint64(29)
            at += 8
        rest = (np.uint64(1) << np.uint64(8 * (end - at))) - np.uint64(1)
        digests[row] = derive(digest ^ (eight_bytes(data, at) & rest), 0)
    return digests


def row_digests(sides: Sequence[Texts]) -> np.ndarray:
    """A hash of each row's texts. A side is one text column, so a pair has two."""
    digests = sides[0].digests()
    for side in sides[1:]:
        digests = derive_all(digests, 0) ^ side.digests()
    return digests
