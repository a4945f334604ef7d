"""Clocks for a function and for a command, and the tables that the benchmarks print."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

# A child's peak memory starts at its parent's, so a small process in between starts the command.
_MEASURE = """
import os, subprocess, sys, time
began, process = time.perf_counter(), subprocess.Popen(sys.argv[1:])
_, status, usage = os.wait4(process.pid, 0)
print(f"\\n{time.perf_counter() - began} {usage.ru_utime + usage.ru_stime} {usage.ru_maxrss / 1024}")
sys.exit(bool(status))
"""


class Timed(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float
    printed: str

    @property
    def summary(self) -> dict:
        return json.loads(self.printed)


def seconds(work: Callable[[], object], rounds: int = 1, clock: Callable[[], float] = time.perf_counter) -> float:
    """Of the quickest round."""
    taken = []
    for _ in range(rounds):
        began = clock()
        work()
        taken.append(clock() - began)
    return min(taken)


def cpu_seconds(work: Callable[[], object], rounds: int = 3) -> float:
    return seconds(work, rounds, time.process_time)


def process(*command: object) -> Timed:
    """From its start to its exit."""
    with tempfile.TemporaryFile("w+") as errors:
        line = [sys.executable, "-c", _MEASURE, *map(str, command)]
        done = subprocess.run(line, stdout=subprocess.PIPE, stderr=errors, text=True)
        if done.returncode:
            errors.seek(0)
            raise SystemExit(f"{errors.read()}\nThis failed: {' '.join(line[3:])}")
    printed, _, figures = done.stdout.rstrip().rpartition("\n")
    return Timed(*map(float, figures.split()), printed)


def command(*arguments: object) -> Timed:
    return process(sys.executable, "-m", "pipelines.cli", *arguments)


def timed_run(*arguments: object) -> Timed:
    return command("run", *arguments, "--json")


def run_parts(description: str | None, parts: dict[str, Callable[[Path], object]]) -> None:
    """The main function of a benchmark in parts, each of which takes DATA_DIR."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA_DIR")
    parser.add_argument("part", nargs="?", choices=list(parts))
    args = parser.parse_args()
    for name in [args.part] if args.part else parts:
        parts[name](args.data)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, each row as soon as it is there."""
    for row in (header, ["---"] * len(header)):
        print(f"| {' | '.join(row)} |")
    for cells in rows:
        print(f"| {' | '.join(map(_shown, cells))} |", flush=True)
    print()


def _shown(cell: object) -> str:
    if isinstance(cell, float) and cell < 100:
        return f"{cell:.2g}" if cell < 1 else f"{cell:.1f}"
    return f"{cell:,.0f}" if isinstance(cell, int | float) else "" if cell is None else str(cell)
