"""Whether values repeat a text: as phrases of it, as another version of it, token by token, or as its length."""

import functools
import random
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from varitext.tables.cells import Number
from varitext.text.occurrences import occurrences

SURE = 6  # The points at which a finding counts. A match that chance explains more easily earns fewer.
SHORTEST_EMBEDDING = 64

_WORD = re.compile(r"[^\W_]+")
_TOKEN = re.compile(r"\w+|[^\w\s]")
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_MARKUP = re.compile(r"</?\w+>|\[/?[A-Z]\w*\]|\$\w\$|Ġ")
_TAG = re.compile(r"[A-Z]{1,6}\$?([-_]\S+)?|\W+")
_BETWEEN = re.compile(r'\[\w+:\w+|[,;|#:="\n\t\[\]]')
_COUNT = re.compile(r"len|word|char|tok", re.IGNORECASE)
_MOST_SEARCHED = 256  # Of a row's values at one site, since each search reads the whole text.
_LEAST_KEPT = 0.45  # Of a text's words, in a version that is more than a few keywords.


class Text:
    def __init__(self, value: Any) -> None:
        if isinstance(value, list):
            value = " ".join(map(str, value))
        self.text = value.decode(errors="replace") if isinstance(value, bytes) else str(value or "")
        lower = self.text.lower()
        self.lower = lower if len(lower) == len(self.text) else "".join(letter.lower()[0] for letter in self.text)
        self.split = self.text.split()
        self.unspaced = not self.text.isascii() and bool(_UNSPACED.search(self.text))

    @functools.cached_property
    def words(self) -> list[str]:
        return _words(self.text)

    @functools.cached_property
    def tokens(self) -> list[str]:
        return _TOKEN.findall(self.text)

    def cuts_a_word(self, at: int) -> bool:
        return 0 < at < len(self.text) and self.text[at - 1 : at + 1].isalnum()

    def has_words_at(self, start: float, end: float) -> bool:
        inside = 0 <= start < end <= len(self.text) and not self.text[int(end) - 1].isspace()
        return inside and not self.cuts_a_word(int(start)) and not self.cuts_a_word(int(end))

    def find(self, phrase: str) -> list[tuple[int, int]]:
        """Where it stands as whole words, in any case. A plural counts, and so does a long phrase that is cut off."""
        spans = [(start, start + len(phrase)) for start in occurrences(self.lower, phrase.lower())] if phrase else []
        if not spans or len(phrase) > 15 or (self.unspaced and not phrase.isascii()):
            return spans
        plural = len(phrase) > 3
        return [
            (start, end)
            for start, end in spans
            if len(phrase) > 1
            and (self.unspaced or not self.cuts_a_word(start))
            and (self.unspaced or not self.cuts_a_word(end + (plural and self.lower.startswith("s", end))))
        ]

    def phrases(self, value: str) -> list[tuple[int, int]]:
        """Where the value stands, or else the members of a list such as "food; waiter"."""
        if (whole := self.find(value)) or not _BETWEEN.search(value):
            return whole
        return [span for part in _BETWEEN.split(value) for span in self.find(part.strip())]

    def has_so_many_tokens(self, count: float) -> bool:
        """Tokenisers differ, so anything between a split at spaces and one at all punctuation will do."""
        if self.unspaced:
            return count == len(self.split)
        return len(self.split) <= count <= 3 * len(self.split) and count <= len(self.tokens)


class Likeness(NamedTuple):
    """A count that fits the text means little where it is the same in every row, so its `size` is kept."""

    kind: str
    points: int
    size: int = 0


