"""Slot F1 on SNIPS of a fine-tuned tagger: with `entity`, and on real noise after training on noisy copies.

python -m benchmarks.noise.slots DATA_DIR [entities|noise] --cache DIR --test [--shots SENTENCES ...] [--updates N]
"""

import difflib
import functools
import random
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import varitext
from benchmarks.peers import ENCODER
from benchmarks.teaching.draws import Bench, run_parts
from benchmarks.teaching.linear import report
from pipelines import cli
from varitext.config.settings import Settings
from varitext.evaluation.arms import Arm
from varitext.evaluation.entities import encode, tag_classes, tallies
from varitext.evaluation.experiment import Problem
from varitext.evaluation.families import Families
from varitext.evaluation.finetuning import FineTuner
from varitext.evaluation.metrics import ENTITY_F1, score
from varitext.tables.tag_schemes import entities

EXAMPLES = Path(__file__).parents[2] / "examples"
CASED = "distilbert/distilbert-base-cased"
NOISES = ("allcaps", "misspellings", "abbreviations")
NAMED = re.compile("artist|album|track|_name|city|state|country|poi|playlist$|service")
Sentence = tuple[list[str], list[str]]


@functools.cache
def sentences(data: Path, split: str) -> list[Sentence]:
    words, tags = ((data / "real/snips" / split / name).read_text().splitlines() for name in ("seq.in", "seq.out"))
    return [(one.split(), other.split()) for one, other in zip(words, tags, strict=True)]


def as_table(rows: list[Sentence]) -> pa.Table:
    return pa.table({"tokens": [row[0] for row in rows], "tags": [row[1] for row in rows]})


def names_in(rows: list[Sentence]) -> pa.Table:
    found = [(kind, " ".join(words[first:end])) for words, tags in rows for first, end, kind in entities(tags)]
    return pa.table(list(map(list, zip(*found, strict=True))), ["type", "text"])


def drawn(bench: Bench, size: int, seed: int) -> tuple[list[Sentence], list[Sentence], list[Sentence]]:
    """The rows to train on, the other training rows, and the test rows."""
    rows = list(sentences(bench.args.data, "train"))
    random.Random(2 * seed + bench.args.test).shuffle(rows)
    test, rows = (sentences(bench.args.data, "test"), rows) if bench.args.test else (rows[:700], rows[700:])
    return rows[:size], rows[size:], test


def copies_by_run(rows: list[Sentence], held_out: list[Sentence], names: pa.Table | None, *flags: object) -> tuple:
    """Each with its parent's number, and the original weight."""
    with tempfile.TemporaryDirectory() as folder:
        tables = {"train": as_table(rows).append_column("row", [range(len(rows))]), "held": as_table(held_out)}
        for name, table in (tables | ({"names": names} if names else {})).items():
            pq.write_table(table, f"{folder}/{name}.parquet")
        line = ["run", f"{folder}/train.parquet", "--held-out", f"{folder}/held.parquet", "--output", f"{folder}/out"]
        line += ["--ordinary-columns", "row", *["--gazetteer", f"{folder}/names.parquet"] * bool(names)]
        assert cli.main([*line, *map(str, flags)]) == 0
        made = varitext.load(f"{folder}/out").to_arrow().sort_by("row").to_pylist()
    copies = [(row["row"], (row["tokens"], row["tags"])) for row in made if row["aug_kind"] == "augmented"]
    return copies, min(row["aug_weight"] for row in made if row["aug_kind"] == "original")


def f1_after(
    tuner: FineTuner, rows: list[Sentence], made: tuple, tests: list[list[Sentence]], seed: int
) -> list[float]:
    (copies, weight), asked = made, [row for test in tests for row in test]
    every = [*rows, *(copy for _, copy in copies), *asked]
    texts, found = [" ".join(words) for words, _ in every], [entities(tags) for _, tags in every]
    tags = encode(texts, found, classes := tag_classes(found))
    parents, texts = np.array([*range(len(rows)), *(parent for parent, _ in copies)]), [(text,) for text in texts]
    families = Families(texts[: len(parents)], parents * 0, parents, np.ones(len(rows)), tags=tags[: len(parents)])
    arm = Arm(Settings(edits="typo", original_weight=weight))
    scores = tuner.fit(Problem(families, len(classes), texts[len(parents) :], seed), [arm], tuner.tunings)
    parts = np.split(tallies(tags[len(parents) :], scores[0, 0].argmax(axis=1)), np.cumsum(list(map(len, tests)))[:-1])
    return [score(ENTITY_F1, np.zeros(len(part), int), part) for part in parts]


ENTITY_ARMS = {
    "`entities.toml`, no gazetteer": (False, "--recipe", EXAMPLES / "entities.toml"),
    "`--gazetteer`": (True,),
    "`entities.toml`, `--gazetteer`": (True, "--recipe", EXAMPLES / "entities.toml"),
}


