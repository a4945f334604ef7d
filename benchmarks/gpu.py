"""The encoder on a GPU beside sentence-transformers, and kept copies a second through the Augmenter.

    python -m benchmarks.gpu MODEL_DIR [--texts FILE ...]

It needs the library, sentence-transformers and the model's folder: no Beam, NLTK or network.
"""

import argparse
import random
import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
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


def measure(name: str, texts: list[str], args: argparse.Namespace) -> None:
    def rate(work: Callable, some: list[str], size: int | None = None) -> float:
        """Texts a second, in one call or in 100 of this size. The best of three, each with no word remembered."""
        calls = [some[first : first + size] for first in range(0, len(some), size)[:100]] if size else [some]
        taken = timeit.repeat(lambda: list(map(work, calls)), encoder.windower.tokens.forget, number=1, repeat=3)
        return sum(map(len, calls)) / min(taken)

    encoder = load_encoder(args.model, args.device)
    peers = [SentenceTransformer(args.model, device=args.device).to(dtype) for dtype in (torch.float32, torch.float16)]
    expected, found = peers[0].encode(texts[:2000], normalize_embeddings=True), encoder.embed(texts[:2000])
    # The peer cuts a long text short, where varitext reads all of it.
    fits = [len(ids) <= peers[0].max_seq_length for ids in peers[0].tokenizer(texts[:2000], verbose=False).input_ids]
    error = np.abs(found[fits] @ found[fits].T - expected[fits] @ expected[fits].T).max()
    print(f"{name}: {len(texts):,} texts, cosines within {error:.1e}")
    ways = [partial(peer.encode, batch_size=size, normalize_embeddings=True) for peer in peers for size in (256, 1024)]
    best = max(ways, key=lambda way: rate(way, texts[:4096]))
    for size in None, 32, 1:
        theirs, ours = rate(best, texts, size), rate(encoder.embed, texts, size)
        print(f"  {size or 'all':>3} a call: {ours:,.0f} texts/s, {ours / theirs:.1f}x the peer's best, {theirs:,.0f}")
    augmenter = varitext.Augmenter(encoder=args.model, device=args.device)
    kept = len(augmenter.augment(texts)) / len(texts) - 1

    def on_threads(some: list[str]) -> None:
        with ThreadPoolExecutor(args.workers) as pool:
            list(pool.map(augmenter.augment, [some[worker :: args.workers] for worker in range(args.workers)]))

    alone, together = kept * rate(augmenter.augment, texts), kept * rate(on_threads, texts)
    print(f"  Augmenter: {alone:,.0f} kept copies/s, {together:,.0f} on {args.workers} threads; {kept:.2f} a text")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("--texts", type=Path, nargs="+", help="one text a line (default: invented sentences)")
    parser.add_argument("--rows", type=int, default=100_000, help="at most a million")
    parser.add_argument("--device", default="cuda:0")
    parser.add_argument("--workers", type=int, default=4, help="threads that call the Augmenter, as in a job")
    args = parser.parse_args()
    print(torch.cuda.get_device_name(args.device) if args.device.startswith("cuda") else args.device)
    for file in args.texts or ():
        measure(file.name, list(dict.fromkeys(file.read_text(encoding="utf-8").splitlines()))[: args.rows], args)
    if not args.texts:
        measure("Invented sentences", invented_texts(min(args.rows, 1_000_000)), args)


if __name__ == "__main__":
    main()
