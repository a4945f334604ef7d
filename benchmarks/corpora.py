"""The public corpora in DATA_DIR, and samples of them of any size."""

import random
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from varitext.config.reading import ReadOptions
from varitext.config.settings import Settings
from varitext.tables.inputs import Inputs


class Corpus(NamedTuple):
    """`names` maps the files' columns to `text` and `label`."""

    train: str
    test: str | None = None
    dev: str | None = None
    reading: ReadOptions = ReadOptions()
    names: dict[str, str] | None = None


LATIN = ReadOptions(format="labelled", encoding="latin-1")
CORPORA = {
    "SST-2": Corpus(*(f"benchmarks/stsa.binary.{split}" for split in ("train", "test", "dev"))),
    "SST-5": Corpus(*(f"benchmarks/stsa.fine.{split}" for split in ("train", "test", "dev"))),
    "CR": Corpus("benchmarks/custrev.all"),
    "MPQA": Corpus("benchmarks/mpqa.all"),
    "SUBJ": Corpus("benchmarks/subj.all", reading=LATIN),
    "TREC": Corpus("benchmarks/TREC.train.all", "benchmarks/TREC.test.all", reading=LATIN),
    "BANKING77": Corpus("real/banking77/train.csv", "real/banking77/test.csv", names={"category": "label"}),
    "SNIPS": Corpus(*(f"real/snips/{split}" for split in ("train", "test", "dev"))),
    "GoEmotions": Corpus("real/goemotions/dev.tsv", reading=ReadOptions(columns="text,label,id")),
    "TweetEval": Corpus("real/tweets/val_text.txt"),
    "IMDb": Corpus("real/imdb/train.tsv", names={"Text": "text", "Sentiment": "label"}),
    "NLI": Corpus("real/nli/train.tsv", "real/nli/test.tsv", names={"gold_label": "label"}),
}


def read(data: Path, name: str, split: str = "train") -> pa.Table:
    corpus = CORPORA[name]
    if (path := data / getattr(corpus, split)).is_dir():  # Parallel files, with a line for each row.
        files = {"text": path / "seq.in", "label": path / "label"}
        return pa.table({column: list(map(str.strip, file.read_text().splitlines())) for column, file in files.items()})
    tables = Inputs(data / getattr(corpus, split), corpus.reading, Settings(split="all"))
    return pa.concat_tables(table for _, table in tables).rename_columns(corpus.names or {})


def texts(data: Path, name: str, count: int | None = None) -> list[str]:
    return distinct_rows(data, name, count)["text"].to_pylist()


def distinct_rows(data: Path, name: str, count: int | None = None) -> pa.Table:
    """In a seeded order, and no text twice. Past the corpus's size, a text is one's start and another's end."""
    table = _without_repeats(read(data, name)).sort_by("text")
    table = table.select([column for column in ("text", "label") if column in table.column_names])
    order = list(range(len(table)))
    random.Random(0).shuffle(order)
    table = real = table.take(order)
    words, rng = [text.split() for text in real["text"].to_pylist()], np.random.default_rng(0)
    heads = pa.array([" ".join(row[: len(row) // 2]) for row in words], pa.large_string())
    tails = pa.array([" ".join(["", *row[len(row) // 2 :]]) for row in words], pa.large_string())
    if (count or 0) > len(heads.unique()) * len(tails.unique()) // 2:
        raise SystemExit(f"{name} is too small for {count:,} different texts.")
    while len(table) < (count or 0):
        first, second = rng.integers(len(real), size=(2, (count - len(table)) * 5 // 4))
        joined = pc.binary_join_element_wise(heads.take(first), tails.take(second), pa.scalar("", heads.type))
        more = real.take(first).set_column(0, "text", joined.cast(real["text"].type))
        table = _without_repeats(pa.concat_tables([table, more]))
    return table[:count]


def write_files(table: pa.Table, folder: Path, files: int) -> None:
    folder.mkdir()
    each = -(-len(table) // files)
    for start in range(0, len(table), each):
        pq.write_table(table[start : start + each], folder / f"{start:012}.parquet", row_group_size=50_000)


def _without_repeats(table: pa.Table) -> pa.Table:
    return table.take(pc.index_in(table["text"].unique().drop_null(), table["text"]))
