"""`varitext run few --unlabelled pool`, from process start to exit, on BANKING77 with 5 rows a class.

python -m benchmarks.teaching.speed DATA_DIR [script|scale|label-check]
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from benchmarks.corpora import distinct_rows
from benchmarks.timing import Timed, print_table, process, run_parts, timed_run


def measure(data: Path, size: int, with_script: bool) -> Iterator[list]:
    def row(name: str, timed: Timed) -> list:
        return [name, size, timed.seconds, timed.peak_mb]

    table = distinct_rows(data, "BANKING77", size + 1000)
    labels = np.array(table["label"][:9000])
    chosen = np.concatenate([np.flatnonzero(labels == label)[:5] for label in np.unique(labels)])
    others = np.setdiff1d(np.arange(len(table)), chosen)[:size]
    with tempfile.TemporaryDirectory() as name:
        few, pool, out = (Path(name) / part for part in ("few.parquet", "pool.parquet", "out"))
        pq.write_table(table.take(chosen), few)
        pq.write_table(table.take(others).select(["text"]), pool)
        if with_script:
            yield row("The script", process(sys.executable, "-m", "benchmarks.teaching.script", few, pool, f"{out}.pq"))
        yield row("varitext", timed_run(few, "--unlabelled", pool, "--output", out))
        pq.write_table(table.take(np.r_[chosen, np.setdiff1d(np.arange(len(table)), np.r_[chosen, others])[:10]]), few)
        yield row("varitext, with ten more labelled rows", timed_run(few, "--unlabelled", pool, "--output", out))


def label_check(data: Path) -> None:
    """The default job on 2,500 rows, with the check and without."""
    with tempfile.TemporaryDirectory() as name:
        pq.write_table(distinct_rows(data, "BANKING77", 2500), corpus := Path(name, "corpus.parquet"))
        runs = [timed_run(corpus, "--output", Path(name, f"out{on}"), *["--no-label-check"][on:]) for on in (0, 1)]
    print_table(
        ["Label check", "Seconds", "Kept"],
        ([run.summary["label_check"], run.seconds, run.summary["kept"]] for run in runs),
    )


if __name__ == "__main__":
    header = ["Work", "Texts in the pool", "Seconds", "Peak MB"]
    run_parts(
        __doc__,
        {
            "script": lambda data: print_table(header, measure(data, 10_000, True)),
            "scale": lambda data: print_table(header, measure(data, 100_000, False)),
            "label-check": label_check,
        },
    )
