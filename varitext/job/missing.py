"""What becomes of the rows of an input that has gone."""

from typing import NamedTuple

from varitext.errors import UserError
from varitext.formats.discovery import a_few
from varitext.output.folder import AUGMENTED
from varitext.output.manifest import Source


class Missing(NamedTuple):
    choice: str | None  # That of --missing.
    output: str
    cause: str  # Why an input was not found, if one was not.
    reads_otherwise: bool  # The options for reading have changed.
    broken: list[str]  # The output's files that are missing or damaged.

    def kept(self, gone: list[Source], notes: list[str]) -> list[Source]:
        """Those whose rows stay. They live on only in the shards of originals, which must therefore be sound."""
        if not gone:
            return []
        names = a_few([source.url + _STATES[source.state] for source in gone], most=3)
        if self.choice is None:
            raise UserError(
                f"{self.cause} {self.output} holds rows of {names}, which has gone, is empty or is no longer named. "
                "Give --missing keep to keep those rows, or --missing drop to remove them.".lstrip()
            )
        verb = "Kept" if self.choice == "keep" else "Dropped"
        notes.append(f"{verb} the rows of {names}, which this run did not find among its inputs.")
        if self.choice != "keep":
            return []
        remedy, broken = "Bring the file back, or give --missing drop.", set(self.broken)
        if self.reads_otherwise:
            raise UserError(f"The options for reading have changed, and {names} cannot be read again. {remedy}")
        for source in gone:
            if paths := lost(source, broken):
                raise UserError(f"{paths[0]} is missing or damaged, and its source {source.url} has gone. {remedy}")
        return gone


_STATES = {"read": "", "emptied": " (now empty)", "displaced": " (as it was before)"}


def lost(source: Source, broken: set[str]) -> list[str]:
    """Its broken files that only reading it again can restore. Copies can be remade from their originals."""
    files = source.files if broken else []
    return [shard.path for shard in files if shard.path in broken and shard.kind != AUGMENTED]
