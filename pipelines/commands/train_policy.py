"""Learn which edit to stack next; `varitext run --policy DIR` uses the result."""

import argparse
import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from pipelines import process
from pipelines.flags import add_options, read_options, require_places
from varitext.config.policy import Places, Shared, Training
from varitext.config.reading import ReadOptions
from varitext.config.settings import Settings

if TYPE_CHECKING:
    import pyarrow as pa

    from varitext.tables.inputs import Inputs

_LINE_SECONDS = 5.0


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "varitext train-policy INPUT... --output DIR [OPTIONS]"
    add_options(parser, Places, Training, Shared, ReadOptions)


def main(args: argparse.Namespace) -> int:
    places, training, shared, reading = read_options(args, Places, Training, Shared, ReadOptions)
    require_places(places, "train-policy INPUT... --output DIR")
    with process.quiet():
        from varitext.policy.training import train_on_tables
        from varitext.tables.inputs import Inputs

        progress = _Progress()
        tables = _tables(Inputs(places.inputs, reading, Settings(**shared.to_dict()), places.output), progress)
        policy = train_on_tables(tables, places.output, shared, training, places.overwrite, progress)
    print(_summary(policy, places.output))
    return 0


class _Progress:
    """A line on standard error at each new stage and each check, and every few seconds between."""

    def __init__(self) -> None:
        self._stage, self._printed = "", 0.0

    def __call__(self, line: str) -> None:
        stage, now = line.split()[0], time.monotonic()
        if stage != self._stage or "held-out" in line or now - self._printed >= _LINE_SECONDS:
            self._stage, self._printed = stage, now
            print(line, file=sys.stderr, flush=True)


def _tables(inputs: "Inputs", progress: _Progress) -> Iterator[tuple[str, "pa.Table"]]:
    rows = 0
    for url, table in inputs:
        rows += table.num_rows
        progress(f"Reading: {rows:,} rows")
        yield url, table
    for note in inputs.notes:
        print(note, file=sys.stderr)


def _summary(policy: dict[str, Any], output: str) -> str:
    from varitext.policy.comparison import as_text

    texts, table, accuracy = policy["texts"], policy["held_out"], policy["classifier_accuracy"]
    lines = [
        f"Trained on {texts['training']:,} texts for {policy['learning_curve'][-1]['episodes']:,} episodes, "
        f"and kept the policy of episode {policy['kept_episode']:,}.",
        f"Classifier: {policy['classifier'] or 'a head on ' + policy['encoder']}, {len(policy['classes'])} classes"
        + ("." if accuracy is None else f", {accuracy:.1%} right on held-out texts."),
    ]
    if policy["rows"]["too_long"]:
        lines.append(f"Texts left out as too long: {policy['rows']['too_long']:,}.")
    lines += ["", f"On {texts['testing']:,} held-out texts, under the {policy['reward']['kind']} reward:"]
    lines += [as_text(table), ""]
    rival = max(("random", *policy["edits"]), key=lambda name: table[name]["mean_return"])
    if table[rival]["mean_return"] >= table["learned"]["mean_return"]:
        lines.append(f"The learned policy does not beat {rival} here. More texts or --episodes may help.")
    return "\n".join([*lines, f"Use it with: varitext run INPUT... --policy {output} --output DIR"])
