"""Finding the column that names each row's split by its values, whatever it is called."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

import pyarrow as pa

from varitext.errors import UserError
from varitext.formats.schemas import name_key
from varitext.formats.splits import canonical

HELD_OUT = ("test", "validation")
_MOST_VALUES = 12
_MANY, _OTHER, _BLANK = "many", "other", "blank"


def observe_splits(table: pa.Table, text: Collection[str], evidence: Counter[str]) -> None:
    """Note, as "split/KIND/COLUMN", the kinds of value in each column of few different texts."""
    for field, column in zip(table.schema, table.columns, strict=True):
        name, kind = name_key(field.name), field.type.value_type if pa.types.is_dictionary(field.type) else field.type
        if (
            kind not in (pa.string(), pa.large_string())
            or name in map(name_key, text)
            or f"split/{_MANY}/{name}" in evidence
        ):
            continue
        if len(values := column[:100].unique()) <= _MOST_VALUES:
            values = column.unique()
        for split in {_MANY} if len(values) > _MOST_VALUES else set(map(_kind, values.to_pylist())):
            evidence[f"split/{split}/{name}"] = 1


def marks_test_rows(names: Collection[str], evidence: Mapping[str, int]) -> dict[str, set[str]]:
    """Those of the columns that have few values, and a test or validation split among them; each with its kinds."""
    seen = defaultdict(set)
    for key in evidence:
        if key.startswith("split/"):
            _, kind, column = key.split("/", 2)
            seen[column].add(kind)
    return {name: kinds for name in names if (kinds := seen[name_key(name)]) & {*HELD_OUT} and _MANY not in kinds}


def split_column(names: Collection[str], evidence: Mapping[str, int], where: str) -> str | None:
    """The one among these columns that holds test or validation rows, beside training rows and nothing else."""
    found = {
        name: kinds
        for name, kinds in marks_test_rows(names, evidence).items()
        if "train" in kinds or kinds - {*HELD_OUT} == {_BLANK}
    }
    if len(found) > 1 or any(_OTHER in kinds for kinds in found.values()):
        raise UserError(
            f"The values of {' and '.join(map(repr, found))} in {where} may mark test rows, which must get no copies. "
            f"If so, give --split-column {next(iter(found))}. If not, give --split all."
        )
    return next(iter(found), None)


def _kind(value: str | None) -> str:
    split = canonical((value or "").strip())
    return split if split in ("train", *HELD_OUT) else _OTHER if split else _BLANK
