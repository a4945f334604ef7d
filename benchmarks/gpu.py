"""The encoder on a GPU beside sentence-transformers, and kept copies a second through the Augmenter.

    python -m benchmarks.gpu MODEL_DIR [--texts FILE]

It needs the library, sentence-transformers and the model's folder: no Beam, NLTK or network.
"""

import argparse
import random
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from sentence_transformers import SentenceTransformer

import varitext
from varitext.encoder import load_encoder

PARTS = (
    "My friend, The new manager, A tired student, Our neighbour, The old doctor, Her brother, One customer, The driver",
    "quickly, finally, often, never, happily, rarely, quietly, already",
    "bought, repaired, described, found, returned, cleaned, ordered, lost, painted, checked",
    "a cheap, the broken, a beautiful, that strange, a large, the famous, another small, an important",
    "car, picture, house, ticket, machine, letter, table, coat, phone, book",
    "near the station, after the long meeting, during a bad storm, in the city, before the film began, at the shop",
    "and was glad, but the price was high, because the job was hard, and told the whole story to the family, today",
)


def invented_texts(count: int) -> list[str]:
    """Sentences of 10 to 20 words, all different."""
    choices, rng, texts = [part.split(", ") for part in PARTS], random.Random(0), {}
    while len(texts) < count:
        texts[" ".join(map(rng.choice, choices)) + "."] = None
    return list(texts)


def timed(work: Callable, texts: list[str]) -> tuple:
    work(texts[: len(texts) // 20 + 1])
    start = time.perf_counter()
    return work(texts), time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("--texts", type=Path, help="one text a line (default: invented sentences)")
    parser.add_argument("--rows", type=int, default=100_000, help="at most a million")
    parser.add_argument("--device", default="cuda:0")
    parser.add_argument("--workers", type=int, default=4, help="threads that call the Augmenter, as in a job")
    args = parser.parse_args()
    if args.texts:
        texts = list(dict.fromkeys(args.texts.read_text(encoding="utf-8").split("\n")))[: args.rows]
    else:
        texts = invented_texts(min(args.rows, 1_000_000))

    encoder = load_encoder(args.model, args.device)
    device = encoder.devices[0]
    print(f"{torch.cuda.get_device_name(device) if device.type == 'cuda' else device}, {len(texts):,} texts")
    peer = SentenceTransformer(args.model, device=str(device))
    expected, peers_seconds = min(
        (
            timed(lambda some, size=size: peer.encode(some, batch_size=size, normalize_embeddings=True), texts)
            for size in (32, 256, 1024)
        ),
        key=lambda result: result[1],
    )
    found, seconds = timed(encoder.embed, texts)
    error = np.abs((found[1:] * found[:-1]).sum(1) - (expected[1:] * expected[:-1]).sum(1)).max()
    print(f"sentence-transformers, at its best batch size: {len(texts) / peers_seconds:,.0f} texts/s")
    print(f"varitext: {len(texts) / seconds:,.0f} texts/s, {peers_seconds / seconds:.2f}x; cosines within {error:.1e}")

    augmenter = varitext.Augmenter(encoder=args.model, device=args.device)

    def kept_copies(some: list[str]) -> int:
        shares = [some[worker :: args.workers] for worker in range(args.workers)]
        with ThreadPoolExecutor(args.workers) as pool:
            return sum(map(len, pool.map(augmenter.augment, shares))) - len(some)

    kept, seconds = timed(kept_copies, texts)
    print(f"Augmenter: {kept / seconds:,.0f} kept copies/s, {kept / len(texts):.2f} a text")


if __name__ == "__main__":
    main()
