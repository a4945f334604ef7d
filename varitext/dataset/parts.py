"""The families of one slice: which of them are chosen, and what they weigh."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from varitext.output.manifest import Shard
from varitext.output.snapshot import Snapshot
from varitext.output.weights import share_out
from varitext.tables.nesting import columns_with, with_paths

WEIGHT = "aug_weight"
FAMILY_COLUMNS = ["aug_id", "aug_parent", WEIGHT]


class Part(NamedTuple):
    """`bits` has one bit for each original. Without it, all are chosen. `barred` lists copies that are left out."""

    originals: Shard
    copies: Shard | None
    bits: np.ndarray | None = None
    barred: tuple[int, ...] = ()
    of_classes: bool = False  # `originals` holds the rows made for classes, each of which is a family by itself.

    @property
    def chosen(self) -> np.ndarray:
        rows = self.originals.rows
        return np.ones(rows, bool) if self.bits is None else np.unpackbits(self.bits, count=rows).astype(bool)

    def narrowed(self, keep: np.ndarray) -> "Part":
        """`keep` has an entry for each original that is chosen so far."""
        chosen = self.chosen
        chosen[chosen.nonzero()] = keep
        return self if keep.all() else self._replace(bits=np.packbits(chosen))


class Families(NamedTuple):
    """Originals, and all of their copies."""

    originals: pa.Table
    copies: pa.Table

    def parents(self) -> np.ndarray:
        """The row of each copy's original."""
        import pyarrow.compute as pc

        return pc.index_in(self.copies["aug_parent"], self.originals["aug_id"]).to_numpy().astype(np.int64)

    def filter(self, keep: np.ndarray) -> "Families":
        return Families(self.originals.filter(keep), self.copies.filter(keep[self.parents()]))

    def totals(self, parents: np.ndarray) -> np.ndarray:
        """What each family weighs: 1, or more under --balance."""
        of_copies = np.bincount(parents, self.copies[WEIGHT].to_numpy(), minlength=len(self.originals))
        return self.originals[WEIGHT].to_numpy() + of_copies

    def without(self, copies: Sequence[int], original_weight: float) -> "Families":
        """Each family keeps its total weight."""
        whole = self.reweighted(1.0)
        return Families(whole.originals, whole.copies.take(np.delete(np.arange(len(self.copies)), copies))).reweighted(
            original_weight
        )

    def reweighted(self, original_weight: float) -> "Families":
        parents = self.parents()
        weights = share_out(self.totals(parents), parents, original_weight)
        return Families(*(with_column(table, WEIGHT, pa.array(new)) for table, new in zip(self, weights, strict=True)))


def each[T](action: Callable[[Part], T], parts: Iterable[Part]) -> list[T]:
    """Several at once, since Arrow reads without the GIL and an object store answers slowly."""
    with ThreadPoolExecutor() as pool:
        return list(pool.map(action, parts))


def read_at(snapshot: Snapshot, shard: Shard, names: Sequence[str]) -> pa.Table:
    """The shard's values in these columns, or at these paths."""
    return with_paths(snapshot.read(shard, columns_with(snapshot.schema, names)), names).select(list(names))


def with_column(table: pa.Table, name: str, values: pa.Array) -> pa.Table:
    return table.set_column(table.schema.get_field_index(name), name, values)
