"""Labelled rows, as the learners see them, and the labels that cannot be scored."""

import dataclasses
import re
from collections import Counter

import numpy as np
import pyarrow as pa

from varitext.config.settings import Settings
from varitext.errors import UserError
from varitext.formats.column_types import is_list
from varitext.tables.balance import BETWEEN_LABELS
from varitext.tables.columns import resolve_columns
from varitext.tables.folding import KeySet, folded_keys
from varitext.tables.hashing import text_keys
from varitext.text.labels import labels_to_learn
from varitext.text.texts import Texts

MOST_CLASSES = 1000
Row = tuple[str, ...]  # One text for each text column.

_WRITTEN_LIST = re.compile(r"\[.*[, ].*\]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d*)?")


@dataclasses.dataclass(frozen=True)
class Examples:
    """`table` holds the rows that may be trained on. Given validation and test rows follow them in the other fields."""

    table: pa.Table
    texts: list[Row]
    labels: np.ndarray  # Indices into `classes`.
    classes: list[str]
    groups: np.ndarray  # The same number for texts that differ only in case, spacing or punctuation.
    held_out: KeySet = dataclasses.field(default_factory=KeySet)  # Those that a run on the training set would find.
    validation_count: int = 0

    @classmethod
    def of(
        cls,
        train: pa.Table,
        test: pa.Table | None,
        settings: Settings,
        held_out: KeySet | None = None,
        validation: pa.Table | None = None,
    ) -> "Examples":
        """Every row must have one label."""
        texts: list[Row] = []
        names, hashes = [], []
        for table in (table for table in (train, validation, test) if table is not None):
            columns = resolve_columns(table.schema, for_scoring(settings))
            texts += zip(*([text or "" for text in table[name].to_pylist()] for name in columns.text), strict=True)
            names += label_names(table, settings)
            hashes.append(text_keys(*(table[name] for name in columns.text)))
        classes, labels = np.unique(np.array(names, object), return_inverse=True)
        groups = np.unique(np.concatenate(hashes), return_inverse=True)[1]
        return cls(train, texts, labels, classes.tolist(), groups, held_out or KeySet(), len(validation or ()))

    @property
    def training_rows(self) -> np.ndarray:
        return np.arange(self.table.num_rows)

    @property
    def validation_rows(self) -> np.ndarray:
        return self.table.num_rows + np.arange(self.validation_count)

    @property
    def test_rows(self) -> np.ndarray:
        return np.arange(self.table.num_rows + self.validation_count, len(self.texts))

    def take(self, rows: np.ndarray) -> list[Row]:
        return [self.texts[row] for row in rows]


def sides_of(rows: list[Row]) -> list[Texts]:
    return [Texts.from_list(side) for side in zip(*rows, strict=True)]


def keys_of(rows: list[Row]) -> np.ndarray:
    return folded_keys(sides_of(rows)) if rows else np.zeros(0, np.uint64)


def for_scoring(settings: Settings) -> Settings:
    """Settings that ask a table for its texts and labels, and for no column that only copies need."""
    return settings.replace(label_column=settings.label_column or "label", id_column=None, only=(), skip=())


def label_names(table: pa.Table, settings: Settings, where: str = "the input") -> list[str]:
    """Each row's label, or "" where it has none."""
    columns = resolve_columns(table.schema, for_scoring(settings), where)
    if any(is_list(table.schema.field(name).type) for name in columns.text):
        raise UserError(f"The texts of {where} are lists of tokens, and evaluate classifies plain texts. Join them.")
    column = columns.label
    assert column
    labels = labels_to_learn(table, column)
    names = labels.names
    alone = {given[0] for given in names if len(given) == 1}
    for given in names:
        parts = BETWEEN_LABELS.split(given[0]) if given else []
        if (
            len(given) > 1
            or (given and _WRITTEN_LIST.fullmatch(given[0]))
            or (len(parts) > 1 and alone.issuperset(parts))
        ):
            raise UserError(
                f"The column {column!r} of {where} gives a row several labels, as in {', '.join(given)[:60]!r}, and "
                "evaluate scores one label a row. Make a yes-or-no column for a label, and name it with --label-column."
            )
    single = [as_number(given[0]) if given else "" for given in names]
    return [single[at] for at in labels.index]


def check_classes(names: list[str], where: str) -> None:
    sizes = Counter(names)
    if len(sizes) < 2:
        raise UserError(f"There is only the label {names[0][:60]!r} in {where}. Give rows of at least two classes.")
    if len(sizes) > min(MOST_CLASSES, len(names) / 2):
        raise UserError(
            f"There are {len(sizes):,} different labels on {len(names):,} rows in {where}. evaluate scores classes, at "
            f"most {MOST_CLASSES:,} and with two rows each on average. Check --label-column, or put scores into bins."
        )


def as_number(name: str) -> str:
    """A spreadsheet writes 1.0 in one file and 1 in the next."""
    return name.rstrip("0").rstrip(".") if "." in name and _NUMBER.fullmatch(name) else name
