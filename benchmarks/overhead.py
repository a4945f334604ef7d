"""`run --no-filter` beside bare processes that only read, augment and write the same Parquet, one for each core.

python -m benchmarks.overhead DATA_DIR [--rows N] [--files N]
"""

import argparse
import multiprocessing
import os
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import corpora
from benchmarks.timing import print_table, timed_run

SIZES = [(500_000, 1), (5_000_000, 1), (10_000, 500), (100_000, 5_000)]


def bare(pieces: list[tuple[Path, int]], output: Path) -> None:
    import varitext

    augmenter, writer = varitext.Augmenter(min_similarity=None), None
    for path, group in pieces:
        result = augmenter.run(pq.ParquetFile(path).read_row_group(group), source=str(path))
        writer = writer or pq.ParquetWriter(output, result.originals.schema)
        writer.write_table(pa.concat_tables([result.originals, result.copies]))
    if writer:
        writer.close()


def in_processes(target, *each: tuple) -> float:
    began = time.perf_counter()
    processes = [multiprocessing.get_context("spawn").Process(target=target, args=given) for given in each]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    if any(process.exitcode for process in processes):
        raise SystemExit(f"{target.__name__} failed.")
    return time.perf_counter() - began


def measure(data: Path, rows: int, files: int) -> list[object]:
    cores = os.cpu_count() or 1
    with tempfile.TemporaryDirectory() as scratch:
        corpora.write_files(corpora.distinct_rows(data, "BANKING77", rows), inputs := Path(scratch, "corpus"), files)
        run = timed_run(inputs, "--output", Path(scratch, "out"), "--no-filter", "--workers", cores)
        paths = sorted(inputs.iterdir())
        pieces = [(path, group) for path in paths for group in range(pq.ParquetFile(path).num_row_groups)]
        limit = in_processes(bare, *((pieces[n::cores], Path(scratch, f"{n}.parquet")) for n in range(cores)))
    return [rows, files, run.seconds, limit, f"{limit / run.seconds:.0%}", run.peak_mb]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, metavar="DATA_DIR")
    parser.add_argument("--rows", type=int)
    parser.add_argument("--files", type=int, default=1)
    args = parser.parse_args()
    header = ["Rows", "Files", "run, seconds", "Bare processes", "Share of their rate", "Peak, MB"]
    print_table(header, (measure(args.data, *size) for size in ([(args.rows, args.files)] if args.rows else SIZES)))


if __name__ == "__main__":
    main()
