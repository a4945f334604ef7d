"""How a copy differs from its original, word by word."""

import itertools
from collections.abc import Iterator
from typing import Literal

import numpy as np
import regex

Piece = tuple[Literal["same", "removed", "added"], str]
MOST_SHOWN = 1200

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORDS = regex.compile(rf"[^\W{_UNSPACED}]+(?:['’-][^\W{_UNSPACED}]+)*|.", regex.DOTALL)
# What a match is worth. One to the letter gets 1 more, which only breaks ties.
_SPACE, _WORD = 2 * MOST_SHOWN, 8 * MOST_SHOWN
_LONGEST_GAP = 60


def diff(original: str, copy: str) -> list[Piece]:
    """Matching takes quadratic time, so only the first `MOST_SHOWN` characters are compared, and … marks a cut."""
    before, after = original[:MOST_SHOWN], copy[:MOST_SHOWN]
    # Without spaces, the neighbours of a dropped word run together.
    split = list if len(regex.findall(f"[{_UNSPACED}]", before)) > before.count(" ") else _WORDS.findall
    old, new, is_cut = split(before), split(after), max(len(original), len(copy)) > MOST_SHOWN
    if is_cut:
        of_old, of_new = _reach(old, new), _reach(new, old)
        old, new = (old[:of_old], new) if of_old > of_new else (old, new[: of_new or None])
    pieces: list[Piece] = []
    for same, run in itertools.groupby(_aligned(old, new), lambda pair: pair[0] == pair[1]):
        removed, added = map("".join, zip(*run, strict=True))
        pieces += [("same", added)] if same else [("removed", removed), ("added", added)]
    if is_cut:
        while pieces and pieces[-1][0] != "same":  # The two were cut at different words.
            pieces.pop()
        pieces.append(("same", " …"))
    return [piece for piece in pieces if piece[1]]


def _reach(part: list[str], whole: list[str]) -> int:
    """If `part` is `whole` with words left out, it goes further into the text: its tokens up to the cut, or 0."""
    plain, at = [*map(_plain, whole)], 0
    for count, token in enumerate(map(_plain, part)):
        if token not in plain[at : at + _LONGEST_GAP]:
            return count if at > max(count, len(whole) - _LONGEST_GAP) else 0
        at = plain.index(token, at) + 1
    return len(part)


def _aligned(before: list[str], after: list[str]) -> Iterator[tuple[str, str]]:
    """Each token with its counterpart or with "", by a longest common subsequence.

    difflib takes the longest block first, and so may find insertions where words were only removed.
    """
    worth = np.where([[token.isspace()] for token in before] or np.zeros((0, 1)), _SPACE, _WORD)
    gains = worth * _equal([*map(_plain, before)], [*map(_plain, after)]) + _equal(before, after)
    best = np.zeros((len(before) + 1, len(after) + 1), np.int64)  # Of before[old:] and after[new:].
    for old in reversed(range(len(before))):
        reached = np.maximum(best[old + 1, :-1], best[old + 1, 1:] + gains[old])
        best[old, :-1] = np.maximum.accumulate(reached[::-1])[::-1]
    old = new = 0
    while old < len(before) and new < len(after):
        matches = bool(gains[old, new] and best[old, new] == best[old + 1, new + 1] + gains[old, new])
        takes_old = matches or bool(best[old, new] == best[old + 1, new])
        takes_new = matches or not takes_old
        yield before[old] if takes_old else "", after[new] if takes_new else ""
        old, new = old + takes_old, new + takes_new
    if rest := "".join(before[old:] + after[new:]):
        yield (rest, "") if old < len(before) else ("", rest)


def _plain(token: str) -> str:
    """Without what an edit adjusts in a word that it keeps."""
    folded = token.upper().casefold()
    return "a" if folded == "an" else folded


def _equal(before: list[str], after: list[str]) -> np.ndarray:
    return np.equal.outer([*map(hash, before)], [*map(hash, after)])
