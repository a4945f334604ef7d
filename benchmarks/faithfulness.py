"""How often an independent judge changes its verdict on a copy: varitext's defaults beside nlpaug.

python -m benchmarks.faithfulness DATA_DIR [--rows N] [--sets NAME ...]
"""

import argparse
import random
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from transformers import pipeline

from benchmarks.corpora import read
from benchmarks.peers import EDITS, ENCODER, SENTIMENT_JUDGE, THRESHOLD, nlpaug_edit
from varitext import Augmenter
from varitext.encoder import load_encoder
from varitext.tables.whole import Whole, columns_of

Row = tuple[str, ...]
Judge = Callable[[list[Row]], np.ndarray]
OTHER_ENCODER, MOST_FITTED = "intfloat/e5-small-v2", 3000
# A set's text columns, and its judge: a model, or else one fitted on its training rows.
SETS = {
    "SST-2": (["text"], SENTIMENT_JUDGE),
    "TREC": (["text"], None),
    "BANKING77": (["text"], None),
    "NLI": (["sentence1", "sentence2"], "cross-encoder/nli-MiniLM2-L6-H768"),
}


def sampled(table: pa.Table, rows: int) -> pa.Table:
    return table.take(np.random.default_rng(0).permutation(table.num_rows)[:rows])


def rows_of(table: pa.Table, columns: list[str]) -> list[Row]:
    return list(zip(*(table[name].to_pylist() for name in columns), strict=True))


def model_judge(name: str) -> Judge:
    model = pipeline("text-classification", name, dtype=torch.float32)

    def judge(rows: list[Row]) -> np.ndarray:
        order = np.argsort([sum(map(len, row)) for row in rows])
        inputs = [dict(zip(("text", "text_pair"), rows[index], strict=False)) for index in order]
        return np.array([verdict["label"] for verdict in model(inputs, batch_size=32)])[np.argsort(order)]

    return judge


def fitted_judge(training: pa.Table) -> Judge:
    def features(rows: list[Row]) -> np.ndarray:
        return load_encoder(OTHER_ENCODER).embed([f"query: {text}" for (text,) in rows])

    model = make_pipeline(StandardScaler(), LogisticRegression(alpha=20, max_iter=300))
    model.fit(features(rows_of(training, ["text"])), training["label"].to_pylist())
    return lambda rows: model.predict(features(rows))


def passes(copies: list[Row], originals: list[Row]) -> np.ndarray:
    embed, sides = load_encoder(ENCODER).embed, range(len(copies[0]))
    scores = [(embed([row[s] for row in copies]) * embed([row[s] for row in originals])).sum(axis=1) for s in sides]
    return np.min(scores, axis=0) >= THRESHOLD


def measure(data: Path, name: str, rows: int) -> None:
    (columns, model), table = SETS[name], sampled(read(data, name, "test"), rows)
    training = sampled(read(data, name), 2 * MOST_FITTED)
    judge = model_judge(model) if model else fitted_judge(training[:MOST_FITTED])
    originals = rows_of(table, columns)
    verdicts = judge(originals)
    # The label check gets the head that `run` would fit, from rows that the judge has not seen.
    augmenter, corpus = Augmenter(text_column=columns), pa.concat_tables([table, training[MOST_FITTED:]])
    whole, _ = augmenter.study(corpus, None, Whole(columns_of(corpus, augmenter.settings)), with_checker=True)
    copies = augmenter.run(table, whole=whole).copies
    ours = judge(rows_of(copies, columns)) != verdicts[copies["aug_parent"].cast(pa.int64()).to_numpy()]
    random.seed(0)
    made = [tuple(map(nlpaug_edit(edit), row)) for row in originals for edit in EDITS]
    parents = np.arange(len(originals)).repeat(len(EDITS))
    theirs = judge(made) != verdicts[parents]
    filtered = theirs[passes(made, [originals[parent] for parent in parents])]
    cells = [f"{flips.mean():.1%} of {len(flips):,}" for flips in (ours, theirs, filtered)]
    print(
        f"| {name} | {len(originals)} | {cells[0]} | {cells[1]} | {ours.mean() / theirs.mean():.2f} | {cells[2]} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, default=500)
    parser.add_argument("--sets", nargs="+", choices=list(SETS), default=list(SETS))
    args = parser.parse_args()
    print("| Test set | Texts | varitext | nlpaug | Ratio | nlpaug, with the same filter |")
    for name in args.sets:
        measure(args.data, name, args.rows)


if __name__ == "__main__":
    main()
