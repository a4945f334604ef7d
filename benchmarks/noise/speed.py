"""Each noise edit beside fast-aug's character edits, and `entity` beside augmenty, in CPU time.

python -m benchmarks.noise.speed DATA_DIR [noise|entity]
"""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from benchmarks import corpora
from benchmarks.noise.slots import as_table, names_in, sentences
from benchmarks.peers import STRENGTH, fast_aug_rate
from benchmarks.timing import cpu_seconds, print_table, run_parts
from varitext import Augmenter
from varitext.tables.tag_schemes import entities

COPIES, NAMES = 4, 1_000_000
CORPORA = ("BANKING77", "GoEmotions", "SUBJ")


def rate(work: object, rounds: int = 5) -> float:
    return len(work()) / cpu_seconds(work, rounds)


def noise(data: Path) -> None:
    """From a list of texts to a list of copies. Ours count if they are new; the peer's count whatever they are."""

    def ours(edit: str, texts: list[str]) -> object:
        augmenter = Augmenter(edits=edit, copies=COPIES)
        return lambda: augmenter.augment(texts)["text"][len(texts) :].to_pylist()

    once = (0.01, 1, 1)
    peers = [
        ("CharsRandomSwap", STRENGTH, (0.01, 2, 2)),
        ("CharsRandomDelete", STRENGTH, once),
        ("CharsRandomInsert", STRENGTH, once, "en"),
        ("CharsRandomSubstitute", STRENGTH, once, "en"),
    ]
    edits, columns = ("typo", "case", "punctuation", "abbreviate", "ocr"), []
    for texts in (corpora.texts(data, name, 10_000) for name in CORPORA):
        best = fast_aug_rate(peers, texts * COPIES)
        rates = [rate(ours(edit, texts)) for edit in edits]
        columns.append([best, *(f"{each:,.0f} ({each / best:.1f}×)" for each in rates)])
    print_table(["Copies a second", *CORPORA], zip(["fast-aug's fastest", *edits], *columns, strict=True))


def entity(data: Path) -> None:
    """Both replace every entity of SNIPS's rows, with the names loaded, and each in its own form of rows."""
    import augmenty
    import spacy

    rows, rng = sentences(data, "train"), np.random.default_rng(0)
    real = names_in(rows).take(rng.integers(len(rows), size=NAMES))
    names = real.set_column(1, "text", [[f"{text}{at}" for at, text in enumerate(real["text"].to_pylist())]])
    by_type = {
        row["type"]: row["text_list"] for row in names.group_by("type").aggregate([("text", "list")]).to_pylist()
    }
    nlp, docs = spacy.blank("en"), []
    for words, tags in rows[:2000]:
        docs.append(doc := spacy.tokens.Doc(nlp.vocab, words))
        doc.ents = [spacy.tokens.Span(doc, *found) for found in entities(tags)]
    listed = {kind: [name.split() for name in texts] for kind, texts in by_type.items()}
    peer = augmenty.load("ents_replace_v1", level=1.0, ent_dict=listed, resolve_dependencies=False)
    theirs = rate(lambda: list(augmenty.docs(docs * COPIES, peer, nlp)), 2)
    with tempfile.TemporaryDirectory() as folder:
        pq.write_table(names, f"{folder}/names.parquet")
        table, found = as_table(rows), []
        for copies in (COPIES, 32):
            augmenter = Augmenter(gazetteer=f"{folder}/names.parquet", strength=1, copies=copies)
            found.append(
                [f"`entity`, {copies} copies", ours := rate(lambda a=augmenter: a.run(table).copies, 3), ours / theirs]
            )
    print_table(["", "Copies a second", "Times"], [["augmenty", theirs, None], *found])


if __name__ == "__main__":
    run_parts(__doc__, {"noise": noise, "entity": entity})
