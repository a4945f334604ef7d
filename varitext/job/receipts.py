"""The receipts of tasks that are done and not yet committed."""

from collections.abc import Callable

from varitext import storage
from varitext.job.shape import Shape
from varitext.job.tasks import Task
from varitext.output.folder import RECEIPTS, STAGED, Folder
from varitext.output.manifest import Receipt, parse
from varitext.output.shards import staged_path


def receipt_path(key: str) -> str:
    return f"{RECEIPTS}/{key}.json"


def staged_receipt(folder: Folder, task: Task, shape: Shape) -> Receipt | None:
    """What an earlier attempt at this task left, if it is whole."""
    return _valid(folder, task, shape, lambda path: (storage.stat(folder.url_of(path)) or [None])[0])


def adopt_staged_receipts(folder: Folder, tasks: list[Task], shape: Shape) -> None:
    """Take over what an interrupted run finished. Two listings spare a request for each task and shard."""
    written = folder.paths(RECEIPTS)
    sizes = {path: entry.size for path, entry in folder.entries(STAGED).items()}

    def adopt(task: Task) -> None:
        if receipt := _valid(folder, task, shape, sizes.get):
            for part in task.slices:
                part.receipt = receipt

    folder.each(adopt, [task for task in tasks if receipt_path(task.key) in written])


def _valid(folder: Folder, task: Task, shape: Shape, size_of: Callable[[str], int | None]) -> Receipt | None:
    if values := folder.read_json(receipt_path(task.key)):
        receipt = parse(values, Receipt)
        whole = all(size_of(staged_path(shard.path)) == shard.size for shard in receipt.shards)
        if whole and shape.accepts(task, receipt):
            return receipt
    return None
