"""Finds the words, sentences and clauses of a batch of texts, in one pass over its bytes."""

import numpy as np

from varitext.text import words as w
from varitext.text.amounts import guard_amounts
from varitext.text.characters import BREAK, CAPITAL, DIGIT, IDEOGRAPH, JOINER, LETTER, MARK, SPACE, STOP, read
from varitext.text.jit import compiled, inner
from varitext.text.phrases import flag_phrases
from varitext.text.quotes import guard_quotes, quote_at
from varitext.text.technical import DOT, LESS, inspect, tag_end
from varitext.text.vocabulary import EMPTY_KEY, extend_key, find

CUT = w.OPENS_CLAUSE  # In `marks`: a segmenter ends a word before this byte.
_APOSTROPHE, _SMALL_A, _SMALL_Z = b"'az"
_PLAIN = tuple(b",.!?")
_NOTABLE = w.IN_PHRASE | w.NUMBER | w.TECHNICAL
_INHERITED = w.NEGATION | w.TELLING


@inner
def _read_word(data: np.ndarray, at: int, end: int, characters: np.ndarray, marks: np.ndarray, key: np.uint64) -> tuple:
    """Where the word that begins here ends, its key, and how it is written."""
    start, capitals, small, flags = at, 0, 0, 0
    plain_end = 0 if len(marks) else end
    while at < end:
        while at < plain_end and _SMALL_A <= data[np.uint64(at)] <= _SMALL_Z:  # Most of any English text.
            key, small, at = extend_key(key, data[np.uint64(at)]), 1, at + 1
        if at == end or data[np.uint64(at)] == 32:
            break
        code, width = read(data, at)
        character = characters[np.uint64(code)]
        if len(marks) and at > start and marks[at] & CUT:
            break
        if character.kind == LETTER:
            small += 1
        elif character.kind == CAPITAL:
            capitals += 1
            flags |= w.CAPITALISED if at == start else 0
        elif character.kind == IDEOGRAPH:
            flags |= w.UNSPACED
        elif character.kind == JOINER and at + width < end and characters[read(data, at + width)[0]].kind <= CAPITAL:
            flags |= w.JOINED
        elif character.kind != MARK:
            break
        key = extend_key(key, character.lower)
        at += width
    if capitals > 1 or (capitals and not flags & w.CAPITALISED):
        flags = (flags & ~w.CAPITALISED) | (w.MIXED_CASE if small else w.UPPER_CASE)
    return at, key, flags


@inner
def _ends_plainly(data: np.ndarray, at: int, end: int) -> bool:
    """Whether only a comma or stop is left before the next space, which spares most punctuation a closer look."""
    return data[np.uint64(at)] in _PLAIN and (at + 1 == end or data[np.uint64(at + 1)] == 32)


@inner
def _flags_of_parts(data: np.ndarray, at: int, end: int, characters: np.ndarray, table: np.ndarray) -> int:
    """What a joined word inherits from its parts: "what's" is a question word, and "n'est" a negation."""
    flags, key = 0, EMPTY_KEY
    while at < end:
        code, width = read(data, at)
        extended = extend_key(key, characters[code].lower)
        if characters[code].kind == JOINER:
            flags |= table[find(table, key)].flags | table[find(table, extended)].flags
            extended = EMPTY_KEY
        key = extended
        at += width
    return (flags | table[find(table, key)].flags) & _INHERITED


@compiled
def scan(
    data: np.ndarray,
    offsets: np.ndarray,
    characters: np.ndarray,
    table: np.ndarray,
    marks: np.ndarray,
    first: np.ndarray,
    words: np.ndarray,
    guards: bool,
) -> int:
    """Fill `first` and `words`, and return the number of words. `marks` is empty, or holds flags for each byte."""
    # The passes after each text visit only these: words after a quotation mark, and those with a flag of _NOTABLE.
    # The index after the text's last word ends the list.
    count, notable = 0, np.empty(len(data), np.int32)
    for row in range(len(offsets) - 1):
        first[row] = count
        at, end = int(np.int64(offsets[row])), int(np.int64(offsets[row + 1]))
        inspected = at
        opens = w.OPENS_SENTENCE | w.OPENS_CLAUSE
        previous = seen = quotes = quote = noted = 0
        while at < end:
            code, width = read(data, at)
            kind = characters[np.uint64(code)].kind
            if kind == SPACE:
                at += width
                continue
            after = at + width if kind == BREAK else tag_end(data, at, end) if code == LESS else 0
            if after:
                opens = w.OPENS_SENTENCE | w.OPENS_CLAUSE
                at = inspected = after
                continue

            stop, key, flags = at, EMPTY_KEY, 0
            if kind <= IDEOGRAPH:
                stop, key, flags = _read_word(data, at, end, characters, marks, key)
            if at < inspected or (stop > at and (stop == end or data[np.uint64(stop)] == 32)):
                pass
            elif _ends_plainly(data, stop, end) and not flags & w.JOINED:
                inspected = stop + 1
            else:
                inspected, token_end, last_word = inspect(data, at, end, characters)
                if token_end:
                    # Its last word may be a negation that lacks its space, as in "good.Not bad".
                    stop, key, _ = _read_word(data, last_word, token_end, characters, marks, EMPTY_KEY)
                    flags = w.TECHNICAL | (w.ABBREVIATION if stop == last_word + 1 else 0)
                    flags |= w.NUMBER if kind == DIGIT or 48 <= data[token_end - 1] <= 57 else 0
                    stop = token_end
            if stop == at:
                abbreviated = code == DOT and previous & w.ABBREVIATION and words[count - 1].end == at
                opens |= w.OPENS_CLAUSE | (w.OPENS_SENTENCE if kind == STOP and not abbreviated else 0)
                if characters[code].lower == _APOSTROPHE and at + width < end:
                    stop, key, flags = _read_word(
                        data, at + width, end, characters, marks, extend_key(key, _APOSTROPHE)
                    )
                if stop == at or not table[find(table, key)].flags & w.CLITIC:
                    quote |= quote_at(data, at, end)[0]
                    at += width
                    continue

            entry = table[find(table, key)]
            flags |= opens | (entry.flags & w.NEGATION if flags & w.TECHNICAL else entry.flags)
            if flags & w.JOINED:
                flags |= _flags_of_parts(data, at, stop, characters, table)
            if flags & w.CAPITALISED and stop == at + 1 and not flags & w.FUNCTION_WORD:
                flags |= w.ABBREVIATION  # An initial.
            if len(marks):
                for byte in range(at, stop):
                    flags |= marks[byte] & (w.GUARDED | w.NEGATION)
                flags |= marks[at] & w.TIED
            word = words[np.uint64(count)]
            word.key, word.start, word.end, word.flags, word.synonyms = key, at, stop, flags, entry.synonyms
            notable[np.uint64(noted)] = count
            noted += ((flags & _NOTABLE) | quote) != 0
            count += 1
            at, opens, previous = stop + (data[np.uint64(stop)] == 32), 0, flags
            seen, quotes, quote = seen | flags, quotes | quote, 0
        notable[noted], quotes = count, quotes | quote
        if seen & w.IN_PHRASE:
            flag_phrases(data, words, notable, count, characters, table)
        if guards and seen & w.NUMBER:
            guard_amounts(data, words, notable, first[row], count, characters)
        if guards and quotes:
            guard_quotes(
                (data, np.int64(offsets[row]), end, words, notable, first[row], count), quotes, characters, table
            )
    first[len(offsets) - 1] = count
    return count
