"""Show a few rows and their copies, the rejected ones with the reason.

It takes the options of `varitext run`, makes the copies that the run would make, and writes nothing.
"""

import argparse
import dataclasses
import os
import sys

from pipelines.flags import add_options, read_options, read_values
from varitext.config.options import Options, option
from varitext.config.reading import ReadOptions
from varitext.config.run import JobOptions
from varitext.config.settings import Settings
from varitext.errors import UserError


@dataclasses.dataclass(frozen=True)
class PreviewOptions(Options):
    """What to show"""

    rows: int = option(5, "how many rows to show", between=(1, 1000))
    color: str = option("auto", "colour the changes, or put them in brackets", choices=("auto", "always", "never"))


GROUPS = PreviewOptions, JobOptions, ReadOptions, Settings


def configure(parser: argparse.ArgumentParser) -> None:
    add_options(parser, *GROUPS)


def main(args: argparse.Namespace) -> int:
    shown, job, reading, _ = read_options(args, *GROUPS)
    if not job.inputs:
        raise UserError("No input is named. Give a file, a folder or a pattern: varitext preview INPUT.")
    from varitext.kernel.resolving import settings_from
    from varitext.report.preview import preview

    settings = settings_from(read_values(args, *GROUPS)[-1])
    wanted = shown.color == "auto" and sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    for line in preview(job, reading, settings, shown.rows, coloured=wanted or shown.color == "always"):
        print(line)
    return 0
