"""Whether values repeat a text: as phrases of it, as another version of it, token by token, or as its length."""

import functools
import re
from collections.abc import Iterator, Sequence
from typing import Any

from varitext.tables.cells import Number
from varitext.text.marks import occurrences

SURE = 6  # The points at which a finding counts. A match that chance explains more easily earns fewer.
SHORTEST_EMBEDDING = 64

_WORD = re.compile(r"[^\W_]+")
_TOKEN = re.compile(r"\w+|[^\w\s]")
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_MARKUP = re.compile(r"</?\w+>|\[/?[A-Z]\w*\]|\$\w\$|Ġ")
_TAG = re.compile(r"[A-Z]{1,6}\$?([-_]\S+)?|\W+")
_BETWEEN = re.compile(r"[,;|#\n\t]")
_COUNT = re.compile(r"len|word|char|tok", re.IGNORECASE)
_LEAST_KEPT = 0.45  # Of a text's words, in a version without stop words.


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
        return _WORD.findall(_MARKUP.sub(" ", self.text).lower())

    @functools.cached_property
    def tokens(self) -> list[str]:
        return _TOKEN.findall(self.text)

    def cuts_a_word(self, at: int) -> bool:
        return 0 < at < len(self.text) and self.text[at - 1 : at + 1].isalnum()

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
            return count in (len(self.text), len(self.split))
        return len(self.split) <= count <= 3 * len(self.split) and count <= len(self.tokens)


def likenesses(name: str, values: Sequence[Number | str], text: Text, quoted: set[str]) -> Iterator[tuple[str, int]]:
    """What a row's values at one site may be, each with its points. `quoted` are the texts of the row's spans."""
    strings = [value for value in values if isinstance(value, str)]
    numbers = [value.value for value in values if isinstance(value, Number)]
    if len(values) == 1 and numbers:
        if (points := _as_length(numbers[0], text, name)) is not None:
            yield "length", points
        if isinstance(values[0], Number) and values[0].written in quoted:
            yield "phrase", SURE
        return
    if strings:
        found = [value for value in strings if value.lower() in quoted or text.phrases(value)]
        if 4 * len(found) >= len(strings):
            yield "phrase", SURE
        if any(" " in value for value in found):
            yield "words", SURE
        joined = " ".join(value if isinstance(value, str) else str(int(value.value)) for value in values)
        is_spans = all(value.lower() in quoted for value in strings)
        if len(text.text) <= 5 * len(joined) and (points := _as_version(joined, text, is_spans)) is not None:
            yield "version", points
    elif (
        len(numbers) >= SHORTEST_EMBEDDING and min(numbers) < 0 and 2 * sum(n % 1 != 0 for n in numbers) > len(numbers)
    ):
        yield "embedding", SURE
    if not name.endswith("{}") and (points := _as_tags(strings, numbers, text)) is not None:
        yield "tags", points


def _as_length(number: float, text: Text, name: str) -> int | None:
    in_characters = number == len(text.text) or (number > len(text.text) and number == len(text.lower.encode()))
    if not in_characters and not len(text.split) / 2 <= number <= 3 * len(text.split):
        return None
    if in_characters or number in (len(text.split), len(text.words), len(text.tokens)):
        return SURE if _COUNT.search(name) else 3 if number > 10 else 2 if number > 5 else 0
    return 0 if text.has_so_many_tokens(number) else None


def _as_tags(strings: list[str], numbers: list[float], text: Text) -> int | None:
    in_one_string = len(strings) == 1 and not numbers
    tags: list[Any] = strings[0].strip("[]").replace(", ", " ").split() if in_one_string else [*strings, *numbers]
    if in_one_string and len(tags) == 1:
        tags = re.split("[,;|]", tags[0])
    if len(tags) < 2 or not text.has_so_many_tokens(len(tags)):
        return None
    if not numbers and text.text != text.text.upper() and (tags.count("O") > 1 or all(map(_TAG.fullmatch, tags))):
        return SURE if len(tags) > 3 or "O" in tags else 2
    if in_one_string and 2 * len(set(tags)) > len(tags) + 1 and not all(map(str.isdigit, tags)):  # Another sentence.
        return None
    one_hot = sorted(numbers) == [0] * (len(tags) - 1) + [1]
    exact = len(tags) in (len(text.split), len(text.tokens), len(text.text))
    return 0 if one_hot or len(tags) < 5 else SURE if exact and len(tags) > 7 else 1 + exact


def _as_version(value: str, text: Text, is_spans: bool) -> int | None:
    words, whole = _WORD.findall(_MARKUP.sub(" ", value).lower()), text.words
    if not words or not whole:
        return None
    if "".join(words) == "".join(whole):
        return None if is_spans and len(whole) < 4 else SURE if len(whole) > 2 or text.unspaced else 2
    is_marked = re.search(r"[\[<{]|\w/[A-Z]", value) and not _missing(whole, words)
    if 2 < len(whole) < len(words) <= 4 * len(whole) and (is_marked or text.text in value):  # As a prompt has it.
        return SURE if len(whole) > 5 else 2
    if is_spans or not _LEAST_KEPT * len(whole) <= len(words) <= 1.3 * len(whole):
        return None
    if value.lower() in text.lower:
        return 0
    # Only lower case tells a lemma or a spelt-out "not" from the other word of a second sentence.
    cleaned = bool(_MARKUP.search(value)) or (value == value.lower() and text.text != text.lower)
    if _missing(words, whole) > (len(words) // 3 if cleaned else 0):
        return None
    return 0 if len(words) < 3 else SURE if cleaned and len(words) > 4 else 2


def _missing(words: list[str], whole: list[str]) -> int:
    """How many of the words do not come in their order in `whole`, apart from their endings."""
    at = missing = 0
    for word in words:
        stem = word[: max(3, len(word) - 2)]
        near = range(at, min(at + 12, len(whole)))
        found = next((n for n in near if whole[n] == word or (len(word) > 2 and whole[n].startswith(stem))), None)
        if found is None and at and word in whole[max(at - 12, 0) : at] and missing:
            continue  # An earlier word was matched too far ahead.
        at, missing = (at, missing + 1) if found is None else (found + 1, missing)
    return missing
