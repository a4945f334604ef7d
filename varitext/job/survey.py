"""What the launcher settles before any work: the settings, and what has changed since the committed version."""

import dataclasses
import os
import uuid
from typing import Any

from varitext import storage
from varitext.config.reading import ReadOptions
from varitext.config.run import JobOptions
from varitext.config.settings import Settings
from varitext.errors import UserError
from varitext.formats.discovery import InputFile, a_few, discover
from varitext.job.description import Job
from varitext.job.fingerprint import fingerprint, in_words
from varitext.job.head import Head, read_head
from varitext.job.sizing import slice_size
from varitext.job.upgrades import given_options, users_changes
from varitext.kernel.resolving import resolved
from varitext.output.condition import inspect, looks_like_a_shard
from varitext.output.folder import AUGMENTED, RUN, Folder
from varitext.output.manifest import Manifest, Source


@dataclasses.dataclass
class Survey:
    job: Job
    previous: Manifest | None
    replaces: bool  # The committed version was made with other settings, or is to be remade.
    upgraded: bool  # It was made by another varitext.
    given: list[str]
    read: list[InputFile]
    keep: list[Source]  # Unchanged, or gone and kept.
    gone: list[Source]
    broken: set[str]
    strays: list[str]
    notes: list[str]
    head: Head | None

    @property
    def earlier(self) -> dict[str, Source]:
        return {source.url: source for source in self.previous.inputs} if self.previous else {}

    @property
    def nothing_to_do(self) -> bool:
        return not (self.read or self.replaces or self.upgraded or self.broken) and len(self.keep) == len(self.earlier)

    def write_orders(self) -> None:
        earlier = {} if self.replaces else self.earlier

        def held(file: InputFile) -> list[str]:
            slices = earlier[file.url].slices if file.url in earlier else []
            return [part.key for part in slices if part.shards[0].path not in self.broken]

        orders = {
            "run": self.job.run,
            "builds_on": self.previous is not None,
            "replaces": self.replaces,
            "given": self.given,
            "fingerprint": self.job.fingerprint,
            "slice_size": self.job.slice_size,
            "read": [(file, held(file)) for file in self.read],
            "keep": [source.url for source in self.keep],
            "gone": [source.url for source in self.gone],
            "broken": sorted(self.broken),
            "notes": self.notes,
        }
        self.job.folder.write_json(RUN, orders)


def survey(
    options: JobOptions, settings: Settings, reading: ReadOptions, previous: Manifest | None, threads: int | None
) -> Survey:
    """It writes nothing. `threads` is the number of local workers, or None for a cluster."""
    folder = Folder(options.output or "")
    files, gone, notes = _find_inputs(options, reading, settings.split, folder, previous)
    head = read_head(files, reading, settings) if files and (options.overwrite or not previous) else None
    given, settings = given_options(settings, reading), _resolved(settings, head, previous)
    marks = fingerprint(settings, reading)
    changes = users_changes(previous, marks, settings, given) if previous else []
    if previous and changes and not options.overwrite:
        raise UserError(
            f"{folder.url} was made with other settings: {in_words(changes, previous.fingerprint, marks)}. "
            "Give --overwrite to replace it, or another --output."
        )

    upgraded = previous is not None and previous.fingerprint != marks and not changes
    replaces = bool(changes or (options.overwrite and previous and (upgraded or previous.earlier)))

    condition = inspect(folder, previous)
    broken = {*condition.missing, *condition.damaged}
    strays = [path for path in condition.strays if looks_like_a_shard(folder, path)]
    earlier = {source.url: source for source in previous.inputs} if previous and not replaces else {}
    # Another varitext may read a file otherwise, or refuse it. Slices that come out the same still stand.
    read = [file for file in files if upgraded or not _is_current(earlier.get(file.url), file, reading, broken)]
    keep = [earlier[url] for url in sorted({file.url for file in files} - {file.url for file in read})]
    if previous and gone and options.missing == "keep":
        keep += _kept(gone, previous, reading, broken)
        notes.append(f"Kept the rows of {_some(gone)}, which this run did not find among its inputs.")
    elif gone:
        notes.append(f"Dropped the rows of {_some(gone)}, which this run did not find among its inputs.")
    notes += [
        f"{folder.url_of(path)} is not varitext's. Move it away, or readers may take it for a shard."
        for path in condition.strays
        if path not in strays
    ]

    recorded = previous.slice_size if previous and not changes else None
    size = options.slice_size or _staged_size(folder, marks) or recorded or slice_size(settings, local=bool(threads))
    text = head.text_columns if head else tuple(previous.columns["text"] if previous else ())
    job = Job(uuid.uuid4().hex, folder.url, settings, reading, marks, size, text, threads)
    return Survey(job, previous, replaces, upgraded, given, read, keep, gone, broken, strays, notes, head)


