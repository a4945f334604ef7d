"""Words that a language model finds likely in another's place, and that must not take it."""

import functools
import itertools

from varitext.lexicon import load_lexicon
from varitext.lexicon.wordlists import antonyms


def akin(old: str, new: str) -> bool:
    """The word itself, another form of it, which would break the grammar, or it with an affix such as un- or -less."""
    shared = len(list(itertools.takewhile(bool, map(str.__eq__, old, new))))
    irregular = len(old) == len(new) > 3 and sum(map(str.__ne__, old, new)) == 1  # As "made" and "make".
    return old in new or new in old or irregular or shared >= max(3, min(len(old), len(new)) - 2)


def opposed(old: str, new: str) -> bool:
    """Whether one English word is an antonym of the other or of a synonym of it: WordNet alone misses happy and sad."""
    (like_old, against_old), (like_new, against_new) = _relatives(old), _relatives(new)
    return not (against_old.isdisjoint(like_new) and against_new.isdisjoint(like_old)) or any(
        other in antonyms().get(word, ()) for words, other in ((like_old, new), (like_new, old)) for word in words
    )


@functools.cache
def english_words() -> dict[str, int]:
    return {word: index for index, word in enumerate(load_lexicon().words.to_pylist())}


@functools.lru_cache(maxsize=1 << 15)
def _relatives(word: str) -> tuple[frozenset[str], frozenset[str]]:
    """The word with its synonyms, and its antonyms."""
    lexicon, index = load_lexicon(), english_words().get(word)
    choices = [] if index is None else lexicon.synonym[lexicon.first[index] : lexicon.first[index + 1]].tolist()
    return frozenset([word, *(lexicon.pool[choice].as_py() for choice in choices)]), antonyms().get(word, frozenset())
