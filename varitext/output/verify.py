"""Checking an output against its manifest and its guarantees, one slice in memory at a time."""

import contextlib
import dataclasses
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from varitext.output.condition import inspect, looks_like_a_shard
from varitext.output.folder import COMMIT, DAMAGE, Folder
from varitext.output.manifest import Manifest, Receipt, Shard, read_manifest
from varitext.output.repeats import first_repeat
from varitext.output.snapshot import Snapshot, VersionGone, read_latest
from varitext.output.weights import share_out

_ROUNDING = 1e-5
_CHECKED = ["aug_id", "aug_parent", "aug_kind", "aug_weight", "aug_similarity"]


@dataclasses.dataclass
class Findings:
    output: str
    shards: int
    rows: int
    problems: list[str]


def verify(url: str) -> Findings:
    return _mid_commit(Folder(url)) or read_latest(url, _verify)


def _mid_commit(folder: Folder) -> Findings | None:
    problem = "A commit was cut off, or is under way, so the folder may hold two versions."
    return Findings(folder.url, 0, 0, [problem]) if read_manifest(folder, COMMIT) else None


def _verify(snapshot: Snapshot) -> Findings:
    folder, manifest = snapshot.folder, snapshot.manifest
    condition = inspect(folder, manifest, thorough=True)
    problems = [f"{path} is missing." for path in condition.missing]
    problems += [f"{path} is damaged: its digest is not the manifest's." for path in condition.damaged]
    problems += [
        f"{path} is a stray: the manifest does not list it."
        + ("" if looks_like_a_shard(folder, path) else " It is not varitext's, so move it away yourself.")
        for path in condition.strays
    ]
    broken = {*condition.missing, *condition.damaged}
    sound = [done for done in manifest.receipts() if not any(shard.path in broken for shard in done.shards)]
    rows_read: Counter[str] = Counter()
    for part in manifest.slices():
        rows_read[part.receipt.key if part.receipt else part.key] += part.rows
    for done in sound:
        where = " and ".join(shard.path for shard in done.shards)
        problems += [f"{where}: {fault}." for fault in _faults(snapshot, done, rows_read[done.key])]
    problems += _count_problems(manifest)

    shards = [shard for done in sound for shard in done.shards]
    if manifest.class_rows and not broken:
        problems += [f"{manifest.class_rows.path}: {fault}." for fault in _class_faults(snapshot, manifest.class_rows)]
        shards.append(manifest.class_rows)

    def ids() -> Iterator[tuple[str, pa.Array]]:
        return ((shard.path, snapshot.read(shard, ["aug_id"])[0].combine_chunks()) for shard in shards)

    if repeat := first_repeat(ids, sum(shard.rows for shard in shards)):
        problems.append("The id {!r} stands in {} and again in {}.".format(*repeat))
    if problems and (findings := _mid_commit(folder)):
        return findings
    if problems and snapshot.is_replaced():
        raise VersionGone
    if condition.damaged:
        with contextlib.suppress(OSError):  # The folder may be read-only. Decay leaves no stamp for a rerun to notice.
            folder.write_json(DAMAGE, condition.damaged)
    shards = snapshot.shards()
    return Findings(folder.url, len(shards), sum(shard.rows for shard in shards), problems)