def _find_inputs(
    options: JobOptions, reading: ReadOptions, split: str, folder: Folder, previous: Manifest | None
) -> tuple[list[InputFile], list[Source], list[str]]:
    """Today's files, the earlier sources that are not among them, and notes on what was left out."""
    absent = None
    try:
        found = discover(options.inputs, reading, split, exclude=(folder.url,))
    except UserError as error:
        if previous is None:
            raise
        found, absent = discover(options.inputs, reading, split, exclude=(folder.url,), missing_ok=True), error
    named = {file.url for file in found.files}
    gone = [source for source in previous.inputs if source.url not in named] if previous else []
    if gone and not (options.missing or options.overwrite):
        raise UserError(
            f"{f'{absent} ' if absent else ''}{folder.url} holds rows of {_some(gone)}, "
            "which has gone or is no longer named. "
            "Give --missing keep to keep those rows, or --missing drop to remove them."
        )
    if absent and not (options.missing == "keep" or (options.missing and named)):
        raise absent
    return found.files, gone, list(found.notes)


def _resolved(settings: Settings, head: Head | None, previous: Manifest | None) -> Settings:
    """With the language filled in, and with paths that mean the same in any working directory."""
    language = settings.language
    if language is None and head:
        from varitext.languages.detection import detect_language

        language = detect_language(head.texts)
    elif language is None and previous:
        language = previous.settings["language"]
    settings = resolved(settings, language)
    values = settings.to_dict()
    places = [name for name in ("lexicon", "policy") if values[name]]
    if values["encoder"] and os.path.isdir(os.path.expanduser(values["encoder"])):
        places.append("encoder")
    return settings.replace(**{name: storage.full_url(values[name]) for name in places})


def _is_current(source: Source | None, file: InputFile, reading: ReadOptions, broken: set[str]) -> bool:
    if source is None or (source.bad_rows and reading.bad_rows == "stop"):
        return False
    same = (source.size, source.stamp, source.partitions) == (file.size, file.stamp, list(map(list, file.partitions)))
    return same and not _lost(source, broken)


def _lost(source: Source, broken: set[str]) -> list[str]:
    """Its broken files that only reading it again can restore. Copies can be remade from their originals."""
    files = source.files if broken else []
    return [shard.path for shard in files if shard.path in broken and shard.kind != AUGMENTED]


def _kept(gone: list[Source], previous: Manifest, reading: ReadOptions, broken: set[str]) -> list[Source]:
    """Their rows live on only in the shards of originals, which must therefore be sound."""
    remedy = "Bring the file back, or give --missing drop."
    if ReadOptions.from_dict(previous.read_options).replace(bad_rows=reading.bad_rows) != reading:
        raise UserError(f"The options for reading have changed, and {_some(gone)} cannot be read again. {remedy}")
    for source in gone:
        if lost := _lost(source, broken):
            raise UserError(f"{lost[0]} is missing or damaged, and its source {source.url} has gone. {remedy}")
    return gone


def _some(sources: list[Source]) -> str:
    return a_few([source.url for source in sources], most=3)


def _staged_size(folder: Folder, marks: dict[str, Any]) -> int | None:
    """That of an interrupted run, whose slices are of use only if they are cut alike."""
    orders = folder.read_json(RUN)
    return orders["slice_size"] if orders and orders["fingerprint"] == marks else None
