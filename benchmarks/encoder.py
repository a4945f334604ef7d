"""The encoder beside sentence-transformers and the machine's limit, and errors of rounding.

python -m benchmarks.encoder DATA_DIR [speed | rounding]
"""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch

import varitext
from benchmarks import corpora
from benchmarks.timing import run_parts, seconds
from varitext.config.settings import ENGLISH_ENCODER
from varitext.encoder import load_encoder
from varitext.models.description import describe
from varitext.models.hub import find_model
from varitext.models.lanes import Lanes
from varitext.text.texts import Texts

MODEL = ENGLISH_ENCODER


def product_limit(cores: int) -> float:
    """Operations a second when each core multiplies matrices of its own, which stay in its cache."""
    left, right = torch.randn(1024, 384), torch.randn(384, 1536)

    def multiply() -> None:
        out = left @ right
        for _ in range(39):
            torch.mm(left, right, out=out)

    lanes = Lanes([multiply] * cores, 0)
    return cores * 40 * 2 * 1024 * 384 * 1536 / seconds(lambda: list(lanes.map(lambda _: multiply(), range(cores))))


def operations(texts: list[str]) -> float:
    """In the model's matrix products, without padding."""
    config = describe(find_model(MODEL).folder).config
    width, wide = config["hidden_size"], config["intermediate_size"]
    lengths = load_encoder(MODEL, "cpu").windower.windows(Texts.from_list(texts)).batch.lengths
    return config["num_hidden_layers"] * float((lengths * 4 * width * (2 * width + wide + lengths)).sum())


def speed(data: Path) -> None:
    from sentence_transformers import SentenceTransformer

    texts, cores = corpora.texts(data, "SST-2", 600), torch.get_num_threads()
    peer, ours = SentenceTransformer(MODEL, device="cpu"), load_encoder(MODEL, "cpu")
    pool = ThreadPoolExecutor(cores)
    ways = {
        "sentence-transformers": peer.encode,
        "auto": ours.embed,
        f"auto, {cores} callers": lambda some: list(pool.map(ours.embed, [some[at::cores] for at in range(cores)])),
        "auto, 30 texts a call": lambda some: [ours.embed(some[at : at + 30]) for at in range(0, len(some), 30)],
        **{precision: load_encoder(MODEL, "cpu", precision).embed for precision in ("float32", "int8")},
    }
    best, limit = dict.fromkeys(ways, np.inf), 0.0
    for _ in range(3):  # In turns, so that a busy moment does not fall on one alone.
        limit = max(limit, product_limit(cores))
        for name, way in ways.items():
            for precision in "auto", "float32", "int8":
                load_encoder(MODEL, "cpu", precision).windower.tokens.forget()
            best[name] = min(best[name], seconds(lambda way=way: way(texts)))
    print(f"{cores} cores; matrix products reach {limit / 1e9:.0f} GFLOP/s")
    for name, taken in best.items():
        print(
            f"{name:26} {len(texts) / taken:5.0f} texts/s  {best['sentence-transformers'] / taken:.2f}x  "
            f"{operations(texts) / taken / limit:4.0%} of the float32 limit"
        )


def candidates(texts: list[str]) -> tuple[list[str], np.ndarray]:
    rows = varitext.Augmenter(min_similarity=None).augment(texts).to_pylist()
    originals = {row["aug_id"]: row["text"] for row in rows}
    copies = [row for row in rows if row["aug_kind"] == "augmented"]
    return [row["text"] for row in copies], np.array([texts.index(originals[row["aug_parent"]]) for row in copies])


def rounding(data: Path) -> None:
    exact, rounded = [], {"auto": [], "int8": []}
    for name in ("BANKING77", "GoEmotions", "TweetEval", "SUBJ"):
        texts = corpora.texts(data, name, 250)
        copies, parents = candidates(texts)
        for precision, scores in {"float32": exact, **rounded}.items():
            scores.append(load_encoder(MODEL, "cpu", precision).scorer(texts).similarity(copies, parents))
    real = np.concatenate(exact)
    for precision, scores in rounded.items():
        rough = np.concatenate(scores)
        error, changed = np.abs(real - rough), np.mean((real >= 0.8) != (rough >= 0.8))
        print(f"{precision}, {len(real)} pairs: off by {error.mean():.5f}, at most {error.max():.5f}", end="; ")
        print(f"{changed:.2%} of the decisions at 0.8 change")


if __name__ == "__main__":
    run_parts(__doc__, {"speed": speed, "rounding": rounding})