def with_entities(bench: Bench) -> None:
    tuner = FineTuner(ENCODER, "auto", bench.args.updates, rates=[2e-4], tagging=True)
    bench.args.sets = bench.args.shots

    def scores(size: int, seed: int) -> dict[str, float]:
        rows, others, test = drawn(bench, size, seed)
        tested = {tuple(words) for words, _ in test}
        names = names_in([row for row in others if tuple(row[0]) not in tested])
        arms = {"Baseline": ([], 1.0)}
        arms |= {
            arm: copies_by_run(rows, test, names if on else None, *flags) for arm, (on, *flags) in ENTITY_ARMS.items()
        }
        return {arm: f1_after(tuner, rows, made, [test], seed)[0] for arm, made in arms.items()}

    report(bench, "Sentences", scores)


def by_nlpaug(rows: list[Sentence], copies: int, seed: int) -> tuple:
    """It knows no tags, so it gets one token at a time, and as many as varitext changes."""
    from nlpaug.augmenter import char, word

    random.seed(seed), np.random.seed(seed)
    one = {"aug_char_max": 1, "min_char": 3}
    edits = [word.SpellingAug(), char.KeyboardAug(**one), *(char.RandomCharAug(a, **one) for a in ("swap", "delete"))]

    def copy(words: list[str], edit: object) -> list[str]:
        chosen = random.sample(range(len(words)), max(1, len(words) // 2))
        return ["".join(edit.augment(w)[0].split()) or w if at in chosen else w for at, w in enumerate(words)]

    return [(at, (copy(row[0], edits[n % 4]), row[1])) for at, row in enumerate(rows) for n in range(copies)], 0.5


def real_noise(data: Path) -> dict[str, tuple[list[Sentence], list[Sentence]]]:
    """Each file, and the same sentences as SNIPS has them, in lower case and without punctuation."""
    clean, sets = {" ".join(row[0]): row for row in sentences(data, "dev")}, {}
    for name in NOISES:
        lines = [line.split("\t") for line in (data / f"real/snips-noisy/{name}.tsv").read_text().splitlines()[1:]]
        noisy = [(words, tags) for line in lines if len(words := line[1].split()) == len(tags := line[3].split())]
        nearest = (difflib.get_close_matches(" ".join(words).lower(), clean, 1, 0.6) for words, _ in noisy)
        pairs = [(row, clean[found[0]]) for row, found in zip(noisy, nearest, strict=True) if found]
        sets[name] = [row for row, _ in pairs], [row for _, row in pairs]
    for name in NOISES[1:]:  # Without the capitals and punctuation that these files have too.
        noisy, same = sets[name]
        bare = [([re.sub(r"(?<=.)[.,?!]+$", "", word.lower()) for word in words], tags) for words, tags in noisy]
        sets[f"{name} alone"] = bare, same
    return sets


def made_noise(rows: list[Sentence]) -> dict[str, tuple[list[Sentence], list[Sentence]]]:
    """For choosing among recipes: rows of the training file as people write them, with two words spoilt."""
    from nlpaug.augmenter.word import SpellingAug

    rng, wrong = random.Random(0), SpellingAug().model.dict

    def written(words: list[str], tags: list[str], spoil: Callable[[str], str]) -> Sentence:
        spoilable = [at for at, word in enumerate(words) if len(word) > 3 and word.isalpha()]
        chosen = rng.sample(spoilable, min(2, len(spoilable)))
        words = [spoil(word) if at in chosen else word for at, word in enumerate(words)]
        words = [w.capitalize() if not at or NAMED.search(tags[at]) else w for at, w in enumerate(words)]
        return [*words[:-1], words[-1] + rng.choice(["", "", ".", "?"])], tags

    ways = {
        "misspellings": lambda word: "".join(rng.choice(wrong.get(word, [word])).split()),
        "abbreviations": lambda word: rng.choice([word[:3], word[0] + re.sub("[aeiou]", "", word[1:])]),
    }
    sets = {"allcaps": ([([word.upper() for word in words], tags) for words, tags in rows], rows)}
    return sets | {name: ([written(*row, spoil) for row in rows], rows) for name, spoil in ways.items()}


def with_noise(bench: Bench) -> None:
    """snips-noisy was made from SNIPS's validation file, so no choice rests on that."""
    tuner = FineTuner(CASED, "auto", bench.args.updates, batch_size=8, rates=[1e-4], tagging=True)
    sets = real_noise(bench.args.data) if bench.args.test else made_noise(drawn(bench, 0, 0)[2][:400])
    tests, bench.args.sets = [rows for both in sets.values() for rows in both], list(sets)

    @functools.cache
    def trained(seed: int) -> dict[str, list[float]]:
        held_out = [row for test in tests for row in test]
        rows = [row for row in drawn(bench, 2400, seed)[0] if bench.args.test or row not in held_out]
        arms = {"Baseline": ([], 1.0), "nlpaug": by_nlpaug(rows, 8, seed)}
        arms["`chat.toml`"] = copies_by_run(rows, held_out, None, "--recipe", EXAMPLES / "chat.toml")
        return {arm: f1_after(tuner, rows, made, tests, seed) for arm, made in arms.items()}

    for title, side in ("Noisy", 0), ("The same sentences, clean", 1):
        places = {name: 2 * at + side for at, name in enumerate(sets)}
        report(bench, title, lambda name, seed, at=places: {arm: f1[at[name]] for arm, f1 in trained(seed).items()})


if __name__ == "__main__":
    run_parts(__doc__, {"entities": with_entities, "noise": with_noise})
