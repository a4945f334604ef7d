"""Each edit and mode through `Augmenter`, the command line and the `PTransform`, on short and long texts.

python -m benchmarks.doors DATA_DIR [--modes NAME ...]
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import apache_beam as beam
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import corpora
from benchmarks.model_edits import TRANSLATOR_OPTIONS
from benchmarks.timing import print_table, process, seconds, timed_run
from transforms import Augment
from varitext import Augmenter
from varitext.policy.training import train_policy

SHORT, LONG = "CR", "IMDb"
FEW = [(SHORT, 1), (SHORT, 1_000)]
MANY = [*FEW, (SHORT, 1_000_000), (LONG, 1_000)]
UNFILTERED = {"no_filter": True}
MODES: dict[str, tuple[dict, list[tuple[str, int]]]] = {
    "no filter": (UNFILTERED, MANY),
    **{edit: (UNFILTERED | {"edits": edit}, MANY) for edit in ("substitute", "dropout", "inject", "shuffle", "typo")},
    "uniform": (UNFILTERED | {"synonyms": "uniform"}, MANY),
    "balance": (UNFILTERED | {"balance": True}, MANY),
    "protect": (UNFILTERED | {"protect": ["battery life", "camera"]}, MANY),
    "default": ({}, [*FEW, (LONG, 50)]),
    "int8": ({"precision": "int8"}, FEW),
    "policy": ({"policy": None}, [(SHORT, 1), (SHORT, 100)]),
    "contextual": ({"edits": "contextual"}, [(SHORT, 1), (SHORT, 100)]),
    "backtranslate": ({"edits": "backtranslate", "edit_option": TRANSLATOR_OPTIONS}, [(SHORT, 1), (SHORT, 16)]),
}
MOST_BEAM_ROWS = 50_000  # Every row is a Python object there. Only the first mode gets more.


def through_beam(rows: list[dict], step: beam.PTransform) -> float:
    def run() -> None:
        with beam.Pipeline(runner="FnApiRunner") as pipeline:
            _ = pipeline | beam.Create([0]) | beam.FlatMap(lambda _: _handed) | step

    global _handed  # In a closure, Beam would pickle the rows into the pipeline.
    _handed = rows
    return seconds(run)


def measure(table: pa.Table, settings: dict, in_beam: bool) -> list[object]:
    """The Python doors are timed with their models loaded, and the command from its start."""
    augmenter = Augmenter(**settings)
    augmenter.augment(table[:1], epoch=1)
    in_python = seconds(lambda: augmenter.augment(table), rounds=3 if settings.get("no_filter") else 1)
    with tempfile.TemporaryDirectory() as scratch:
        pq.write_table(table, source := Path(scratch, "in.parquet"))
        recipe = Path(scratch, "recipe.toml")
        recipe.write_text("".join(f"{name} = {json.dumps(value)}\n" for name, value in settings.items()))
        run = timed_run(source, "--output", Path(scratch, "out"), "--recipe", recipe)
    cells = [run.summary["kept"], in_python, run.seconds]
    if not in_beam:
        return [*cells, None, None]
    rows, bare = table.to_pylist(), beam.Reshuffle() | beam.FlatMap(lambda row: [row] * 5)
    return [*cells, through_beam(rows, Augment(**settings)), through_beam(rows, bare)]


def rows(data: Path, modes: list[str], scratch: Path) -> Iterator[list[object]]:
    tables = {size: corpora.distinct_rows(data, *size) for size in {own for mode in modes for own in MODES[mode][1]}}
    for mode in modes:
        settings, sizes = MODES[mode]
        if "policy" in settings:
            train_policy(corpora.distinct_rows(data, SHORT, 500), scratch, episodes=128, check_every=64, held_out=16)
            settings = {"policy": str(scratch)}
        for name, count in sizes:
            in_beam = count <= MOST_BEAM_ROWS or mode == next(iter(MODES))
            texts = f"{count:,} {'long' if name == LONG else 'short'}"
            yield [mode, texts, *measure(tables[name, count], settings, in_beam)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--modes", nargs="+", choices=MODES, default=list(MODES))
    args = parser.parse_args()
    through_beam([{"text": "Beam's own start is not timed."}], beam.Map(dict))
    with tempfile.TemporaryDirectory() as scratch:
        header = ["Mode", "Texts", "Copies", "Augmenter", "run", "Augment", "Beam alone"]
        print_table(header, rows(args.data, args.modes, Path(scratch, "policy")))
    for modules in ("apache_beam", "apache_beam, torch"):
        print(f"Python imports {modules} in {process(sys.executable, '-c', f'import {modules}').seconds:.1f} s")


if __name__ == "__main__":
    main()
