"""The last step: complete the plan with the receipts, make sure that it still holds, and commit it."""

from collections import Counter
from collections.abc import Iterable

from varitext import storage
from varitext.errors import RunFailed
from varitext.job.description import Job
from varitext.job.ingest import check_unchanged
from varitext.job.spending import spent
from varitext.output.commit import commit, finish_commit
from varitext.output.condition import listing
from varitext.output.folder import DRAFT, PLAN, STAGED, Folder
from varitext.output.manifest import Manifest, Receipt, read_manifest, sound_manifest
from varitext.output.shards import staged_path


def finish(job: Job, receipts: Iterable[Receipt]) -> None:
    folder = job.folder
    finish_commit(folder)  # A runner may be trying this step a second time.
    previous = sound_manifest(folder)
    if previous and previous.run == job.run:
        return
    orders, plan, manifest = job.orders(), folder.read_json(PLAN), read_manifest(folder, DRAFT)
    if not plan or not manifest or manifest.run != job.run:
        raise job.out_of_sight()
    rows = _fill_in(manifest, plan["tasks"], receipts)
    manifest.last_run |= {"slices": len(rows), "rows": sum(rows)}
    manifest.spent = dict(spent(job))

    read, current = {one["file"]["url"] for one in orders["read"]}, set(orders["current"])
    present = [
        one for one in manifest.inputs if one.origin in current or (one.url in read and one.state != "displaced")
    ]
    local = all(storage.is_local(source.url) for source in present)
    storage.each(lambda source: check_unchanged(source.url, source.size, source.stamp), present, local)
    _check_shards(folder, manifest)
    job.orders()
    commit(folder, manifest, previous)


def _fill_in(manifest: Manifest, tasks: dict[str, dict[str, int]], receipts: Iterable[Receipt]) -> list[int]:
    """Give each slice of a task its receipt, and add up the counts. Returns the rows of each slice augmented."""
    made = {receipt.key: receipt for receipt in receipts}
    if not made.keys() >= tasks.keys():
        raise RunFailed("The runner lost a slice, so nothing was committed. Run the same command again.")
    by_slice = {key: made[task] for task, slices in tasks.items() for key in slices}
    rows = []
    for part in manifest.slices():
        if new := by_slice.get(part.key):
            part.receipt = new
            if new.run == manifest.run:
                rows.append(part.rows)
    recipes = {receipt.recipe for receipt in manifest.receipts()}
    manifest.earlier = {recipe: marks for recipe, marks in manifest.earlier.items() if recipe in recipes}
    counts = Counter(manifest.class_row_counts)
    for receipt in manifest.receipts():
        counts.update(receipt.counts)
    manifest.counts = dict(sorted(counts.items()))
    return rows


def _check_shards(folder: Folder, manifest: Manifest) -> None:
    there = listing(folder) | folder.entries(STAGED)
    for path, shard in manifest.files().items():
        entry = there.get(staged_path(path)) or there.get(path)
        if entry is None or entry.size != shard.size:
            raise RunFailed(
                f"{folder.url_of(path)} was removed or changed during the run, so nothing was committed. "
                "Run the same command again."
            )