def _faults(snapshot: Snapshot, done: Receipt, rows_read: int) -> Iterator[str]:
    manifest = snapshot.manifest
    settings = manifest.fingerprint_of(done)
    files = [snapshot.open(shard) for shard in done.shards]
    if any(file.schema_arrow.names != snapshot.schema.names for file in files):
        yield "the columns are not the manifest's"
        return
    tables = [file.read(_CHECKED, use_threads=False) for file in files]
    originals, copies = tables[0], tables[1] if tables[1:] else tables[0][:0]
    if [len(table) for table in tables] != [shard.rows for shard in done.shards] or len(originals) != rows_read:
        yield "the number of rows is not the manifest's"
    if (len(originals), len(copies)) != (done.counts.get("rows", 0), _kept(done.counts)):
        yield "the rows are not those that were counted as read and kept"
    if any(table[name].null_count for table in tables for name in _CHECKED[:4]):
        yield "an id, parent, kind or weight is null"
        return
    if not _all(pc.equal(originals["aug_kind"], "original")) or not _all(pc.equal(copies["aug_kind"], "augmented")):
        yield "a row is of the wrong kind"
    if not _all(pc.equal(originals["aug_parent"], originals["aug_id"])):
        yield "an original is not its own parent"
    if (threshold := settings.get("min_similarity")) is not None:
        passing = pc.greater_equal(copies["aug_similarity"], threshold - _ROUNDING)
        edits = set(settings.get("edits", ["policy"]))
        suited = manifest.checks["cosine"]["edits"] if "cosine" in manifest.checks else ()
        exempt = manifest.checks and not edits.issubset(suited)
        if not _all(passing.drop_null() if exempt else passing):
            yield "a copy's similarity is below the threshold"
    parents = pc.index_in(copies["aug_parent"], originals["aug_id"].combine_chunks())
    if parents.null_count:
        yield "a copy's parent is not among the originals"
    elif not _weights_hold(originals, copies, np.asarray(parents), settings, bool(manifest.shares)):
        yield "an original and its copies do not have the weights that the settings give"


def _weights_hold(originals: pa.Table, copies: pa.Table, parents: np.ndarray, settings: dict, shared: bool) -> bool:
    """A family shares out a weight of 1, unless its class is balanced or has rows of its own."""
    written = [np.asarray(table["aug_weight"], np.float64) for table in (originals, copies)]
    family = written[0] + np.bincount(parents, written[1], minlength=len(originals))
    due = share_out(family, parents, settings["original_weight"])
    whole = np.all(family > 0) if settings.get("balance") or shared else np.allclose(family, 1, _ROUNDING)
    return bool(whole and np.allclose(np.concatenate(written), np.concatenate(due), _ROUNDING))


def _class_faults(snapshot: Snapshot, shard: Shard) -> Iterator[str]:
    """Each class's originals have given up exactly the weight that the rows made for it have."""
    manifest, label = snapshot.manifest, snapshot.manifest.columns["label"]
    made = snapshot.read(shard, [label, "aug_parent", "aug_kind", "aug_weight"])
    if len(made) != shard.rows or not _all(pc.equal(made["aug_kind"], "augmented")):
        yield "the rows are not those that the manifest lists"
    parents = made["aug_parent"].combine_chunks().unique()
    found = pa.concat_tables(
        (rows := snapshot.read(originals, ["aug_id", label])).filter(pc.is_in(rows["aug_id"], parents))
        for originals in snapshot.shards("original")
    )
    places = pc.index_in(made["aug_parent"], found["aug_id"].combine_chunks())
    if places.null_count or found[label].take(places).to_pylist() != made[label].to_pylist():
        yield "a row's parent is no original of its class"
    due = sum(
        (manifest.class_counts or {}).get(name, 0) * (manifest.class_weights or {}).get(name, 1) * (1 - share)
        for name, share in (manifest.shares or {}).items()
    )
    if not _all(pc.greater(made["aug_weight"], 0)) or not np.isclose(
        pc.sum(made["aug_weight"]).as_py(), due, _ROUNDING
    ):
        yield "the rows do not weigh what their classes' originals gave up"


def _count_problems(manifest: Manifest) -> list[str]:
    shards = manifest.files().values()
    listed = tuple(sum(shard.rows for shard in shards if shard.kind == kind) for kind in ("original", "augmented"))
    if listed == (manifest.counts.get("rows", 0), _kept(manifest.counts)):
        return []
    return ["The manifest's counts are not the sums of its shards' rows."]


def _kept(counts: dict[str, int]) -> int:
    return sum(count for name, count in counts.items() if name.startswith("kept/"))


def _all(truths: pa.ChunkedArray) -> bool:
    return bool(pc.all(truths, skip_nulls=False, min_count=0).as_py())
