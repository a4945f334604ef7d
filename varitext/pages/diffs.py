"""How a copy differs from its original, word by word."""

import difflib
import re
from typing import Literal

Piece = tuple[Literal["same", "removed", "added"], str]
_TOKEN = re.compile(r"\s+|[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+(?:['’-]\w+)*|.", re.DOTALL)
MOST_SHOWN = 1200


def diff(original: str, copy: str) -> list[Piece]:
    """Matching takes quadratic time, so only the first `MOST_SHOWN` characters are compared, and … marks a cut."""
    before, after = _TOKEN.findall(original[:MOST_SHOWN]), _TOKEN.findall(copy[:MOST_SHOWN])
    pieces: list[Piece] = []
    for action, a, a_end, b, b_end in difflib.SequenceMatcher(str.isspace, before, after, autojunk=False).get_opcodes():
        removed, added = "".join(before[a:a_end]), "".join(after[b:b_end])
        pieces += [("same", added)] if action == "equal" else [("removed", removed), ("added", added)]
    if max(len(original), len(copy)) > MOST_SHOWN:
        while pieces and pieces[-1][0] != "same":  # The two were cut at different words.
            pieces.pop()
        pieces.append(("same", " …"))
    return [piece for piece in pieces if piece[1]]
