"""Applies an edit's changes. It alone owns spacing, case and a/an; every other byte is copied as it is."""

from typing import NamedTuple

import numpy as np

from varitext.text import words as w
from varitext.text.articles import agree
from varitext.text.characters import recase
from varitext.text.jit import PADDING, append, compiled, inner
from varitext.text.texts import MOST_BYTES
from varitext.text.verdicts import NOTHING_TO_EDIT

KEEP = 0
REPLACE = 1  # The word becomes pool[start:end], in the word's case.
INSERT_BEFORE = 3
INSERT_AFTER = 4
DROP = 5
MOVE = 6  # The word at index `start` takes its place.

CHANGE = np.dtype([("word", np.int32), ("kind", np.int32), ("start", np.int32), ("end", np.int32)])
# For each place: how far off its new word stands, or its change, counted from 1. Writing a copy sets it back to zeros.
_PLAN = np.dtype([("shift", np.int32), ("change", np.int32)])
_SLACK = 3  # A change adds at most a space and the n of two articles to its own bytes.
_ODD_CASE = w.GUARDED | w.TECHNICAL | w.MIXED_CASE


class Changes(NamedTuple):
    """Copy i has the changes items[first[i]:first[i + 1]], in any order and at most one a word.

    A clause must keep a word, or its punctuation would be left dangling. `pool` is the `data` of a `Texts`.
    """

    first: np.ndarray
    items: np.ndarray
    pool: np.ndarray


@inner
def note(changes: np.ndarray, count: int, word: int, kind: int, start: int, end: int) -> int:
    """Write a change after the `count` that there are, and return the new count."""
    change = changes[np.uint64(count)]
    change.word, change.kind, change.start, change.end = word, kind, start, end
    return count + 1


@compiled
def render(read: tuple, rows: np.ndarray, made: tuple, characters: np.ndarray, spaced: bool) -> tuple:
    """From the arrays of a `Words` and of `Changes`, those of the copies' `Texts`, and their verdicts."""
    (offsets, first, words), (first_change, changes) = read[1:], made[:2]
    size = longest = 0
    for row in rows:
        size += offsets[row + 1] - offsets[row]
        longest = max(longest, first[row + 1] - first[row])
    for index in range(first_change[len(rows)]):
        change = changes[index]
        if change.kind == MOVE:
            size += _SLACK + words[np.uint64(change.start)].end - words[np.uint64(change.start)].start
        else:
            size += _SLACK + change.end - change.start
    if size > MOST_BYTES:
        raise OverflowError("a batch of copies is over 2 GiB")
    out, out_offsets = np.empty(size + PADDING, np.uint8), np.empty(len(rows) + 1, np.int32)
    plan, verdicts = np.zeros(longest, _PLAN), np.empty(len(rows), np.int64)
    out_offsets[0] = end = 0
    for copy in range(len(rows)):
        row = rows[copy]
        for index in range(first_change[copy], first_change[copy + 1]):
            change = changes[np.uint64(index)]
            step = plan[np.uint64(change.word - first[row])]
            step.shift, step.change = (change.start - change.word, 0) if change.kind == MOVE else (0, index + 1)
        end = _write(out, end, read, row, plan, made, characters, spaced)
        out_offsets[copy + 1] = end
        verdicts[copy] = NOTHING_TO_EDIT * (first_change[copy] == first_change[copy + 1])
    return out, out_offsets, verdicts


@inner
def _write(
    out: np.ndarray,
    end: int,
    read: tuple,
    row: int,
    plan: np.ndarray,
    made: tuple,
    characters: np.ndarray,
    spaced: bool,
) -> int:
    """Write one copy at out[end], and return its end."""
    (data, offsets, first, words), (_, changes, pool) = read, made
    copied = np.int64(offsets[row])
    article = -1  # Where the word last written begins, if it is a or an.
    disturbed = False  # The next word has a new neighbour before it.
    capital = False  # The sentence began with a capital, and none of it is written yet.
    bare = False  # All words of the clause so far were dropped.
    first_word = first[row]
    for index in range(first_word, first[row + 1]):
        word = words[np.uint64(index)]
        planned = plan[np.uint64(index - first_word)]
        chosen, holder = planned.change - 1, index + planned.shift
        planned.change = planned.shift = 0
        source = words[np.uint64(holder)]
        # Most words are kept or moved with nothing to adjust. One rarely taken branch sorts out all the others.
        delicate = ((word.flags | source.flags) & w.OPENS_SENTENCE != 0) | (article >= 0)
        if not (disturbed | (chosen >= 0) | ((holder != index) & delicate)):
            begin = append(out, end, data, copied, word.start)
            end = append(out, begin, data, source.start, source.end)
            article = begin if source.flags & (w.ARTICLE | w.GUARDED) == w.ARTICLE else -1
            disturbed, copied = (holder != index) & (article >= 0), word.end
            continue

        kind, start, stop = KEEP if holder == index else MOVE, 0, 0
        if chosen >= 0:
            change = changes[np.uint64(chosen)]
            kind, start, stop = change.kind, change.start, change.end
        if word.flags & w.OPENS_SENTENCE:
            capital = word.flags & (w.CAPITALISED | w.UPPER_CASE) != 0
        # A dropped word takes the space before it along; at the start of a clause, the space after it.
        if word.flags & w.OPENS_CLAUSE or not (bare or kind == DROP):
            end = append(out, end, data, copied, word.start)
        bare = kind == DROP and (bare or word.flags & w.OPENS_CLAUSE != 0)
        copied = word.end
        if kind == DROP:
            disturbed = True
            continue

        for step in range(2 if kind in (INSERT_BEFORE, INSERT_AFTER) else 1):
            if step and spaced:
                out[end] = 32
                end += 1
            begin = end
            if kind == REPLACE or kind == (INSERT_AFTER if step else INSERT_BEFORE):
                end = append(out, end, pool, start, stop)
                flags = 0
                shouted = word.flags & w.IN_CAPITALS or word.flags & (w.UPPER_CASE | w.NAME) == w.UPPER_CASE
                if shouted:
                    recase(out, begin, end, characters, True)
                elif word.flags & w.IN_TITLE and (kind != REPLACE or word.flags & w.CAPITALISED):
                    for at in range(begin, end):
                        if at == begin or out[at - 1] == 32:
                            recase(out, at, at + 1, characters, True)
                capital |= kind == REPLACE and word.flags & w.CAPITALISED != 0
            else:
                end = append(out, end, data, source.start, source.end)
                flags = source.flags
                opened = w.OPENS_SENTENCE | w.CAPITALISED | w.COMMON
                if flags & (opened | w.GUARDED) == opened and not capital:
                    recase(out, begin, begin + 1, characters, False)
            if capital and not flags & _ODD_CASE:
                recase(out, begin, begin + 1, characters, True)
            if article >= 0 and (step or disturbed or kind != INSERT_AFTER):
                spelt_out = flags & w.TECHNICAL != 0 or (flags & w.UPPER_CASE != 0 and end - begin < w.SHORTEST_SHOUT)
                shift = agree(out, article, begin, end, spelt_out, word.flags & w.IN_CAPITALS != 0)
                begin, end = begin + shift, end + shift
            article = begin if flags & (w.ARTICLE | w.GUARDED) == w.ARTICLE else -1
            capital = False
        disturbed = kind in (MOVE, INSERT_AFTER) and article >= 0
    return append(out, end, data, copied, offsets[row + 1])
