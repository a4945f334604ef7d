"""The options of a run that shape no row."""

import dataclasses

from varitext.config.options import Options, option


@dataclasses.dataclass(frozen=True)
class JobOptions(Options):
    """Where to read and write, and how to run"""

    inputs: tuple[str, ...] = option((), "files, folders or patterns to read", metavar="INPUT")
    output: str | None = option(None, "the folder to write: a path, or an s3:// or gs:// URL", metavar="DIR")
    workers: int | None = option(None, "local workers (default: the cores available)", between=(1, 1024))
    overwrite: bool = option(False, "replace an earlier output that was made with other settings or inputs")
    missing: str | None = option(
        None, "what to do with the rows of an earlier input that has gone (default: stop)", choices=("keep", "drop")
    )
    slice_size: int | None = option(
        None,
        "bytes of text in one unit of work (default: by the filter and the device)",
        metavar="BYTES",
        between=(256, 1 << 26),
    )
    vector_cache: float = option(4.0, "gigabytes of vectors to keep for reruns", metavar="GB", between=(0, 1e6))
    dry_run: bool = option(False, "say what would be done and about how long it would take; write nothing")
    json: bool = option(False, "print the summary as JSON")
