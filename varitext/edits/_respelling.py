"""Gives some words of a copy one mistake each. The result is no known word: "now" never becomes "not"."""

import numpy as np

from varitext.edits import Draws
from varitext.edits._room import scratch
from varitext.edits._spellings import LONGEST_WORD, in_case, match_end, spellings_of
from varitext.edits._splicing import FACT, is_offensive, is_taken, may_join, may_respell
from varitext.text import words as w
from varitext.text.chance import below, derive, fraction
from varitext.text.characters import CAPITAL, JOINER, MARK, character_table, read, recase
from varitext.text.jit import PADDING, append, compiled, eight_bytes, inner
from varitext.text.splices import SPLICE, Splices, put
from varitext.text.vocabulary import EMPTY_KEY, extend_key_by, find

NEIGHBOUR, SWAPPED, DOUBLED, MISSING, CONFUSED, JOINED, SPLIT = range(7)
_TRIES = 6  # For one word, before the next is taken.
_FEWEST_LETTERS = 3
_SLIPS_A_CHANGE = 4 / 3  # Times --strength. With fewer, a model learns less and is no better on clean text.
_SPACE, _HYPHEN = b" -"


def respell(words: w.Words, draws: Draws, strength: float, checks: tuple, kinds: np.ndarray, tables: tuple) -> Splices:
    """A mistake is any one of `kinds`. `tables` are the neighbouring keys, the confusions and the spellings."""
    size = words.texts.bytes_at(draws.rows)
    splices = Splices.room(len(draws.rows), size, np.empty(3 * size + 4 * LONGEST_WORD + PADDING, np.uint8))
    read = words.texts.data, words.first, words.items, words.marks, character_table(), checks
    _respell(
        read, (*draws, strength), kinds, tables, *scratch(words, 1), np.zeros(len(words.items) + 1, SPLICE), *splices
    )
    return splices


@inner
def _is_ascii(data: np.ndarray, start: int, end: int) -> bool:
    """A quick test, which may also fail a long word, or one with other bytes just after it."""
    bits = eight_bytes(data, np.int64(start)) | eight_bytes(data, np.int64(max(start, end - 8)))
    return end - start <= 16 and not bits & np.uint64(0x8080808080808080)


@inner
def _has_hyphen(data: np.ndarray, start: int, end: int) -> bool:
    while start < end and data[start] != _HYPHEN:
        start += 1
    return start < end


@inner
def _longest_part(data: np.ndarray, at: int, end: int, characters: np.ndarray) -> tuple[int, int, int]:
    """Of a word's parts between hyphens and apostrophes: its start, its end and its number of letters."""
    best, start, letters = (at, at, 0), at, 0
    while at < end:
        code, width = read(data, at)
        kind = characters[np.uint64(code)].kind
        at += width
        if kind == JOINER:
            start, letters = at, 0
        else:
            letters += kind != MARK
            if letters > best[2] or start == best[0]:
                best = (start, at, letters)
    return best


@inner
def _skip(data: np.ndarray, at: int, end: int, letters: int, characters: np.ndarray) -> int:
    """Where this many letters end, each with its accents."""
    while at < end:
        code, width = read(data, at)
        letters -= characters[np.uint64(code)].kind != MARK
        if letters < 0:
            break
        at += width
    return at


@inner
def _slip(
    out: np.ndarray,
    to: int,
    data: np.ndarray,
    part: tuple,
    kind: int,
    key: np.uint64,
    characters: np.ndarray,
    near: np.ndarray,
) -> int:
    """Write the part with one slip at out[to], and return its end. A letter that is on no key stays as it is."""
    start, end, letters = part
    before = 0 if kind == NEIGHBOUR else 2 if kind == SPLIT else 1
    place = before + below(key, 1, letters - before - (kind in (SWAPPED, SPLIT)))
    at = start + place if letters == end - start else _skip(data, start, end, place, characters)
    after = at + 1 if letters == end - start else _skip(data, at, end, 1, characters)
    to = append(out, to, data, start, at)
    if kind == SWAPPED:
        second = _skip(data, after, end, 1, characters)
        to = append(out, append(out, to, data, after, second), data, at, after)
        after = second
    elif kind == DOUBLED:
        to, after = append(out, to, data, at, after), at
    elif kind == SPLIT:
        out[to] = _SPACE
        to, after = to + 1, at
    elif kind == NEIGHBOUR:
        code, width = read(data, at)
        lower = characters[np.uint64(code)].lower
        if after > at + width or lower >= len(near) or not near[lower, 0]:
            after = at
        else:
            other = near[lower, 1 + below(key, 2, near[lower, 0])]
            size = 1 + (other >= 0x80)
            out[to], out[to + 1] = other if size == 1 else 0xC0 | (other >> 6), 0x80 | (other & 0x3F)
            if characters[np.uint64(code)].kind == CAPITAL:
                recase(out, to, to + size, characters, True)
            to += size
    return append(out, to, data, after, end)


@inner
def _confuse(out: np.ndarray, to: int, data: np.ndarray, part: tuple, key: np.uint64, table: tuple) -> int:
    """Write the part with the first confusion that fits, from a random place on."""
    start, end, (first, pool, offsets) = part[0], part[1], table
    at = start + below(key, 1, end - start)
    for _place in range(end - start):
        pairs, count = first[data[np.uint64(at)]], first[data[np.uint64(at)] + 1] - first[data[np.uint64(at)]]
        turn = below(key, 2, count)
        for _ in range(count):
            after = match_end(data, at, end, pairs + turn, table)
            if after:
                new = 2 * (pairs + turn) + 1
                to = append(out, append(out, to, data, start, at), pool, offsets[new], offsets[new + 1])
                return append(out, to, data, after, end)
            turn = turn + 1 if turn + 1 < count else 0
        at = at + 1 if at + 1 < end else start
    return append(out, to, data, start, end)


