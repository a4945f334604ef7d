"""A few labelled rows, a pool and rows to score on, and what `varitext run` makes of them."""

import argparse
import contextlib
import functools
import io
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import varitext
from benchmarks.corpora import read
from benchmarks.peers import ENCODER
from pipelines import cli
from varitext.classifier.teacher import HeadTeacher
from varitext.config.reading import ReadOptions
from varitext.encoder import load_encoder
from varitext.job.fingerprint import fingerprint
from varitext.job.shape import load_blob
from varitext.job.vectors import encoder_name
from varitext.models.store import Store
from varitext.output.folder import VECTORS, Folder
from varitext.output.manifest import read_manifest
from varitext.text.texts import Texts

MAIN = ("TREC", "SST-2", "BANKING77", "SNIPS")
POOLS = ("plain", "skewed", "90% off-topic", "all off-topic")
_POLES = ("negative", "positive")
_NAMES = {
    "TREC": ("description", "entity", "abbreviation", "human", "location", "number"),
    "SUBJ": ("subjective", "objective"),
    **dict.fromkeys(("SST-2", "CR", "MPQA"), _POLES),
}
_HELD = 1000


class Draw(NamedTuple):
    """`validation` makes every choice, and `test` is scored."""

    labelled: pa.Table
    pool: list[str]
    validation: pa.Table
    test: pa.Table


class Bench:
    """Vectors are kept in `--cache`, and each run starts with them as a rerun would."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args, self._vectors = args, args.cache / VECTORS
        self._vectors.mkdir(parents=True, exist_ok=True)
        name = encoder_name(fingerprint(varitext.Augmenter().settings, ReadOptions()))

        @functools.lru_cache(8)
        def embed(texts: tuple[str, ...]) -> np.ndarray:
            store = Store(Folder(args.cache), VECTORS, name, lambda sides: encoder.embed(sides[0].to_arrow()))
            return store([Texts.from_list(texts)])

        encoder, self.embed = load_encoder(ENCODER), lambda texts: embed(tuple(texts))

    def draw(self, name: str, shots: int, seed: int, pool: str = "plain") -> Draw:
        rng, table = np.random.default_rng([seed, self.args.test]), named_rows(self.args.data, name, "train")
        table = table.take(rng.permutation(len(table)))
        validation, table = table[:_HELD], table[_HELD:]
        on_test = self.args.test and name in (*MAIN, "BANKING20")
        test, table = (named_rows(self.args.data, name, "test"), table) if on_test else (table[:_HELD], table[_HELD:])
        labels = np.array(table["label"])
        members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
        labelled, left = np.concatenate([rows[:shots] for rows in members]), [rows[shots:] for rows in members]
        if pool == "skewed":
            sizes = np.median(list(map(len, left))) * rng.permutation(np.geomspace(1, 0.1, len(left)))
            left = [rows[: int(size)] for rows, size in zip(left, sizes, strict=True)]
        texts = table["text"].take(np.sort(np.concatenate(left))).to_pylist()
        if "off-topic" in pool:
            others = [named_rows(self.args.data, other, "train")["text"].to_pylist() for other in MAIN if other != name]
            strays = rng.permutation(np.array([text for other in others for text in other], object))[:9000]
            texts = [*texts[: 1000 * (pool == "90% off-topic")], *strays]
        return Draw(table.take(labelled), texts, validation, test)

    def run(self, draw: Draw, *options: str, pool: bool = True, cold: bool = False) -> pa.Table:
        """The output's rows; its head, if any, becomes `teacher`. The validation and test texts are held out."""
        with tempfile.TemporaryDirectory(dir=self.args.cache) as name:
            folder, held_out = Path(name), pa.concat_tables([draw.validation, draw.test])
            for stem, table in ("few", draw.labelled), ("pool", pa.table({"text": draw.pool})), ("held", held_out):
                pq.write_table(table, folder / f"{stem}.parquet")
            if not cold:
                _link(self._vectors, folder / "out" / VECTORS)
            line = ["run", folder / "few.parquet", "--held-out", folder / "held.parquet", "--output", folder / "out"]
            line += ["--unlabelled", folder / "pool.parquet"] * pool
            with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as errors:
                if cli.main([*map(str, line), *options]):
                    raise SystemExit(errors.getvalue())
            _link(folder / "out" / VECTORS, self._vectors)
            if teacher := read_manifest(output := Folder(folder / "out")).teacher:
                self.teacher = HeadTeacher.decode(load_blob(output, teacher))
            return varitext.load(folder / "out").to_arrow()


def run_parts(description: str | None, parts: dict[str, Callable[[Bench], object]]) -> None:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA_DIR")
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--cache", type=Path, required=True, help="a folder for vectors")
    parser.add_argument("--test", action="store_true", help="score on the test files, not on rows of the training file")
    parser.add_argument("--sets", nargs="+", default=MAIN)
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--first-draw", type=int, default=0)
    parser.add_argument("--shots", type=int, nargs="+", default=[5, 20])
    parser.add_argument("--updates", type=int, help="of a fine-tuned tagger")
    bench = Bench(parser.parse_args())
    for name in bench.args.parts or parts:
        parts[name](bench)


@functools.cache
def named_rows(data: Path, name: str, split: str) -> pa.Table:
    if name == "BANKING20":
        table = named_rows(data, "BANKING77", split)
        labels = np.array(table["label"])
        return table.filter(np.isin(labels, np.random.default_rng(0).permutation(np.unique(labels))[:20]))
    table = read(data, name, split)
    labels = [_NAMES[name][int(label)] if name in _NAMES else label for label in table["label"].to_pylist()]
    return pa.table({"text": [text or "" for text in table["text"].to_pylist()], "label": labels})


def _link(source: Path, target: Path) -> None:
    target.mkdir(parents=True, exist_ok=True)
    for block in source.glob("*"):
        with contextlib.suppress(FileExistsError):
            os.link(block, target / block.name)
