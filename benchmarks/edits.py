"""Each edit through Augmenter on one core, beside nlpaug and fast-aug; one text a call; and the first copy.

python -m benchmarks.edits DATA_DIR
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks import corpora
from benchmarks.peers import EDITS, STRENGTH, fast_aug_rate, nlpaug_edit
from benchmarks.timing import cpu_seconds, print_table
from varitext import Augmenter

COPIES = 4
FIRST_COPY = (
    "import time; start = time.perf_counter(); import varitext;"
    "varitext.Augmenter(no_filter=True).augment(['The children bought cars']); print(time.perf_counter() - start)"
)


def rate(work: Callable[[], int], rounds: int = 5) -> float:
    """Copies a second of CPU time, at best. `work` returns how many it made."""
    return work() / cpu_seconds(work, rounds)


def compare(edit: str, texts: list[str], few: list[str]) -> list[object]:
    """Only varitext's distinct copies count; a peer's count even where they repeat or change nothing."""
    augmenter, theirs = Augmenter(edits=[edit], no_filter=True), nlpaug_edit("substitute" if edit == "inject" else edit)
    ours = rate(lambda: augmenter.augment(texts).num_rows - len(texts))
    single = rate(lambda: sum(len(augmenter.copies(text)) for text in few))
    tabled = rate(lambda: sum(augmenter.augment([text]).num_rows - 1 for text in few))
    peer = rate(lambda: len([theirs(text) for text in few for _ in range(COPIES)]), rounds=2)
    name = {"dropout": "WordsRandomDelete", "shuffle": "WordsRandomSwap"}.get(edit)
    fast = name and ours / fast_aug_rate([(name, STRENGTH)], texts)
    return [ours, ours / peer, fast, single / peer, tabled / peer]


def rows(data: Path, names: list[str]) -> Iterator[list[object]]:
    for name in names:
        texts = corpora.texts(data, name)
        for edit in EDITS:
            yield [name, edit, *compare(edit, texts, texts[: 20 if name == "IMDb" else 150])]


def first_copy(cache: str) -> float:
    return float(
        subprocess.check_output([sys.executable, "-c", FIRST_COPY], env=os.environ | {"NUMBA_CACHE_DIR": cache})
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--corpora", default="SST-2,BANKING77,GoEmotions,SUBJ,IMDb")
    args = parser.parse_args()
    header = ["Corpus", "Edit", "Copies a second", "x nlpaug", "x fast-aug", "copies, x nlpaug", "augment, x nlpaug"]
    print_table(header, rows(args.data, args.corpora.split(",")))
    with tempfile.TemporaryDirectory() as cache:
        fresh, later = first_copy(cache), min(first_copy(cache) for _ in range(3))
    print(f"From import to the first copy: {later:.2f} s; on a fresh install {fresh:.1f} s")


if __name__ == "__main__":
    main()