def likenesses(name: str, values: Sequence[Number | str], text: Text, quoted: set[str]) -> Iterator[Likeness]:
    """What a row's values at one site may be. `quoted` are the texts of the row's spans."""
    strings = [value for value in values if isinstance(value, str)]
    numbers = [value.value for value in values if isinstance(value, Number)]
    if isinstance(values[0], Number) and values[0].written in quoted:
        yield Likeness("phrase", SURE)
    elif strings:
        searched = strings if len(strings) <= _MOST_SEARCHED else random.Random(0).sample(strings, _MOST_SEARCHED)
        stands = {value: value.lower() in quoted or text.phrases(value) for value in {*searched}}
        found = [value for value in searched if stands[value]]
        if 4 * len(found) >= len(searched):
            yield Likeness("phrase", SURE)
        if len(strings) == 1 and found and strings[0].lower() in text.lower:
            yield Likeness("extract", SURE)
        if any(" " in value for value in found):
            yield Likeness("words", SURE)
        joined = " ".join(value if isinstance(value, str) else str(int(value.value)) for value in values)
        is_spans = all(value.lower() in quoted for value in strings)
        if len(found) > 3 and not is_spans and {*_words(joined)} >= {*text.words}:
            yield Likeness("version", SURE)
        elif len(text.text) <= 5 * len(joined):
            yield from _as_version(joined, text, len(strings) == 1, is_spans)
    elif len(numbers) == 1:
        yield from _as_length(numbers[0], text, name)
    elif len(numbers) >= SHORTEST_EMBEDDING and min(numbers) < 0 and any(number % 1 for number in numbers):
        yield Likeness("embedding", SURE)
    elif len(numbers) > 2 and numbers[0] == numbers[2] - 2 and text.has_words_at(numbers[0], numbers[-1] + 1):
        yield Likeness("characters", SURE if numbers[0] > 5 else 2, len(numbers))
    if not name.endswith("{}"):
        yield from _as_tags(strings, numbers, text)


def _words(text: str) -> list[str]:
    return _WORD.findall(_MARKUP.sub(" ", text).lower())


def _as_length(number: float, text: Text, name: str) -> Iterator[Likeness]:
    in_characters = number == len(text.text) or (number > len(text.text) and number == len(text.lower.encode()))
    if in_characters or len(text.split) / 2 <= number <= 3 * len(text.split):
        exact = in_characters or number in (len(text.split), len(text.words), len(text.tokens))
        if exact or text.has_so_many_tokens(number):
            yield Likeness("length", SURE if _COUNT.search(name) else (3 if number > 10 else 2) * exact, int(number))


def _as_tags(strings: list[str], numbers: list[float], text: Text) -> Iterator[Likeness]:
    in_one_string = len(strings) == 1 and not numbers
    tags: list[Any] = strings[0].strip("[]").replace(", ", " ").split() if in_one_string else [*strings, *numbers]
    if in_one_string and len(tags) == 1:
        tags = re.split("[,;|]", tags[0])
    count = len(tags)
    if count < 2 or not (text.has_so_many_tokens(count) or count == len(text.text)):
        return
    if not numbers and not text.text.isupper() and (tags.count("O") > 1 or all(map(_TAG.fullmatch, tags))):
        yield Likeness("tags", SURE if count > 3 or "O" in tags else 2, count)
    elif not in_one_string or 2 * len(set(tags)) <= count + 1 or all(map(str.isdigit, tags)):  # Else it is a sentence.
        exact = count in (len(text.split), len(text.tokens), len(text.text))
        of_classes = numbers and max(numbers) <= 1  # One-hot, or probabilities.
        yield Likeness("tags", SURE if exact and count > 7 and not of_classes else 1 + exact, count)


def _as_version(value: str, text: Text, in_one_string: bool, is_spans: bool) -> Iterator[Likeness]:
    words, whole = _words(value), text.words
    if not words or not whole:
        return
    is_marked = re.search(r"[\[<{]|\w/[A-Z]", value) and not _missing(whole, words)
    is_bare = in_one_string and value == " ".join(words)
    if "".join(words) == "".join(whole):
        if not is_spans or len(whole) > 3:
            yield Likeness("version", SURE if len(whole) > 2 or text.unspaced else 2)
    elif 2 < len(whole) < len(words) <= 4 * len(whole) and (is_marked or text.text in value):  # As a prompt has it.
        yield Likeness("version", SURE if len(whole) > 5 else 2)
    elif not is_spans and (0.3 if is_bare else _LEAST_KEPT) <= len(words) / len(whole) <= 1.3:
        # Only lower case tells a lemma or a spelt-out "not" from the other word of a second sentence.
        cleaned = bool(_MARKUP.search(value)) or (value.islower() and not text.text.islower())
        if value.lower() in text.lower:
            yield Likeness("version", 0)
        elif _missing(words, whole) <= (len(words) // 3 if cleaned else 0):
            yield Likeness("version", 0 if len(words) < 3 else 2 if not cleaned else SURE if len(words) > 4 else 3)


def _missing(words: list[str], whole: list[str]) -> int:
    """How many of the words do not come in their order in `whole`, apart from their endings."""
    at = missing = 0
    for word in words:
        stem, near = word[: max(3, len(word) - 2)], range(at, min(at + 12, len(whole)))
        found = next((n for n in near if whole[n] == word or (len(word) > 2 and whole[n].startswith(stem))), None)
        at, missing = (at, missing + 1) if found is None else (found + 1, missing)
    return missing
