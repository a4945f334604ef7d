"""What a rerun of the default job costs, with nothing new and with 1% more rows, beside the first run.

python -m benchmarks.incremental DATA_DIR [--rows N]
"""

import argparse
import tempfile
from pathlib import Path

import pyarrow.csv

from benchmarks.corpora import distinct_rows
from benchmarks.timing import timed_run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, metavar="DATA_DIR")
    parser.add_argument("--rows", type=int, default=45_000)
    args = parser.parse_args()
    added = max(1, args.rows // 100)
    table = distinct_rows(args.data, "BANKING77", args.rows + 2 * added)
    with tempfile.TemporaryDirectory() as scratch:
        inputs, output = Path(scratch, "corpus"), Path(scratch, "out")
        inputs.mkdir()
        first = None
        for step, name, rows in (
            ("first run", "log.csv", table[: args.rows]),
            ("nothing new", None, None),
            ("1% appended to the file", "log.csv", table[: args.rows + added]),
            ("1% in a new file", "more.csv", table[args.rows + added :]),
        ):
            if name:
                pyarrow.csv.write_csv(rows, inputs / name)
            run = timed_run(inputs, "--output", output)
            first = first or run.seconds
            processed = run.summary["rows_processed"]
            print(f"{step:<26}{processed:>9,} rows{run.seconds:>9.1f} s{run.seconds / first:>8.1%}", flush=True)


if __name__ == "__main__":
    main()
