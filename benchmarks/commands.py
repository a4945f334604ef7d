"""The other commands and `load`, each beside the bare work that it cannot do without.

python -m benchmarks.commands DATA_DIR [reading | learning]
"""

import contextlib
import hashlib
import io
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import pyarrow as pa
import pyarrow.parquet as pq
import torch

import varitext
from benchmarks import corpora
from benchmarks.timing import command, print_table, run_parts, seconds
from pipelines import cli
from varitext.models.lanes import Lanes

SIZES = [(1, 1), (1_000, 1), (1_000_000, 1), (100_000, 5_000)]  # Rows and files.


def on_one_output(table: pa.Table, files: int, scratch: Path) -> dict[str, float]:
    source, out = scratch / "corpus", scratch / "out"
    corpora.write_files(table, source, files)
    run = "run", source, "--output", out, "--no-filter"

    def shards() -> list[Path]:
        return list(out.glob("*/*.parquet"))

    return {
        "run": command(*run).seconds,
        "run, with nothing new": command(*run).seconds,
        "preview": command("preview", source, "--no-filter").seconds,
        "verify": command("verify", out).seconds,
        "report": command("report", out, "--output", scratch / "report.html").seconds,
        "load(...).to_arrow()": seconds(lambda: varitext.load(out).to_arrow(), rounds=2),
        "Arrow alone reads the shards": seconds(lambda: pq.read_table(shards()), rounds=2),
        "SHA-256 of the shards": seconds(lambda: [hashlib.sha256(path.read_bytes()).digest() for path in shards()]),
    }


def reading(data: Path) -> None:
    columns = []
    for rows, files in SIZES:
        with tempfile.TemporaryDirectory() as scratch:
            columns.append(on_one_output(corpora.distinct_rows(data, "CR", rows), files, Path(scratch)))
    header = ["Seconds", *(f"{rows:,} in {files:,}" for rows, files in SIZES)]
    print_table(header, ([name, *(times[name] for times in columns)] for name in columns[0]))
    print(f"--help: {min(command('--help').seconds for _ in range(3)):.2f} s")


def with_encoder_time(*arguments: object) -> list[float]:
    """The command's seconds, in this process, and those for which an average core ran the encoder."""
    busy, run = [], Lanes._run

    def timed(*given: object) -> object:
        began = time.thread_time()
        vectors = run(*given)
        busy.append(time.thread_time() - began)
        return vectors

    def work() -> None:
        if cli.main(list(map(str, arguments))):
            raise SystemExit(f"{arguments[0]} failed.")

    with mock.patch.object(Lanes, "_run", timed), contextlib.redirect_stdout(io.StringIO()):
        return [seconds(work), sum(busy) / torch.get_num_threads()]


def learning(data: Path) -> None:
    def rows(scratch: Path) -> Iterator[list[object]]:
        pq.write_table(corpora.read(data, "TREC", "test"), test := scratch / "test.parquet")
        pq.write_table(corpora.read(data, "TREC")[:5_000], train := scratch / "train.parquet")
        yield ["train-policy", *with_encoder_time("train-policy", train, "--output", scratch / "policy")]
        for name in ("evaluate", "evaluate, resumed"):
            yield [name, *with_encoder_time("evaluate", train, "--test", test, "--output", scratch / "evaluation")]

    with tempfile.TemporaryDirectory() as scratch:
        print_table(["5,000 questions of TREC", "Seconds", "In the encoder"], rows(Path(scratch)))


if __name__ == "__main__":
    run_parts(__doc__, {"reading": reading, "learning": learning})
