"""A --protect-pattern means what it means to Python's `re`, and cannot hang a run."""

import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from varitext import Augmenter
from varitext.errors import UserError
from varitext.text import patterns
from varitext.text.patterns import TimedPattern

SLOW = r"(\w|\w\w|\s)+[@#]"


@pytest.fixture(autouse=True)
def small_reserve(monkeypatch):
    monkeypatch.setattr(patterns, "_RESERVE", 0.2)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "pattern",
    [
        *(r"(?<=ref )\w+(?! x)", r"(?i)REF\b", r"(?P<l>\w)(?P=l)", r"\d{2,}", r"\d{,2}x", r"\w++", r"\N{DIGIT ONE}"),
        *(r"{id}", r"ref{e}", r"\{\w+}", r"{}", r"[[:alpha:]]", r"[]{[]", r"[^\]a-z]+", r"(?x) ref \s  # note", r"x*"),
    ],
)
def test_a_pattern_matches_as_in_re(pattern):
    text = "see ref 112x {id} ref{e} {} a] [:] Größe"
    assert TimedPattern(pattern).spans(text) == [match.span() for match in re.finditer(pattern, text)]


def test_a_slow_pattern_is_refused_in_any_thread_and_other_texts_still_work():
    augmenter = Augmenter(protect_pattern=SLOW, min_similarity=None)
    with ThreadPoolExecutor(1) as pool, pytest.raises(UserError, match=re.escape(SLOW) + ".*--protect"):
        pool.submit(augmenter.copies, "the parcel arrived late and damaged " * 9 + "! @").result()
    assert augmenter.copies("big dog")


def test_many_rows_that_are_each_a_little_slow_are_refused():
    pattern, began = TimedPattern(r"(a|aa)+[@#]"), time.thread_time()
    with pytest.raises(UserError):
        for _ in range(100_000):
            pattern.spans("a" * 20 + "!@")
    assert time.thread_time() - began < 2


def test_an_ordinary_pattern_may_take_long_on_a_huge_text():
    assert len(TimedPattern(r"\w+ \d+").spans("the parcel number 12 arrived late " * 50_000)) == 50_000
