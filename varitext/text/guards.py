"""Decides, from each word and its neighbours, what edits may do with it."""

import numpy as np

from varitext.text import words as w
from varitext.text.casing import flag_case
from varitext.text.jit import compiled, inner


@compiled
def guard_labels(first: np.ndarray, words: np.ndarray, label: np.ndarray, starts: np.ndarray, keys: np.ndarray) -> None:
    """Guard the words of each row's own label, whose keys are keys[starts[label]:starts[label + 1]]."""
    for row in range(len(label)):
        for key in keys[starts[label[row]] : starts[label[row] + 1]]:
            for index in range(first[row], first[row + 1]):
                if words[index].key == key:
                    words[index].flags |= w.GUARDED


@inner
def _is_name(flags: int, size: int, following: int, capitalises_nouns: bool) -> bool:
    if flags & w.UPPER_CASE:
        return size < w.SHORTEST_SHOUT or flags & w.ALSO_NAME != 0
    if flags & w.MIXED_CASE or not flags & w.CAPITALISED:
        return flags & w.MIXED_CASE != 0
    if flags & w.ALSO_NAME or capitalises_nouns:
        return flags & w.ALSO_NAME != 0
    opens_name = following & w.CAPITALISED and not (following & w.OPENS_CLAUSE or (flags | following) & w.FUNCTION_WORD)
    return not flags & w.OPENS_SENTENCE or bool(opens_name)


@compiled
def guard(
    first: np.ndarray,
    words: np.ndarray,
    choices: int,
    guards: bool,
    spaced: bool,
    capitalises_nouns: bool,
    negation_follows: bool,
) -> None:
    """Set GUARDED, PINNED, TIED and NAME, and point each word that may be replaced at its synonyms in context."""
    for row in range(len(first) - 1):
        previous = before = capitals = 0
        sentence = first[row]
        for index in range(first[row], first[row + 1]):
            word = words[index]
            flags = int(np.int64(word.flags))
            following = np.int64(words[index + 1].flags) if index + 1 < first[row + 1] else 0
            # Without a segmenter a run of ideographs is no word; with one, other scripts have no guards.
            if (flags & w.UNSPACED != 0) == spaced:
                flags |= w.GUARDED
            if _is_name(flags, word.end - word.start, following, capitalises_nouns):
                flags &= ~(w.COMMON | (w.ARTICLE if flags & w.CAPITALISED else 0))
                flags |= w.NAME if guards else 0
            if guards:
                if flags & (w.NEGATION | w.TELLING | w.TECHNICAL | w.CLITIC) or following & w.CLITIC:
                    flags |= w.GUARDED
                if previous & w.NEGATION:
                    flags |= w.PINNED | w.TIED
                if flags & w.CLITIC or (negation_follows and flags & w.NEGATION):
                    flags |= w.TIED
                # A number may come in pieces: "1 250 000", "twenty five", "$ 30".
                if flags & w.NUMBER and (previous & w.NUMBER or flags & w.OPENS_CLAUSE):
                    flags |= w.TIED
                if negation_follows and following & w.NEGATION:
                    flags |= w.PINNED
            awaits_verb = before & w.SUBJECT or (before & w.AUXILIARY and previous & w.NEGATION)
            before = w.SUBJECT if guards and previous & w.ADVERB and awaits_verb else previous  # "would not change"
            before = 0 if flags & w.OPENS_CLAUSE else before
            context = 1 if before & w.DETERMINER else 2 if before & w.SUBJECT else 0
            replaceable = flags & (w.HAS_SYNONYMS << context) and not flags & (w.GUARDED | w.NAME)
            word.synonyms = word.synonyms + context * choices if replaceable else -1
            word.flags = previous = flags
            capitals += flags & (w.CAPITALISED | w.UPPER_CASE | w.TECHNICAL) != 0
            if following & w.OPENS_SENTENCE or index + 1 == first[row + 1]:
                if 2 * capitals > index + 1 - sentence:
                    flag_case(words, sentence, index + 1, capitalises_nouns)
                sentence, capitals = index + 1, 0
