"""Sets up what a policy learns on: the texts in three parts, the classifier, and the environment."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from varitext.agent.environment import Environment, Rules
from varitext.agent.observer import Observer
from varitext.classifier.features import head_inputs
from varitext.config.policy import Training
from varitext.config.settings import Settings
from varitext.edits._editor import Editor
from varitext.encoder import load_encoder
from varitext.errors import UserError
from varitext.models.lanes import on_one_core
from varitext.policy.corpus import LONGEST_TEXT, Example, Sample
from varitext.policy.head import fit_head
from varitext.tables.batch import Batch
from varitext.text.chance import derive_all
from varitext.text.labels import Labels
from varitext.text.texts import Texts, row_digests

Progress = Callable[[str], object]

USUAL_EDITS = ("dropout", "shuffle", "substitute", "inject")
FEWEST_TEXTS, MOST_CLASSES = 20, 1000
_EMBEDDED_AT_ONCE = 1024
_IMITATED = 2000  # Texts on which a head learns to imitate a --classifier, for the forecasts.


class Task(NamedTuple):
    environment: Environment
    classes: list[str]
    training: list[Example]
    checking: list[Example]  # These choose the head's penalty, and when to stop.
    testing: list[Example]  # These choose nothing.


def set_up(sample: Sample, settings: Settings, training: Training, progress: Progress) -> Task:
    """`settings` are resolved, and those of the random mode."""
    assert settings.encoder and settings.edits and settings.min_similarity is not None
    held = min(training.held_out, len(sample.examples) // 5)
    testing, checking, rest = sample.examples[:held], sample.examples[held : 2 * held], sample.examples[2 * held :]
    encoder, classifier = load_encoder(settings.encoder, settings.device, settings.precision), None
    if training.classifier:
        from varitext.models.sequence_classifier import load_classifier

        classifier = load_classifier(training.classifier, settings.device)
    observer, classes = Observer(encoder, classifier), classifier.classes if classifier else classes_of(sample)
    fitted, inputs, targets = checking + rest[: _IMITATED if classifier else None], [], []
    for start in range(0, len(fitted), _EMBEDDED_AT_ONCE):
        progress(f"Fitting the head: {start:,}/{len(fitted):,} texts")
        part = fitted[start : start + _EMBEDDED_AT_ONCE]
        inputs.append(head_inputs(np.stack(observer.embed(sides_of(part)), axis=1)))
        targets.append(observer.see(sides_of(part)).predictions if classifier else _targets(part, classes))
    x, y = np.concatenate(inputs), np.concatenate(targets, dtype=np.float32)
    observer.head = on_one_core(lambda: fit_head(x[held:], y[held:], x[:held], y[:held]))
    edits = training.edits or tuple(name for name in USUAL_EDITS if name in settings.edits)
    rules = Rules(edits, training.steps, training.strength, settings.min_similarity, training.allow_flips)
    return Task(Environment(Editor(settings), observer, rules), classes, rest, checking, testing)


def check_sample(sample: Sample, training: Training) -> None:
    """Refuses, before any model is loaded, a sample that nothing can be learned from."""
    if len(sample.examples) < FEWEST_TEXTS:
        kind = "distinct texts" if training.classifier else "distinct texts with a label"
        long = f" ({sample.too_long:,} are over the limit of {LONGEST_TEXT:,} bytes)" if sample.too_long else ""
        raise UserError(
            f"A policy needs at least {FEWEST_TEXTS} {kind}, and the input's {sample.rows:,} rows give "
            f"{len(sample.examples)}{long}. Give more, or check --split, --only and --skip."
        )
    if training.classifier and len(sample.text_columns) > 2:
        raise UserError("A --classifier reads one text or a pair. Give --text-column at most twice.")
    count = len(classes_of(sample))
    if not training.classifier and not 2 <= count <= min(MOST_CLASSES, 0.6 * len(sample.examples)):
        raise UserError(
            f"The column {sample.label_column!r} has {count:,} distinct {'value' if count == 1 else 'values'} in "
            f"{len(sample.examples):,} texts. A classifier needs 2 to {MOST_CLASSES:,} classes, with several texts "
            "each. Check --label-column, or give a fine-tuned model with --classifier."
        )


def classes_of(sample: Sample) -> list[str]:
    return sorted({name for example in sample.examples for name in example.labels})


def sides_of(examples: Sequence[Example]) -> list[Texts]:
    return [Texts.from_list(side) for side in zip(*(example.texts for example in examples), strict=True)]


def as_batch(examples: Sequence[Example], editor: Editor, seed: int) -> Batch:
    sides = sides_of(examples)
    labels = Labels(np.arange(len(examples), dtype=np.int32), [example.labels for example in examples])
    return Batch([editor.read(side, labels) for side in sides], derive_all(row_digests(sides), seed))


def _targets(examples: Sequence[Example], classes: list[str]) -> np.ndarray:
    """A text with several labels shares its probability among them."""
    place = {name: number for number, name in enumerate(classes)}
    targets = np.zeros((len(examples), len(classes)), np.float32)
    for row, example in enumerate(examples):
        targets[row, [place[name] for name in example.labels]] = 1
    return targets / targets.sum(axis=1, keepdims=True)
