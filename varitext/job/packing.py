"""Which slices are worked on together.

Many small files are packed, so that they fill the encoder's batches and do not become as many tiny shards.
A pack is no larger than a file's first slice, since a change to one of its files costs all of its rows.
"""

from collections import defaultdict

from varitext.job import slicing
from varitext.job.description import Job
from varitext.job.tasks import Piece, Task
from varitext.output.folder import SLICES
from varitext.output.manifest import Source

MANY_FILES = 100


def tasks_of(job: Job, sources: list[Source]) -> list[Task]:
    """Every slice, in a task. Slices that share a receipt stay together."""
    packs = _new_packs(job, sources)
    groups: dict[str, list[Piece]] = defaultdict(list)
    for source in sources:
        for part in source.slices:
            groups[part.receipt.key if part.receipt else packs.get(part.key, part.key)].append(
                Piece(source.name_of(part), source.origin, part)
            )
    return [Task(slices) for slices in groups.values()]


def _new_packs(job: Job, sources: list[Source]) -> dict[str, str]:
    """For the slice of each new small file, a name for its pack."""
    whole = [source.slices[0] for source in sources if len(source.slices) == 1 and not source.slices[0].receipt]
    if len(whole) < MANY_FILES:
        return {}
    sizes = {path: entry.size for path, entry in job.folder.entries(SLICES).items()}
    packs, name, filled = {}, "", 1.0
    for part in whole:
        share = slicing.share_of_first(
            part.text_size, sizes.get(slicing.slice_path(part.key), 0), job.slice_size, job.settings.most_copies
        )
        # One key in 256 also starts a pack. A file that arrives while a run is stopped then shifts only a few.
        if filled + share > 1 or part.key.endswith("00"):
            name, filled = f"from {part.key}", 0.0
        packs[part.key] = name
        filled += share
    return packs
