"""A file's bytes as UTF-8 text."""

import codecs
import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from varitext.errors import UserError
from varitext.formats import limits

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
# gzip, zip, zstd, bzip2, old Office files, PDF and Parquet: an 8-bit --encoding would make text of any of them.
_BINARY = re.compile(rb"\x1f\x8b|PK\x03\x04|\x28\xb5\x2f\xfd|BZh\d1AY|\xd0\xcf\x11\xe0|%PDF-|PAR1\x15")


def decode(stream: pa.NativeFile, encoding: str, url: str) -> Iterator[bytes]:
    """The text, cut between any two characters. A byte-order mark outranks `encoding`."""
    raw = stream.read(limits.BLOCK_BYTES)
    if _BINARY.match(raw):
        raise UserError(f"{url} is not text. Unpack it, or give it the suffix of what it is, such as .gz or .xlsx.")
    if encoding != "utf-32":  # Its mark begins like that of UTF-16.
        encoding = next((name for mark, name in _MARKS.items() if raw.startswith(mark)), encoding)
    decoder = codecs.getincrementaldecoder(encoding)()
    line, mark, all_ascii = 1, codecs.BOM_UTF8, True
    while True:
        if all_ascii and not encoding.startswith("utf") and _is_beyond_ascii_in_utf8(raw):
            raise UserError(
                f"{url} is UTF-8 text, which --encoding {encoding} would garble. "
                "Leave out --encoding, and save any file that needs it as UTF-8."
            )
        was_cut = decoder.getstate()[0]
        try:
            text = decoder.decode(raw, final=not raw)
        except UnicodeError as error:
            good = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
            line += good.decode(encoding, "replace").count("\n")
            mixed = encoding == "utf-8" and not (all_ascii and good.rpartition(b"\n")[0].isascii())
            raise not_text(url, line, encoding, mixed) from None
        if not raw:
            return
        is_same = encoding == "utf-8" and not was_cut and not decoder.getstate()[0]
        if chunk := (raw if is_same else text.encode()).removeprefix(mark):
            yield chunk
            line += count(chunk, b"\n")
        mark, all_ascii = b"" if text else mark, all_ascii and text.isascii()
        raw = stream.read(limits.BLOCK_BYTES)


def not_text(url: str, line: int, encoding: str, mixed: bool = False) -> UserError:
    remedy = (
        "Earlier lines are, and another --encoding would garble them. Mend the line."
        if mixed
        else "Give the file's encoding with --encoding, such as cp1252 (Western Windows), gb18030 or utf-16-le."
    )
    return UserError(f"{url}, line {line}: this is not {encoding.upper()} text. {remedy}")


def count(data: bytes, byte: bytes) -> int:
    """`bytes.count`, several times as fast on a large block."""
    if len(data) < 1 << 14:
        return data.count(byte)
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == byte[0]))


def _is_beyond_ascii_in_utf8(raw: bytes) -> bool:
    try:
        return not codecs.utf_8_decode(raw)[0].isascii()
    except UnicodeDecodeError:
        return False
