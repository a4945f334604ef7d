"""What a row costs, and from that an estimate for a million, a hundred million and a billion rows.

python -m benchmarks.scale DATA_DIR
"""

import argparse
import tempfile
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks.corpora import distinct_rows
from benchmarks.timing import timed_run
from varitext.output.snapshot import Snapshot

SIZES = {"1 million": 10**6, "100 million": 10**8, "1 billion": 10**9}
FEW = 20


def measure(data: Path, scratch: Path, rows: int, *flags: object) -> str:
    """A run of a few rows stands for the start, whose time is taken off."""
    runs = []
    for count in (FEW, FEW + rows):
        pq.write_table(distinct_rows(data, "BANKING77", count), source := scratch / f"{count}.parquet")
        runs.append(timed_run(source, "--output", output := scratch / f"out-{count}", *flags))
    start, whole = runs
    snapshot = Snapshot(output)
    seconds = (whole.cpu_seconds - start.cpu_seconds) / rows
    stored = sum(shard.size for shard in snapshot.shards()) / (FEW + rows)
    text = sum(part.text_size for part in snapshot.manifest.slices()) / (FEW + rows)
    lines = [
        f"  a row of {text:.0f} bytes: {seconds * 1e6:,.1f} µs of a core, {whole.summary['kept'] / (FEW + rows):.2f} "
        f"copies, {stored:.0f} bytes of output",
        f"  the start takes {start.cpu_seconds:.0f} s of a core, and the peak is {whole.peak_mb:.0f} MB",
    ]
    for name, size in SIZES.items():
        hours, slices = size * seconds / 3600, size * text / snapshot.manifest.slice_size
        lines.append(
            f"  {name:>12} rows {hours:>12,.3f} core-hours {slices:>10,.0f} slices {size * stored / 1e9:>8,.1f} GB"
        )
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    args = parser.parse_args()
    modes = {"--no-filter": (1_000_000, "--no-filter"), "the defaults": (1_500, "--device", "cpu")}
    for name, mode in modes.items():
        with tempfile.TemporaryDirectory() as scratch:
            print(name, measure(args.data, Path(scratch), *mode), sep="\n", flush=True)


if __name__ == "__main__":
    main()