@inner
def _splits_harmlessly(pool: np.ndarray, start: int, end: int, characters: np.ndarray, checks: tuple) -> bool:
    """ "Playlist" may become "play list", but "notice" not "not ice"."""
    space, harmless = start, True
    while pool[space] != _SPACE:
        space += 1
    for left, right in ((start, space), (space + 1, end)):
        key = extend_key_by(EMPTY_KEY, pool, left, right, characters)
        harmless &= not (is_offensive(key, checks) or checks[1][find(checks[1], key)].flags & (FACT | w.TELLING))
    return harmless


@inner
def _take_by_length(free: np.ndarray, taken: int, size: int, words: np.ndarray, key: np.uint64) -> int:
    """As `take_next`, but the longest of three draws: each letter is a chance to go wrong."""
    chosen, longest, bits = 0, 0, int(np.int64(derive(key, taken)))
    for draw in range(3):
        at = taken + ((bits >> 21 * draw & 0x1FFFFF) * (size - taken) >> 21)
        length = words[np.uint64(free[np.uint64(at)])].end - words[np.uint64(free[np.uint64(at)])].start
        chosen, longest = at if length > longest else chosen, max(length, longest)
    item = free[np.uint64(chosen)]
    free[np.uint64(taken)], free[np.uint64(chosen)] = item, free[np.uint64(taken)]
    return item


@compiled
def _respell(
    read: tuple,
    draws: tuple,
    kinds: np.ndarray,
    tables: tuple,
    free: np.ndarray,
    planned: np.ndarray,
    first_splice: np.ndarray,
    splices: np.ndarray,
    pool: np.ndarray,
) -> None:
    """`planned` has each word's splice. It ends at 0 where there is none, and at -1 where the word before takes it."""
    (data, first, words, marks, characters, checks), (rows, keys, counts, strength) = read, draws
    near, confusions, spellings = tables
    made = used = 0
    for copy, row in enumerate(rows):
        # Some copies have few mistakes and some many, which serves both clean and noisy input better than one rate.
        total = first[row + 1] - first[row]
        mean = min(_SLIPS_A_CHANGE * min(strength * total, counts[copy] + 1), total)  # A policy asks for fewer.
        spread = min(mean, total - mean)
        size, wanted = 0, 1 + int(mean + spread * (2 * fraction(keys[copy], -2) - 1))
        # The shortest words are seldom mistyped, so most copies spare them if the text has others.
        fewest = _FEWEST_LETTERS + (below(keys[copy], -3, 4) > 0)
        while not size and fewest >= _FEWEST_LETTERS:
            for index in range(first[row], first[row + 1]):
                free[np.uint64(size)], length = index, words[np.uint64(index)].end - words[np.uint64(index)].start
                size += (length >= fewest) & (length <= LONGEST_WORD) & may_respell(words, index, marks, checks[0])
            fewest -= 1
        for turn in range(size):
            if not wanted:
                break
            index = _take_by_length(free, turn, size, words, keys[copy])
            word = words[np.uint64(index)]
            part = np.int64(word.start), np.int64(word.end), np.int64(word.end - word.start)
            if word.flags & (w.JOINED | w.TECHNICAL) or not _is_ascii(data, word.start, word.end):
                part = _longest_part(data, np.int64(word.start), np.int64(word.end), characters)
            if checks[0] and word.flags & w.TELLING and _has_hyphen(data, word.start, word.end):
                continue  # Such as "twenty-five".
            spelling, count = spellings_of(word.key, spellings)
            for attempt in range(_TRIES if part[2] >= _FEWEST_LETTERS and not planned[index].end else 0):
                key = derive(keys[copy], size + _TRIES * turn + attempt)
                kind, reach = kinds[below(key, 0, len(kinds))], word.end
                begin = middle = end = used
                if count and not below(key, 3, 4):
                    kind, (left, right) = CONFUSED, in_case(spelling + below(key, 1, count), word.flags, spellings)
                    middle = end = append(pool, used, spellings[2], left, right)
                elif kind == JOINED:
                    is_open = index + 1 < first[row + 1] and not planned[index + 1].end
                    if not (is_open and may_join(data, words, index, marks, checks[0] and checks[0] | w.TELLING)):
                        continue
                    reach = words[index + 1].end
                    middle = end = append(
                        pool, append(pool, used, data, word.start, word.end), data, word.end + 1, reach
                    )
                elif kind == SPLIT and (part[2] < 5 or word.flags & w.JOINED):
                    continue
                else:
                    begin = append(pool, used, data, word.start, part[0])
                    if kind == CONFUSED:
                        middle = _confuse(pool, begin, data, part, key, confusions)
                    else:
                        middle = _slip(pool, begin, data, part, kind, key, characters, near)
                    end = append(pool, middle, data, part[1], word.end)
                whole = extend_key_by(EMPTY_KEY, pool, used, end, characters)
                if kind == SPLIT:
                    is_new = _splits_harmlessly(pool, used, end, characters, checks)
                else:
                    is_new = whole != word.key and not is_taken(whole, checks)
                    if is_new and word.flags & w.JOINED:
                        is_new = not is_taken(extend_key_by(EMPTY_KEY, pool, begin, middle, characters), checks)
                if is_new:
                    put(planned, index, word.start, reach, used, end)
                    planned[index + 1].end -= kind == JOINED
                    used, wanted = end, wanted - 1
                    break
        for index in range(first[row], first[row + 1]):
            splices[np.uint64(made)] = planned[np.uint64(index)]
            made += planned[np.uint64(index)].end > 0
            planned[np.uint64(index)].end = 0
        first_splice[copy + 1] = made
