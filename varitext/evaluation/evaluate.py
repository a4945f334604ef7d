"""`varitext evaluate`, from the user's files to the verdict."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from tqdm import tqdm

from varitext.config.evaluation import EvaluateOptions
from varitext.config.reading import ReadOptions
from varitext.config.settings import Settings
from varitext.evaluation import results
from varitext.evaluation.arms import grid, shared_settings
from varitext.evaluation.examples import Examples
from varitext.evaluation.reading import read_examples
from varitext.evaluation.trials import Fold, plan_folds
from varitext.evaluation.wording import Figures
from varitext.kernel.resolving import resolved
from varitext.languages.detection import detect_language

if TYPE_CHECKING:
    from varitext.evaluation.experiment import Learner


def evaluate(options: EvaluateOptions, given: Mapping[str, Any], reading: ReadOptions) -> Figures:
    """`given` holds those options of `run` that the user set. Writes the results into `options.output`."""
    assert options.output
    folder, shared = results.claim(options.output), shared_settings(given)
    notes: list[str] = []
    examples, overlap = read_examples(options, shared, reading, notes)
    folds = plan_folds(examples, options.seeds, options.shots, shared.seed)
    language = shared.language or detect_language(
        [text for row in examples.take(folds[0][0].train[:1200]) for text in row]
    )
    shared, arms = resolved(shared, language), grid(given, options, language)
    notes += _caveats(examples, options, folds, bool(given.get("policy")))

    # torch takes seconds to import, and a mistake in the input should not wait for it.
    from varitext.evaluation.comparison import Comparison
    from varitext.evaluation.experiment import Experiment

    learner = open_learner(options, shared, folder / results.CACHE)
    experiment = Experiment(examples, shared, learner, folder / results.CACHE, options.metric)
    comparison = Comparison(experiment, arms, folds, options.search_rows)
    with _progress("searching", (len(arms) + 1) * sum(map(len, comparison.samples))) as bar:
        comparison.search(bar.update)
    with _progress("confirming", (len(comparison.kinds) + 1) * sum(map(len, folds))) as bar:
        comparison.confirm(bar.update)

    first = experiment.copier.families(comparison.recommended().settings, folds[0][0].train)
    if len(first.texts) < 1.5 * first.originals:
        made = f"{len(first.texts) - first.originals:,} copies of {first.originals:,} originals"
        notes.append(f"The recipe makes only {made}. `varitext preview` shows why.")
    data = {
        "protocol": "test" if options.test else "hold-out" if len(folds) == 1 else "cross-validation",
        "folds": len(folds),
        "seeds": options.seeds,
        "shots": options.shots,
        "classes": examples.classes,
        "training_rows": len(folds[0][0].train),
        "search_rows": len(comparison.samples[0][0].train),
        "validation_rows": len(folds[0][0].validation),
        "test_rows": len(np.unique(np.concatenate([fold[0].test for fold in folds]))),
        "test_rows_in_training": overlap,
    }
    about = {"model": options.model or shared.encoder, "tuned": learner.tuned, "tunings": list(learner.tunings)}
    figures = {"format_version": results.FORMAT_VERSION} | comparison.figures()
    figures |= {"data": data, "learner": learner.described | about, "notes": notes}
    results.write_results(folder, figures, comparison.recommended(), reading)
    return figures


def open_learner(options: EvaluateOptions, settings: Settings, cache: Path) -> "Learner":
    model = options.model or settings.encoder
    assert model
    if options.learner == "finetune":
        from varitext.evaluation.finetuning import FineTuner

        return FineTuner(model, settings.device, options.updates, options.batch_size, options.numbers("learning_rates"))
    from varitext.evaluation.cache import CachedEncoder
    from varitext.evaluation.linear import LinearLearner

    return LinearLearner(CachedEncoder(model, cache, settings.device, settings.precision), options.updates)


def _caveats(examples: Examples, options: EvaluateOptions, folds: list[Fold], policy: bool) -> list[str]:
    notes, sizes = [], np.bincount(examples.labels[folds[0][0].train], minlength=len(examples.classes))
    if options.shots and (short := int((sizes < options.shots).sum())):
        notes.append(f"{short} of the {len(sizes)} classes have fewer than {options.shots} rows to train on.")
    if policy and not options.test:
        notes.append("If the policy was trained on these rows, it has seen those that are tested. --test avoids that.")
    return notes


def _progress(stage: str, total: int) -> tqdm:
    """A bar on a terminal, and in a log a line every half minute at most."""
    return tqdm(desc=stage, total=total, unit="arm", mininterval=1 if sys.stderr.isatty() else 30, smoothing=0)
