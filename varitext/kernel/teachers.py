"""The classifiers of a run: the one that checks the copies' labels, and the one that gives soft labels."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from varitext.checks.label import Label
from varitext.config.settings import Settings
from varitext.errors import UserError
from varitext.kernel.resolving import checks_of, class_edits
from varitext.models.memo import Model
from varitext.tables.census import Census, in_order, sides_of
from varitext.tables.whole import Teacher, Whole
from varitext.text.labels import class_names
from varitext.text.texts import Texts

if TYPE_CHECKING:
    from varitext.classifier.fine_tuned import FineTuned
    from varitext.classifier.teacher import HeadTeacher, Rows

FEWEST_ROWS, FEWEST_A_CLASS = 200, 20  # A weaker head would drop the very copies that teach something.
HEAD_ROWS = 3000


def wants_a_checker(settings: Settings) -> bool:
    """Whether a head is to be fitted for the label check."""
    return not settings.classifier and Label in checks_of(settings)


def wants_lessons(settings: Settings, given: Teacher | None) -> bool:
    """Whether rows are to be made for classes, or a head is to be fitted for soft labels."""
    return bool(class_edits(settings)) or (settings.soft_labels and not given)


def fit_checker(census: Census, embed: Model) -> "HeadTeacher | None":
    """On the classes that have enough rows. Copies of the others go unchecked."""
    if census.rows is None:
        return None
    import pyarrow.compute as pc

    sizes = census.rows["class"].value_counts().to_pylist()
    classes = [size["values"] for size in sizes if size["counts"] >= FEWEST_A_CLASS]
    enough = Census(rows=census.rows.filter(pc.is_in(census.rows["class"], pa.array(classes, pa.string()))))
    sample = enough.sample(max(HEAD_ROWS, FEWEST_A_CLASS * len(classes)))
    if len(classes) < 2 or len(sample) < FEWEST_ROWS:
        return None
    from varitext.classifier.teacher import fit_teacher

    return fit_teacher(labelled_rows(sample, classes, embed), np.ones(len(sample)), classes)


def labelled_rows(sample: pa.Table, classes: list[str], embed: Model) -> "Rows":
    from varitext.classifier.teacher import Rows, as_one

    place = {name: number for number, name in enumerate(classes)}
    return Rows(*as_one(sides_of(sample), embed), np.array([place[name] for name in sample["class"].to_pylist()]))


def classes_to_teach(census: Census, need: str, fewest: int) -> list[str]:
    """Those that have a row to learn from, in the order of the sample."""
    classes = [] if census.rows is None else census.rows["class"].unique().to_pylist()
    if len(classes) < fewest:
        cause = census.fault or f"it has labelled rows of {len(classes)} class{'es' * (len(classes) != 1)}. Give more"
        raise UserError(f"{need} learns from the corpus's classes, but {cause}.")
    return classes


def fine_tuned(settings: Settings, labels: list[str]) -> "FineTuned | None":
    if not settings.classifier:
        return None
    from varitext.classifier.fine_tuned import FineTuned

    return FineTuned(settings.classifier, settings.device, labels)


def all_classes(census: Census, whole: Whole, schema: pa.Schema, settings: Settings) -> list[str]:
    """The classes as a trainer numbers them."""
    label = whole.columns.label
    if census.fault and label and settings.classifier:
        raise UserError(f"--classifier predicts one class for each row of the corpus, but {census.fault}.")
    return in_order(census.labels, class_names(schema, label) if label else ())


class Reordered:
    """A teacher whose probabilities stand in the order of `classes`, with 0 for a class that it never saw."""

    def __init__(self, teacher: Teacher, classes: list[str]) -> None:
        self._teacher, self.classes = teacher, list(dict.fromkeys([*classes, *teacher.classes]))
        self._places = [self.classes.index(name) for name in teacher.classes]

    def probabilities(self, sides: list[Texts], embed: Model) -> np.ndarray:
        every = np.zeros((sides[0].size, len(self.classes)), np.float32)
        every[:, self._places] = self._teacher.probabilities(sides, embed)
        return every
