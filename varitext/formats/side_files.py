"""Telling the logs and word lists that lie beside a corpus from its files, by what they hold."""

import contextlib
import json
import re
import statistics
from collections import defaultdict
from collections.abc import Collection, Sequence

import pyarrow as pa

from varitext.config.reading import ReadOptions
from varitext.errors import UserError
from varitext.formats.names import format_of, suffix_of
from varitext.formats.sniffing import detect_format, first_lines
from varitext.formats.source import Source
from varitext.formats.splits import is_split

# Of more files with one suffix than this, a few stand for all, so that a rerun need not open each.
_MANY, _FEW = 16, 4
_PLAIN_SUFFIXES = ("", "txt", "text", "json")
_LOG_LINE = re.compile(r"\W?(\d{4}[-/]\d\d[-/]\d\d[ T]\d|\d\d:\d\d:\d\d|(INFO|DEBUG|WARN(ING)?|ERROR)\b)")
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]{1,2}|\S+")  # These scripts have no spaces.
# Each kind of content, and the kinds beside which it is no data.
_OUTRANKED_BY = {
    "log": {"table", "rows", "sentences"},
    "words": {"table", "rows", "sentences"},
    "phrases": {"table", "rows"},
    "other lines": {"table"},
}


def side_files(urls: Sequence[str], vouched_for: Collection[str], options: ReadOptions) -> list[str]:
    """Those that hold no texts while others do. Only files whose suffix leaves a doubt are opened."""
    if options.format or len(urls) < 2:
        return []
    kinds: dict[str, str | None] = {}
    by_suffix = defaultdict(list)
    for url in sorted(urls):
        if format_of(url) in (None, "json"):
            by_suffix[suffix_of(url)].append(url)
        else:
            kinds[url] = "table"
    for group in by_suffix.values():
        if len(group) <= _MANY:
            kinds |= {url: _kind(url, options) for url in group}
        else:
            found = {_kind(url, options) for url in group[:: len(group) // _FEW]} - {None}
            kinds |= dict.fromkeys(group, found.pop() if len(found) == 1 else None)
    present = set(kinds.values())
    outranked = {url for url, kind in kinds.items() if _OUTRANKED_BY.get(kind or "", set()) & present}
    series = {_series(url) for url, kind in kinds.items() if kind and url not in outranked}
    return sorted(url for url in outranked if url not in vouched_for and _series(url) not in series)


def _series(url: str) -> str:
    """Equal for the files of each day or shard: one with a single short text is still data."""
    return re.sub(r"[\d._-]+|gz$|bz2$|zst$", "", url)


def _kind(url: str, options: ReadOptions) -> str | None:
    """None for a file that is empty, or whose reader will say what is wrong with it."""
    source = Source(url, options)
    with contextlib.suppress(UserError, ValueError, OSError, pa.ArrowException):
        format = detect_format(source)
        if format == "json" and re.match(rb'\s*\[\s*"', source.head) and source.head_is_all:
            lines = list(map(str, json.loads(source.head)))
        elif format == "text":
            lines = first_lines(source)
        elif format == "labelled" and _is_numbered_list(first_lines(source)):
            return "phrases"
        else:
            return "table" if format_of(url) else "rows"
        return _kind_of_lines(url, lines) if lines else None
    return None


def _is_numbered_list(lines: list[str]) -> bool:
    return len({line.split()[0] for line in lines}) == len(lines) and all(len(line.split()) == 2 for line in lines)


def _kind_of_lines(url: str, lines: list[str]) -> str:
    suffix, stem = suffix_of(url), url.rpartition("/")[2].partition(".")[0]
    words = [len(_WORD.findall(line)) for line in lines]
    if suffix == "log" or sum(bool(_LOG_LINE.match(line)) for line in lines) > len(lines) / 2:
        return "log"
    if is_split(suffix) or (is_split(stem) and suffix in _PLAIN_SUFFIXES):
        return "sentences"
    if max(words) <= 1:
        return "words"
    # What a program prints is a few lines, or full of numbers.
    is_printed = len(lines) < 10 or sum(bool(re.search(r"\d", line)) for line in lines) > len(lines) / 2
    if suffix not in _PLAIN_SUFFIXES and is_printed:
        return "other lines"
    return "phrases" if statistics.mean(words) < 2.5 else "sentences"
