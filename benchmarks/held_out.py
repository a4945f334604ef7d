"""What a million held-out texts add to an unfiltered run, and the test questions among BANKING77's copies.

python -m benchmarks.held_out DATA_DIR [cost|leaks]
"""

import shutil
import tempfile
from pathlib import Path

import pyarrow.parquet as pq

import varitext
from benchmarks import corpora
from benchmarks.timing import print_table, run_parts, timed_run
from varitext.tables.folding import KeySet, row_keys

ROWS, HELD_OUT = 10_000_000, 1_000_000


def cost(data: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        corpus, held, out = (Path(name, part) for part in ("corpus", "held.parquet", "out"))
        table = corpora.distinct_rows(data, "BANKING77", ROWS + HELD_OUT)
        corpora.write_files(table[:ROWS], corpus, 1)
        pq.write_table(table[ROWS:], held)
        del table

        def row(*flags: object) -> list:
            run = timed_run(corpus, "--output", out, "--no-filter", *flags)
            shutil.rmtree(out)
            return [run.summary["held_out_texts"], run.seconds, run.cpu_seconds, run.peak_mb]

        print_table(
            ["Held out", "Seconds", "CPU seconds", "Peak, MB"],
            (row(*flags) for flags in [(), ("--held-out", held)]),
        )


def leaks(data: Path) -> None:
    train, test = (data / "real" / "banking77" / f"{split}.csv" for split in ("train", "test"))
    keys = KeySet([row_keys(corpora.read(data, "BANKING77", "test"), ["text"])])

    def row(name: str, *inputs: Path) -> list:
        with tempfile.TemporaryDirectory() as out:
            timed_run(*inputs, "--output", out, "--no-filter")
            rows = varitext.load(out).to_arrow(["text"])[len(varitext.load(out).originals()) :]
        return [name, len(rows), int(keys.has(row_keys(rows, ["text"])).sum())]

    print_table(
        ["Inputs", "Copies", "That equal a test text"], [row("train.csv", train), row("Both files", train, test)]
    )


if __name__ == "__main__":
    run_parts(__doc__, {"cost": cost, "leaks": leaks})
