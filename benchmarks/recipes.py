"""Looks for a few-shot recipe on validation rows (`search`), and scores one on the test sets (`test`)."""

import argparse
import tomllib
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.papers.protocol import load, parser_for, sample
from benchmarks.papers.sda import trained_policy
from benchmarks.timing import print_table
from varitext import Augmenter
from varitext.evaluation.arms import BASELINE, Arm
from varitext.evaluation.evaluate import open_learner
from varitext.evaluation.examples import Examples
from varitext.evaluation.experiment import Experiment
from varitext.evaluation.intervals import Pair, paired_interval
from varitext.evaluation.options import EvaluateOptions
from varitext.evaluation.trials import Fold, plan_folds
from varitext.settings import ENGLISH_ENCODER, Settings

# Rows per class and draws of them, so that each corpus costs about as much.
SEARCH = {"TREC": (20, 3), "SST-2": (20, 5), "BANKING77": (5, 1)}
ALL_FOUR = "substitute,dropout,inject,shuffle"
CANDIDATES = [
    *({"edits": edits, "strength": s} for edits in ALL_FOUR.split(",") for s in (0.2, 0.6)),
    {"edits": ALL_FOUR, "strength": 0.2},
    {"edits": ALL_FOUR, "strength": 0.2, "min_similarity": 0.8},
]
LOSSES = [(0.0, 0.0), (0.5, 0.0), (0.8, 0.0), (0.5, 3.0), (0.5, 30.0)]  # Original weight, consistency.


def prepare(args: argparse.Namespace, train: pa.Table, test: pa.Table) -> Experiment:
    shared = Settings(device=args.device, precision=args.precision)
    options = EvaluateOptions(learner=args.learner, model=args.model, updates=args.updates)
    return Experiment(Examples.of(train, test, shared), shared, open_learner(options, shared, args.cache), args.cache)


def validation_gains(experiment: Experiment, settings: Settings, fold: Fold) -> list[float]:
    arms = [Arm(settings.replace(original_weight=weight), consistency) for weight, consistency in LOSSES]
    outcomes = experiment.run([BASELINE, *arms], fold, (1, 10, 100, 1000) if experiment.learner.tuned == "C" else ())
    return [outcomes[arm].validation_score - outcomes[BASELINE].validation_score for arm in arms]


def search(args: argparse.Namespace) -> None:
    """The trials have no test rows."""
    prepared = []
    for corpus in args.corpora:
        experiment = prepare(args, *load(args.data, corpus))
        shots, draws = SEARCH[corpus]
        fold = plan_folds(experiment.examples, draws, shots, seed=1)[0]
        prepared.append((experiment, [trial._replace(test=trial.test[:0]) for trial in fold]))

    def row(name: str, gains: list[list[float]]) -> list[str]:
        return [name, *(f"{np.mean(own):+.1f} ({' '.join(f'{g:+.1f}' for g in own)})" for own in np.transpose(gains))]

    def rows():
        for candidate in CANDIDATES:
            settings = Settings.from_dict({"min_similarity": None, "device": args.device} | candidate)
            name = ", ".join(f"{key} {value}" for key, value in candidate.items())
            yield row(name, [validation_gains(experiment, settings, fold) for experiment, fold in prepared])
        gains = []
        for experiment, (first, *_) in prepared:
            policy = trained_policy(experiment.examples.table.take(first.train), args.cache, 256, args.device)
            settings = Settings.from_dict({"policy": policy, "copies": 2, "device": args.device})
            gains.append(validation_gains(experiment, settings, [first]))
        yield row("policy, 2 copies, first draw", gains)

    print(f"Gain on validation rows: the mean ({' '.join(args.corpora)})\n")
    print_table(["Copies", *(f"weight {weight:g}, consistency {term:g}" for weight, term in LOSSES)], rows())


def perturbed(table: pa.Table, edits: str) -> pa.Table:
    """Each text with its first copy in its place, where it has one."""
    copies = Augmenter(edits=edits, copies=1, min_similarity=None, seed=99).run(table).copies
    edited = dict(zip(map(int, copies["aug_parent"].to_pylist()), copies["text"].to_pylist(), strict=True))
    texts = [edited.get(row, text) for row, text in enumerate(table["text"].to_pylist())]
    return pa.table({"text": texts, "label": table["label"]})


def test(args: argparse.Namespace) -> None:
    arm = Arm(Settings.from_dict(tomllib.loads(args.recipe.read_text()) | {"device": args.device}), args.consistency)
    measured: list[list[tuple[float, float]]] = []

    def rows():
        for corpus in args.corpora:
            train, clean = load(args.data, corpus)
            clean = sample(clean, args.test_rows)
            tests = [clean, *(perturbed(clean, edits) for edits in args.perturb)]
            experiment = prepare(args, train, pa.concat_tables(tests))
            for shots in args.shots:
                (fold,) = plan_folds(experiment.examples, args.seeds, shots)
                outcomes = experiment.run([BASELINE, arm], fold)
                pairs, cells, own = experiment.pairs(fold, outcomes[BASELINE], outcomes[arm]), [], []
                for part in np.split(np.arange(len(fold[0].test)), len(tests)):
                    parts = [Pair(*(column[part] for column in pair)) for pair in pairs]
                    baseline = 100 * np.mean([pair.baseline == pair.truth for pair in parts])
                    gain, low, high = paired_interval("accuracy", parts)
                    cells += [f"{baseline:.1f}", f"{gain:+.1f} ({low:+.1f} to {high:+.1f})"]
                    own.append((baseline, gain))
                measured.append(own)
                yield [corpus, shots, *cells]
        yield ["Mean", "", *(cell for b, g in np.mean(measured, axis=0) for cell in (f"{b:.1f}", f"{g:+.1f}"))]

    columns = [cell for name in ("clean", *args.perturb) for cell in (f"Baseline, {name}", "Gain")]
    print_table(["Corpus", "Rows per class", *columns], rows())


def main() -> None:
    parser = parser_for(__doc__, tuple(SEARCH), ENGLISH_ENCODER)
    parser.add_argument("step", choices=("search", "test"))
    parser.add_argument("--learner", choices=("linear", "finetune"), default="linear")
    parser.add_argument("--updates", type=int)
    parser.add_argument("--recipe", type=Path, default=Path(__file__).parent.parent / "examples/few-shot.toml")
    parser.add_argument("--consistency", type=float, default=0.0)
    parser.add_argument("--shots", type=int, nargs="+", default=[5, 20, 50])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--test-rows", type=int, help="a sample of each test set (default: all)")
    parser.add_argument("--perturb", nargs="*", default=[ALL_FOUR], help="edits for perturbed test sets")
    args = parser.parse_args()
    {"search": search, "test": test}[args.step](args)


if __name__ == "__main__":
    main()
