"""Which earlier input each file that was just read continues: in its place, or moved, renamed or compressed."""

import dataclasses
import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np
from msgspec import structs

from varitext.job import slicing
from varitext.job.contents import Contents
from varitext.job.description import Job
from varitext.job.missing import Missing, lost
from varitext.job.tasks import Piece, staged
from varitext.output.manifest import Manifest, Source


class Lineage:
    """`sources` are today's, in the order of their origins, with every receipt that still has its originals."""

    def __init__(self, job: Job, previous: Manifest | None, read: Iterable[Source]) -> None:
        orders, self._job = job.orders(), job
        self._missing = Missing(*orders["missing"])
        self._broken, self._held = set(self._missing.broken), {key for one in orders["read"] for key in one["held"]}
        self._contents = Contents(job, previous.files() if previous else {})
        earlier, current, withdrawn = (
            previous.inputs if previous else [],
            set(orders["current"]),
            set(orders["withdrawn"]),
        )
        self._origins = {source.origin for source in earlier}
        self._unclaimed = {source.origin: source for source in earlier if source.origin not in current}
        self.sources = [source for source in earlier if source.origin in current]
        self.notes: list[str] = []
        self.counts = Counter({"unchanged": len(self.sources)})

        arrivals = sorted(read, key=lambda source: source.url)
        for rule in (self._the_same, self._moved, self._rewritten):
            arrivals = [new for new in arrivals if not rule(new)]
        taken = {source.url for source in (*self.sources, *arrivals)}
        for new in arrivals:
            self._add(new, None, "new")
        gone = [old for old in self._unclaimed.values() if old.slices]
        for old in gone:
            old.state = "displaced" if old.url in taken else old.state
        kept = self._missing.kept([old for old in gone if old.url not in withdrawn], self.notes)
        self.counts.update(gone=len(gone), removed=sum(old.rows for old in gone) - sum(old.rows for old in kept))
        self.sources = sorted(self.sources + kept, key=lambda source: source.origin)
        for part in (part for source in self.sources for part in source.slices):
            if part.receipt and any(shard.path in self._broken for shard in part.shards):
                part.receipt = structs.replace(part.receipt, recipe="")  # Its originals still serve as input.

    def _in_place_of(self, new: Source) -> Source | None:
        old = self._unclaimed.get(new.origin)
        return old if old and old.url == new.url and old.state != "displaced" else None

    def _the_same(self, new: Source) -> bool:
        """It is untouched, or shares a slice with the file that was in its place, or begins with all of its rows."""
        if not (old := self._in_place_of(new)) or (old.slices and not new.slices):
            return False
        untouched = (old.size, old.stamp) == (new.size, new.stamp)
        shares = not self._held.isdisjoint(part.key for part in new.slices)
        if untouched or shares or (old.slices and not lost(old, self._broken) and self._contents.begins_with(new, old)):
            return self._add(new, old, "unchanged" if untouched and not lost(old, self._broken) else "changed")
        return False

    def _moved(self, new: Source) -> bool:
        """It begins with all rows of a file that has left its place. A log may have grown before it was rotated."""
        if not (new.slices and self._unclaimed):
            return False
        for opening in reversed(self._contents.openings(new)):
            for old in self._by_opening.get(opening, ()):
                if old.origin in self._unclaimed and self._contents.begins_with(new, old):
                    return self._add(new, old, "moved")
        return False

    def _rewritten(self, new: Source) -> bool:
        """Under --missing keep, a file with none of the earlier texts is another file."""
        if not (old := self._in_place_of(new)):
            return False
        if old.slices and not new.slices and not self._missing.reads_otherwise:
            old.size, old.stamp, old.state = new.size, new.stamp, "emptied"
            return True
        if (
            self._missing.choice == "keep"
            and old.slices
            and not (self._missing.reads_otherwise or lost(old, self._broken))
        ):
            before = self._contents.keys(old, old.slices)
            if not np.isin(self._contents.keys(new, new.slices), before[before != 0]).any():
                return False
        return self._add(new, old, "changed")

    def _add(self, new: Source, old: Source | None, how: str) -> bool:
        origin = self._unclaimed.pop(old.origin).origin if old else self._unused_origin(new.url)
        known = {part.key: part for part in old.slices if part.shards[0].path not in self._broken} if old else {}
        slices = []
        for part in new.slices:  # Copied, since Beam forbids changing an element.
            key = part.key
            if origin != new.origin:
                data = staged(self._job.folder, Piece(new.url, new.origin, part))
                if (key := slicing.slice_key(origin, part.first_row, data)) not in known:
                    self._job.folder.write(slicing.slice_path(key), data)
            if old and key in known:
                name = old.name_of(known[key])
                slices.append(structs.replace(known[key], read_from=None if name == new.url else name))
            else:
                slices.append(structs.replace(part, key=key))
        source = dataclasses.replace(new, origin=origin, slices=slices)
        self.sources.append(source)
        self.counts[how] += 1
        if old and how != "moved":
            self.counts["removed"] += self._removed(old, source)
        return True

    def _unused_origin(self, url: str) -> str:
        names = itertools.chain([url], (f"{url}#{number:06}" for number in itertools.count(2)))
        self._origins.add(origin := next(name for name in names if name not in self._origins))
        return origin

    def _removed(self, old: Source, new: Source) -> int:
        """The earlier rows whose text the file no longer holds, or not as often."""
        shared = {part.key for part in old.slices} & {part.key for part in new.slices}
        before, now = ([part for part in source.slices if part.key not in shared] for source in (old, new))
        if not before or lost(old, self._broken):
            return max(old.rows - new.rows, 0)
        keys = self._contents.keys(old, before), self._contents.keys(new, now)
        _, kinds = np.unique(np.concatenate(keys), return_inverse=True)
        return int(np.bincount(kinds, np.repeat([1, -1], list(map(len, keys)))).clip(0).sum())

    @functools.cached_property
    def _by_opening(self) -> dict[int, list[Source]]:
        """The longest first, since a file that grew also begins with its earlier self."""
        found = defaultdict(list)
        for old in sorted(self._unclaimed.values(), key=lambda source: -source.rows):
            if old.slices and not lost(old, self._broken):
                old.opening = self._contents.openings(old)[-1] if old.opening is None else old.opening
                found[old.opening].append(old)
        return found
