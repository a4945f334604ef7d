"""`varitext evaluate`, from the user's files to the verdict."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from tqdm import tqdm

from varitext.config.evaluation import EvaluateOptions
from varitext.config.options import flag
from varitext.config.reading import ReadOptions
from varitext.config.settings import Settings
from varitext.edits.describe import readable_names
from varitext.errors import UserError
from varitext.evaluation import results
from varitext.evaluation.arms import grid, shared_settings
from varitext.evaluation.examples import Examples
from varitext.evaluation.metrics import ENTITY_F1
from varitext.evaluation.noise import noise_settings, with_noise, without_noise_options
from varitext.evaluation.reading import read_examples
from varitext.evaluation.recipe import recipe_text
from varitext.evaluation.sources import read_sources
from varitext.evaluation.trials import Fold, plan_folds
from varitext.evaluation.wording import Figures, surprises
from varitext.kernel.resolving import asks_llm, class_edits, resolved
from varitext.languages.detection import detect_language
from varitext.llm.account import in_words
from varitext.llm.asking import language_model
from varitext.tables.whole import columns_of

if TYPE_CHECKING:
    from varitext.evaluation.experiment import Learner


def evaluate(options: EvaluateOptions, given: Mapping[str, Any], reading: ReadOptions) -> Figures:
    """`given` holds those options of `run` that the user set. Writes the results into `options.output`."""
    assert options.output
    given, noise_options = without_noise_options(options, given)
    folder, shared = results.claim(options.output), shared_settings(given)
    notes: list[str] = []
    if options.noise:
        noise_settings(options, shared, noise_options)  # A wrong name need not wait for the rows.
    examples, overlap = read_examples(options, shared, reading, notes)
    folds = plan_folds(examples, options.seeds, options.shots, shared.seed)
    language = shared.language or detect_language(
        [text for row in examples.take(folds[0][0].train[:1200]) for text in row]
    )
    columns = columns_of(examples.table, shared)
    tagging, metric = bool(columns.tags), _metric(options, shared, bool(columns.tags))
    named = not tagging and any(readable_names(examples.classes))
    describable = bool(shared.label_descriptions) or (named and len(columns.edited) == 1)
    shared, arms = resolved(shared, language), grid(given, options, language, describable, tagging)
    sources = read_sources(shared, reading, columns.text, str(folder))
    notes += _caveats(examples, options, folds, given)
    if not describable and ("describe" in shared.edit_names or not (named or tagging or given.get("edits"))):
        notes.append("describe was not tried. It needs rows of one text, and named labels or --label-descriptions.")
    if options.noise:
        examples, folds = with_noise(examples, folds, noise_settings(options, shared, noise_options), notes)

    if asks_llm(shared):
        language_model(shared).open_account()
        language_model(shared).check(again=True)

    # torch takes seconds to import, and a mistake in the input should not wait for it.
    from varitext.evaluation.comparison import Comparison
    from varitext.evaluation.experiment import Experiment

    learner = open_learner(options, shared, folder / results.CACHE, tagging)
    experiment = Experiment(examples, shared, learner, folder / results.CACHE, metric, sources)
    # Before the search, so that an arm that cannot be made stops it at once.
    first_of_entity = [arm for arm in arms if arm.settings and arm.settings.swaps_entities][:1]
    taught = [
        note
        for arm in [arm for arm in arms if not arm.searched] + first_of_entity
        for note in experiment.families(arm, folds[0][0]).notes
    ]
    notes += [f"In the first trial: {note}" for note in dict.fromkeys(taught)]
    comparison = Comparison(experiment, arms, folds, options.search_rows)
    searched = len(comparison.grid) + bool(comparison.grid)
    with _progress("searching", searched * sum(map(len, comparison.samples))) as bar:
        comparison.search(bar.update)
    with _progress("confirming", (len(comparison.kinds) + 1) * sum(map(len, folds))) as bar:
        comparison.confirm(bar.update)

    figures: Figures = {"format_version": results.FORMAT_VERSION} | comparison.figures()
    recommended = comparison.best(figures["recommended"])
    first = experiment.families(recommended, folds[0][0])
    if recommended.searched and len(first.texts) < 1.5 * first.heads:
        made = f"{len(first.texts) - first.heads:,} copies of {first.heads:,} originals"
        notes.append(f"The recipe makes only {made}. `varitext preview` shows why.")
    if asks_llm(shared):
        notes.append(f"Language model: {in_words(language_model(shared).account.totals())}.")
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
        "validation_given": bool(options.validation),
        "noise": list(options.noise),
        "unlabelled_rows": sources.pool_rows,
    }
    model = None if options.learner == "tfidf" else options.model or shared.encoder
    about = {"model": model, "tuned": learner.tuned, "tunings": list(learner.tunings)}
    figures |= {"data": data, "learner": learner.described | about, "notes": notes}
    notes += surprises(figures, bool(options.test and not (options.validation or options.noise)))
    results.write_results(folder, figures, recipe_text(figures, recommended, shared, reading))
    return figures


def open_learner(options: EvaluateOptions, settings: Settings, cache: Path, tagging: bool = False) -> "Learner":
    if options.learner == "tfidf":
        from varitext.evaluation.tfidf import TfidfLearner

        return TfidfLearner(options.updates)
    model = options.model or settings.encoder
    assert model
    if options.learner == "finetune":
        from varitext.evaluation.finetuning import FineTuner

        return FineTuner(
            model, settings.device, options.updates, options.batch_size, options.numbers("learning_rates"), tagging
        )
    if tagging:
        from varitext.evaluation.tagger import LinearTagger

        return LinearTagger(model, settings.device, settings.precision, options.updates)
    from varitext.evaluation.cache import cached_encoder
    from varitext.evaluation.linear import LinearLearner

    return LinearLearner(cached_encoder(model, cache, settings.device, settings.precision), options.updates)


def _metric(options: EvaluateOptions, shared: Settings, tagging: bool) -> str:
    """Refuses what does not suit the task."""
    if not tagging and options.metric == ENTITY_F1:
        raise UserError("--metric entity-f1 is for tokens with tags. Name them with --text-column and --tags-column.")
    unsuited = {
        f"--metric {options.metric}": options.metric not in (None, ENTITY_F1),
        "--learner tfidf": options.learner == "tfidf",
        "--consistency": options.consistency,
        **{
            flag(name): getattr(shared, name)
            for name in ("soft_labels", "classifier", "balance", "unlabelled", "label_descriptions")
        },
        **{f"The edit {name}": True for name in class_edits(shared)},
    }
    for name in filter(unsuited.get, unsuited) if tagging else ():
        raise UserError(f"{name} is for rows with one label, and these have a tag for each token. Leave it out.")
    return options.metric or (ENTITY_F1 if tagging else "accuracy")


def _caveats(examples: Examples, options: EvaluateOptions, folds: list[Fold], given: Mapping[str, Any]) -> list[str]:
    notes, sizes = [], np.bincount(examples.labels[folds[0][0].train], minlength=examples.labels.max() + 1)
    if options.shots and (short := int((sizes < options.shots).sum())):
        notes.append(f"{short} of the {len(sizes)} classes have fewer than {options.shots} rows to train on.")
    if given.get("policy") and not options.test:
        notes.append("If the policy was trained on these rows, it has seen those that are tested. --test avoids that.")
    if given.get("classifier"):
        notes.append("If the classifier was trained on the validation or test rows, the gain is too high.")
    return notes


def _progress(stage: str, total: int) -> tqdm:
    """A bar on a terminal, and in a log a line every half minute at most."""
    interval = 1 if sys.stderr.isatty() else 30
    return tqdm(desc=stage, total=total, unit="arm", mininterval=interval, smoothing=0, disable=not total)
