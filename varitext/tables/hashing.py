"""Keys that a text shares with its duplicates, and the choice of a held-out part by key."""

import hashlib
import unicodedata
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

type Column = pa.Array | pa.ChunkedArray | Sequence[str | None]

NO_VALUE = np.frombuffer(hashlib.blake2b(digest_size=8).digest(), "<u8")[0]


def text_keys(*sides: Column) -> np.ndarray:
    """A uint64 for each row's text or pair, blind to letter case, spacing, punctuation and Unicode form."""
    return _keys([_normalised(side) for side in sides])


def value_keys(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """A uint64 for each value as it is written, but for spaces around it. A null, a blank or a NaN gives NO_VALUE."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if column.type in (pa.binary(), pa.large_binary(), pa.uuid()) or pa.types.is_fixed_size_binary(column.type):
        return _keys([column.cast(pa.large_binary()).fill_null(b"")])
    written = pc.utf8_trim_whitespace(_as_text(column))
    return _keys([pc.replace_substring_regex(written, "^-?nan$", "") if pa.types.is_floating(column.type) else written])


def held_out(keys: np.ndarray, fraction: float, seed: int | str = 0) -> np.ndarray:
    """About `fraction` of the keys. Each decides for itself, so a growing corpus never moves a row across."""
    salt = np.frombuffer(_digest(str(seed).encode()), "<u8")
    mixed = (keys ^ salt) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
    return (mixed >> np.uint64(11)) < fraction * 2.0**53


def _as_text(column: Column) -> pa.Array:
    array = column if isinstance(column, pa.Array | pa.ChunkedArray) else pa.array(column, pa.large_string())
    return array.cast(pa.large_string()).fill_null("")


def _normalised(column: Column) -> pa.Array:
    # By way of the upper case, so that Greek's two small sigmas become one.
    folded = pc.utf8_lower(pc.utf8_upper(_composed(_as_text(column))))
    folded = pc.replace_substring(pc.replace_substring(folded, "ß", "ss"), " ", "")  # Faster than the pattern.
    return pc.replace_substring_regex(folded, r"[\pP\pZ\p{Cc}\p{Cf}]+", "")


def _composed(texts: pa.Array) -> pa.Array:
    """In NFKC. Before version 26, Arrow stops at the decomposed form, which would give other keys."""
    if int(pa.__version__.partition(".")[0]) >= 26:
        return pc.utf8_normalize(texts, "NFKC")
    if pc.all(pc.string_is_ascii(texts)).as_py():
        return texts
    return pa.array([unicodedata.normalize("NFKC", text) for text in texts.to_pylist()], pa.large_string())


def _keys(sides: list[pa.Array]) -> np.ndarray:
    rows = zip(*(side.cast(pa.large_binary()).to_pylist() for side in sides), strict=True)
    return np.frombuffer(b"".join(_digest(b"\0".join(row)) for row in rows), "<u8")


def _digest(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=8).digest()
