"""What the rows of each class weigh under --balance."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

BETWEEN_LABELS = re.compile(r"\s*[,;|]\s*|\s+")
_FEW_ROWS = 10


class Balance(NamedTuple):
    weights: dict[str, float]
    strays: list[str]  # Labels that are taken for slips, such as a footer or a misspelling. Their rows weigh 1.


def balance(counts: Mapping[str, int]) -> Balance:
    """Every class comes to weigh as much as the largest. A label such as "a,b" is both, and follows the rarer."""
    parts = {
        name: split for name in counts if len(split := BETWEEN_LABELS.split(name)) > 1 and counts.keys() >= {*split}
    }
    sizes: Counter[str] = Counter()
    for name, count in counts.items():
        sizes.update(dict.fromkeys(parts.get(name, [name]), count))
    largest, commonest = max(sizes.values(), default=1), Counter[str]()
    for name, size in sizes.items():
        commonest[_spelling(name)] = max(commonest[_spelling(name)], size)
    strays = [
        name
        for name, size in sizes.items()
        if (size < _FEW_ROWS and _FEW_ROWS * size**2 <= largest) or _FEW_ROWS * size <= commonest[_spelling(name)]
    ]
    weights = {name: largest / size for name, size in sizes.items()} | dict.fromkeys(strays, 1.0)
    return Balance(
        {name: max(weights[part] for part in parts.get(name, [name])) for name in sorted(counts)}, sorted(strays)
    )


def _spelling(name: str) -> str:
    return re.sub(r"(?<=\w)[\s_-]+(?=\w)", "", name).casefold()
