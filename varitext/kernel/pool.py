"""The unlabelled texts. Each slice of them gives a bounded number of candidates, and those merge in any order."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from varitext.config.reading import ReadOptions
from varitext.config.settings import Settings
from varitext.formats.discovery import InputFile
from varitext.models.memo import Model
from varitext.tables.columns import Columns, find_column
from varitext.tables.folding import KeySet, folded_keys
from varitext.tables.intake import as_text
from varitext.tables.selection import Selection
from varitext.tables.split_column import marks_test_rows, observe_splits
from varitext.tables.text_files import best_fit, fits, text_tables
from varitext.text.chance import derive_all
from varitext.text.texts import Texts

if TYPE_CHECKING:
    from varitext.classifier.topic import Topic

LONGEST_TEXT = 8192  # Bytes. It bounds the candidates' memory.


class Query(NamedTuple):
    """All that a slice of the pool is scored by."""

    topic: "Topic"
    limit: int
    held_out: KeySet
    labelled: KeySet
    seed: int


@dataclasses.dataclass
class Candidates:
    """`rows` has each one's `key`, `text`, `source`, `row` and `vector`. `counts` has rows, lines and drops."""

    rows: pa.Table | None = None
    limit: int = 0
    counts: Counter[str] = dataclasses.field(default_factory=Counter)


def vectors_of(candidates: pa.Table) -> np.ndarray:
    column = candidates["vector"].combine_chunks()
    return np.asarray(column.flatten()).reshape(len(column), column.type.list_size)


def pool_tables(
    file: InputFile,
    reading: ReadOptions,
    settings: Settings,
    text: Sequence[str],
    held_out: list[np.ndarray],
    skipped: Counter[str] | None = None,
) -> Iterator[pa.Table]:
    """A file's texts, as the column `text`. The keys of its own test rows are added to `held_out`."""
    found, lines = fits(file, reading, text, "unlabelled"), Counter[str]()
    for table, names in text_tables(file, best_fit(file, found), text, "unlabelled", lines) if found else ():
        observe_splits(table, names, evidence := Counter[str]())
        for split in {*marks_test_rows(table.column_names, evidence), find_column(table.schema, "split")} - {None}:
            held_out.append(Selection(table, Columns(tuple(names), None, None, split), settings).held_out_keys())
        yield pa.table({"text": as_text(table[names[0]].combine_chunks()).cast(pa.string())})
    if skipped is not None:
        skipped.update(lines + Counter(lines=lines.total()))


def score(table: pa.Table, source: str, first_row: int, query: Query, embed: Model) -> Candidates:
    from varitext.classifier.topic import candidate_keys, repeat_form  # It brings SciPy, which most runs never need.

    texts = Texts.from_arrow(table["text"].combine_chunks())
    keys, counts, left = folded_keys([texts]), Counter({"rows": texts.size}), np.ones(texts.size, bool)
    faults = {
        "blank": keys == 0,
        "too_long": np.diff(texts.offsets) > LONGEST_TEXT,
        "held_out": query.held_out.has(keys),
        "already_labelled": query.labelled.has(keys),
    }
    for reason, marked in faults.items():
        counts[reason], left = int((left & marked).sum()), left & ~marked
    if not left.any():
        return Candidates(None, query.limit, counts)
    texts = texts.take(np.flatnonzero(left))
    vectors = embed([texts]).astype(np.float16)
    hashes = derive_all(Texts.from_list(list(map(repeat_form, texts.to_list()))).digests(), query.seed)
    rows = {
        "key": candidate_keys(query.topic, vectors, hashes),
        "text": texts.to_arrow(),
        "source": pa.repeat(source, texts.size),
        "row": first_row + np.flatnonzero(left),
        "vector": pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1]),
    }
    return merge([Candidates(pa.table(rows), query.limit, counts)])


def merge(parts: Iterable[Candidates]) -> Candidates:
    parts = list(parts)
    merged = Candidates(
        None, max((part.limit for part in parts), default=0), sum((part.counts for part in parts), Counter())
    )
    if tables := [part.rows for part in parts if part.rows is not None]:
        import pyarrow.compute as pc

        rows = pa.concat_tables(tables)
        order = np.asarray(pc.sort_indices(rows, [(name, "ascending") for name in ("key", "text", "source", "row")]))
        hashes = np.asarray(rows["key"])[order] << np.uint64(4)  # A text's repeats may lie in other tiers.
        merged.rows = rows.take(order[np.sort(np.unique(hashes, return_index=True)[1])[: merged.limit]])
    return merged
