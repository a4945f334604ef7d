"""The public corpora, and the options that every experiment on them shares."""

import argparse
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from varitext.evaluation.trials import interleaved
from varitext.formats.options import ReadOptions
from varitext.formats.reading import read_corpus
from varitext.settings import PRECISIONS

# The training files and the test file. Without the latter, the last tenth of each class is the test set.
FILES = {
    "SST-2": (["benchmarks/stsa.binary.train", "benchmarks/stsa.binary.dev"], "benchmarks/stsa.binary.test"),
    "SST-5": (["benchmarks/stsa.fine.train", "benchmarks/stsa.fine.dev"], "benchmarks/stsa.fine.test"),
    "CR": (["benchmarks/custrev.all"], None),
    "MPQA": (["benchmarks/mpqa.all"], None),
    "SUBJ": (["benchmarks/subj.all"], None),
    "TREC": (["benchmarks/TREC.train.all"], "benchmarks/TREC.test.all"),
    "BANKING77": (["real/banking77/train.csv"], "real/banking77/test.csv"),
}


def parser_for(description: str | None, corpora: Sequence[str], model: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, metavar="DATA_DIR")
    parser.add_argument("--corpora", nargs="+", choices=corpora, default=corpora)
    parser.add_argument("--model", default=model)
    parser.add_argument("--precision", choices=PRECISIONS, default="auto", help="of frozen features")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache/varitext/benchmarks", help="for resuming")
    return parser


def load(data: Path, name: str) -> tuple[pa.Table, pa.Table]:
    """The training and test rows, as `text` and `label`."""
    training, test = FILES[name]
    train = pa.concat_tables(_read(data / file) for file in training)
    if test:
        return train, _read(data / test)
    labels, last = train["label"].to_numpy(), np.zeros(train.num_rows, bool)
    for label in set(labels):
        rows = np.flatnonzero(labels == label)
        last[rows[len(rows) - len(rows) // 10 :]] = True
    return train.filter(~last), train.filter(last)


def sample(table: pa.Table, rows: int | None) -> pa.Table:
    """Stratified. A smaller sample is a part of a larger one, so the cache serves both."""
    labels = np.unique(table["label"].to_numpy(), return_inverse=True)[1]
    return table.take(np.sort(interleaved(labels, np.random.default_rng(0))[:rows]))


def letters_only(table: pa.Table) -> pa.Table:
    """As the MTV experiment cleans its texts."""
    texts = [re.sub("[^a-z]+", " ", text.lower().replace("'", "")).strip() for text in table["text"].to_pylist()]
    return pa.table({"text": texts, "label": table["label"]})


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header)):
        print(f"| {' | '.join(row)} |")
    for cells in rows:
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
    print()


def _read(path: Path) -> pa.Table:
    options = ReadOptions() if path.suffix == ".csv" else ReadOptions(format="labelled", encoding="latin-1")
    table = pa.concat_tables(table for _, table in read_corpus(str(path), options))
    label = "category" if "category" in table.column_names else "label"
    return pa.table({"text": table["text"].fill_null(""), "label": table[label]})
