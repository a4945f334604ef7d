"""How the files in an output folder compare with its manifest."""

import dataclasses

from varitext.output.folder import AUGMENTED, BAD_ROWS, DAMAGE, ORIGINAL, STRAYS, Entry, Folder
from varitext.output.manifest import Manifest, Shard
from varitext.output.shards import OUR_NAME, file_digest


@dataclasses.dataclass
class Condition:
    missing: list[str]
    damaged: list[str]
    strays: list[str]


def listing(folder: Folder) -> dict[str, Entry]:
    """What lies among the shards. Readers pass over names that start with a dot or an underscore, and so does this."""
    return {
        path: entry
        for kind in (ORIGINAL, AUGMENTED, BAD_ROWS)
        for path, entry in folder.entries(kind).items()
        if path[len(kind) + 1] not in "._"
    }


def inspect(folder: Folder, manifest: Manifest | None, thorough: bool = False) -> Condition:
    """Unless thorough, it reads only the files that were touched since their commit or that `verify` found damaged."""
    files, found = manifest.files() if manifest else {}, listing(folder)
    reported = set(folder.read_json(DAMAGE) or ())
    missing, suspects, sizes = [], [], {}
    for path, shard in files.items():
        if (entry := found.pop(path, None)) is None:
            missing.append(path)
        elif thorough or entry.stamp != shard.stamp or entry.size != shard.size or path in reported:
            suspects.append(shard)
            sizes[path] = entry.size

    def is_damaged(shard: Shard) -> bool:
        try:
            return sizes[shard.path] != shard.size or file_digest(folder, shard.path) != shard.sha256
        except FileNotFoundError:  # Gone since the listing.
            return True

    damaged = [shard.path for shard, bad in zip(suspects, folder.each(is_damaged, suspects), strict=True) if bad]
    return Condition(missing, damaged, sorted(found))


def looks_like_a_shard(folder: Folder, path: str) -> bool:
    name = path.partition("/")[2]
    if OUR_NAME.fullmatch(name) or (name.startswith("part-") and name.endswith(".parquet")):
        return True
    import pyarrow.parquet as pq

    try:
        return "aug_id" in pq.read_schema(folder.open(path)).names
    except (OSError, ValueError):
        return False


def set_aside(folder: Folder, path: str) -> None:
    """Take a stray shard out of readers' way. It may be someone's own, so it is never deleted or overwritten."""
    folder.move(path, f"{STRAYS}/{path.replace('/', '-')}.{file_digest(folder, path)[:8]}.stray")
