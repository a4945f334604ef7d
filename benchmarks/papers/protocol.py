"""The splits and the options that the experiments share."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.corpora import CORPORA, read
from varitext.config.settings import PRECISIONS
from varitext.evaluation.trials import interleaved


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
    """The training and dev rows, and the test rows. Where there are none, the last tenth of each class stands in."""
    parts = [read(data, name, split) for split in ("train", "dev", "test") if getattr(CORPORA[name], split)]
    parts = [pa.table({"text": part["text"].fill_null(""), "label": part["label"]}) for part in parts]
    if CORPORA[name].test:
        return pa.concat_tables(parts[:-1]), parts[-1]
    (train,) = parts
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
