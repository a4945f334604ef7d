"""How planning, the commit and a rerun with nothing new grow with the number of slices, when the work is empty.

python -m benchmarks.slices [--slices N ...]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa

from pipelines.process import rare_collections
from varitext import storage
from varitext.config.reading import ReadOptions
from varitext.config.run import JobOptions
from varitext.config.settings import Settings
from varitext.job.arrange import arrange
from varitext.job.finish import finish
from varitext.job.gather import Summary
from varitext.job.plan import plan
from varitext.job.shape import Shape
from varitext.job.survey import survey
from varitext.output.folder import AUGMENTED, MANIFEST, ORIGINAL
from varitext.output.manifest import Receipt, Slice, Source, digest, encode_schema, read_manifest
from varitext.output.shards import stage_file


def timed(action: Callable, *arguments: object) -> tuple:
    began = time.perf_counter()
    return action(*arguments), time.perf_counter() - began


def measure(scratch: Path, count: int) -> str:
    """One file stands for the input, and each shard is a real file of one byte."""
    path = scratch / "in.csv"
    path.write_text("text\nthe only row\n")
    options = JobOptions(inputs=(str(path),), output=str(scratch / "out")), Settings(min_similarity=None), ReadOptions()
    found = survey(*options, None, None)
    found.write_orders()
    job, folder = found.job, found.job.folder
    slices = [Slice(digest(number), number, 1, 60) for number in range(count)]
    source = Source(str(path), *storage.stat(str(path)), [], encode_schema(pa.schema({"text": pa.string()})), slices)

    tasks, planning = timed(lambda: plan(job, Summary(arrange(job, [source])[0][1].shape)))
    shape = Shape.load(job, tasks[0][1].shape)
    receipts = []
    for _, task in tasks:
        first_row = task.slices[0].first_row
        shards = [stage_file(folder, kind, source.url, first_row, 1, b"x") for kind in (ORIGINAL, AUGMENTED)]
        receipts.append(Receipt(task.key, shape.recipe, shape.schema_digest, shards, {"rows": 1}, 0, shape.audit))
    _, committing = timed(finish, job, receipts)
    again, rerun = timed(lambda: survey(*options, read_manifest(folder), None))
    assert again.nothing_to_do
    megabytes = len(folder.read(MANIFEST)) / 1e6
    return f"{count:>9,}{planning:>10.2f} s{committing:>8.2f} s{rerun:>12.2f} s{megabytes:>9.1f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--slices", type=int, nargs="+", default=[10_000, 100_000])
    print(f"{'slices':>9}{'planning':>12}{'commit':>10}{'nothing new':>14}{'manifest':>12}")
    for count in parser.parse_known_args()[0].slices:
        with tempfile.TemporaryDirectory() as scratch, rare_collections():  # As the command runs.
            print(measure(Path(scratch), count), flush=True)


if __name__ == "__main__":
    main()
