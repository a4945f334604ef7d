"""Matches a user's regular expression, and refuses one that takes too long.

Python's `re` cannot be stopped in a thread, so the `regex` package does the matching.
"""

import re
import time

import regex

from varitext.errors import UserError

# In seconds of the thread's own CPU time, which a busy machine does not stretch. Each text earns time by its length,
# many times what an ordinary pattern needs, and a pattern is refused once it is `_RESERVE` behind.
_RESERVE = 1.0
_PER_TEXT = 50e-6
_PER_CHARACTER = 10e-6
_PER_CHARACTER_OF_HUGE_TEXT = 2e-6
_USUAL_SIZE = 200  # A longer pattern, such as a list of names, earns more.
_BRIEF = 0.02  # For so long a match holds the GIL, since handing it over costs more than most matches.

_PIECE = re.compile(r"\\N\{[^}]*\}|\\.|\[(\^?\]?(?:\\.|[^]\\])*)\]|\{\d*,?\d*\}|\{", re.DOTALL)


class TimedPattern:
    def __init__(self, pattern: str) -> None:
        self._pattern, self._compiled = pattern, regex.compile(_PIECE.sub(_as_in_re, pattern), regex.VERSION0)
        self._scale, self._reserve = max(1, len(pattern) / _USUAL_SIZE), _RESERVE

    def spans(self, text: str) -> list[tuple[int, int]]:
        earned = min(len(text) * _PER_CHARACTER, _RESERVE + len(text) * _PER_CHARACTER_OF_HUGE_TEXT)
        left, timeout = self._reserve + _PER_TEXT + self._scale * earned, _BRIEF
        while True:
            began = time.thread_time()
            try:
                matches = self._compiled.finditer(text, concurrent=timeout > _BRIEF, timeout=timeout)
                spans = [match.span() for match in matches]
            except TimeoutError:
                spans = None
            spent = time.thread_time() - began
            left -= spent
            if left < 0:
                self._reserve = _RESERVE  # The caller may go on with other texts.
                raise UserError(
                    f"--protect-pattern '{self._pattern}' is too slow, as on the text that begins {text[:40]!r}. "
                    "The usual cause is a repeat within a repeat: write [\\w\\s]+ for (\\w+\\s?)+. "
                    "Simplify the pattern, bound its repeats as in {1,50}, or name the phrases with --protect."
                )
            if spans is not None:
                self._reserve = min(left, _RESERVE)
                return spans
            # The timeout counts the time of all threads, of which this one got only a share.
            timeout = _BRIEF + left * timeout / max(spent, timeout / 64)


def _as_in_re(piece: re.Match[str]) -> str:
    """Escapes what is plain text to `re` and syntax to `regex`: the brace of {id}, and a bracket within a set."""
    if piece[1]:
        return "[" + re.sub(r"(\\.)|\[", lambda inner: inner[1] or r"\[", piece[1]) + "]"
    return r"\{" if piece[0] == "{" else piece[0]
