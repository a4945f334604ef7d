"""Choosing one split by the names of files and folders, so that test rows stay out of training data."""

import re
from collections import defaultdict
from collections.abc import Sequence

from varitext.errors import UserError

EVERY_SPLIT = "all"

# A name that holds several of these, such as train_test.csv, counts as the first.
_SPLITS = {
    "test": re.compile(r"(dev|train)?test(s|ing|set|data|[ab])?|h[eo]ld[-_ ]?(out|back)(set|data)?|unseen"),
    "validation": re.compile(r"(train)?(val|dev)(set|data)?|valid(ation|set)?|eval(uation)?"),
    "train": re.compile(r"train(ing)?(set|data)?"),
}
_WORD = re.compile(r"(?i:h[eo]ld[-_ ]?(?:out|back))(?![a-z])|[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SHARD_AND_SUFFIX = re.compile(r"(-\d+-of-\d+.*|\..*)$")
_SPLIT_KEY = re.compile(r"^(split|set|subset)=", re.IGNORECASE)

Paths = Sequence[Sequence[str]]


def canonical(name: str) -> str:
    """`validation` for dev, val and valid, and so on."""
    return next((split for split, words in _SPLITS.items() if words.fullmatch(name.lower())), name.lower())


def is_split(name: str) -> bool:
    return canonical(name) in _SPLITS


def split_of(parts: Sequence[str], wanted: str) -> str | None:
    """The split that a path names. A whole name (`test/`) outranks a word in a name (`train_station.txt`)."""
    return _named(parts, wanted)[0]


def is_held_out(parts: Sequence[str], wanted: str) -> bool:
    """Whether a path holds only test or validation rows. `trainval.csv` holds the training rows too."""
    split, name = _named(parts, canonical(wanted))
    return split in ("test", "validation") and not re.search(r"(?i)train\W?_?(and_|plus_)?(test|val|dev)", name)


def _named(parts: Sequence[str], wanted: str) -> tuple[str | None, str]:
    """The split, and the part that names it."""
    names = [name for part in reversed(parts) if "=" not in (name := _SPLIT_KEY.sub("", part))]
    for name in names:
        if (split := canonical(_SHARD_AND_SUFFIX.sub("", name))) in (*_SPLITS, wanted):
            return split, name
    for name in names:
        if wanted not in _SPLITS and re.search(rf"(?<![a-z]){re.escape(wanted)}(?![a-z])", name.lower()):
            return wanted, name
        words = [word.lower() for word in _WORD.findall(name)]
        # Beside another split, as in valid_unseen, "unseen" only describes it.
        for counted in ([word for word in words if word != "unseen"], words):
            for split, pattern in _SPLITS.items():
                if any(map(pattern.fullmatch, counted)):
                    return split, name
    return None, ""


def with_split_keys(paths: Paths) -> list[list[str]]:
    """The paths with `split=` for each key whose values are splits. `label=test` beside `label=exam` is none."""
    values = defaultdict(set)
    for part in {part for parts in paths for part in parts[:-1] if "=" in part}:
        key, _, value = part.partition("=")
        values[key].add(split_of([value], "") if is_split(re.sub(r"[-_]?\d+$", "", value)) else None)
    keys = {key for key, found in values.items() if None not in found or {"train", None} < found}
    keys -= {key for key in keys if key.lower().startswith("env") and "train" not in values[key]}
    # A folder that all the paths share tells none apart, and must not outrank a name that does.
    if keys and any(split_of(parts, "") for parts in paths):
        keys -= {part.partition("=")[0] for part in set(paths[0]).intersection(*paths)}
    return [[_rekeyed(part, keys) for part in parts] for parts in paths]


def _rekeyed(part: str, keys: set[str]) -> str:
    key, equals, value = part.partition("=")
    return f"split={value}" if equals and key in keys else part


def choose(paths: Paths, split: str, strict: bool = False) -> list[bool]:
    """Which of these paths to read. Unless `strict`, an input that holds just one split is read, whichever it is."""
    wanted = canonical(split)
    splits = [split_of(parts, wanted) for parts in paths]
    found = set(splits)
    if wanted == EVERY_SPLIT or found <= {None} or (wanted == "train" and found == {"train", None}):
        return [True] * len(paths)
    if wanted not in found and wanted == "train" and None in found:
        return [name is None for name in splits]
    if wanted in found or strict:
        # Beside named splits, a file such as all.csv may hold the test rows too.
        return [name == wanted for name in splits]
    if len(found) == 1:
        return [True] * len(paths)
    raise UserError(
        f"The input holds files of these splits: {', '.join(sorted(filter(None, found)))}; none is named {split}. "
        f"Choose one with --split, or give --split {EVERY_SPLIT} if you test on none of them."
    )


def sole_other(paths: Paths, split: str) -> str | None:
    """The split that all of these paths name, if it is not the one that was asked for."""
    wanted = canonical(split)
    first = split_of(paths[0], wanted) if paths else None
    if first in (None, wanted) or wanted == EVERY_SPLIT:
        return None
    return first if all(split_of(parts, wanted) == first for parts in paths) else None
