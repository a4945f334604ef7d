"""One schema for files whose columns differ in order, presence, spelling or width."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from varitext.config.reading import MULTILABEL, ReadOptions
from varitext.errors import UserError
from varitext.formats.column_types import common, convert, plain

# Marks text from a format without types, which does not conflict with a number in another file.
_UNTYPED = {b"varitext": b"untyped"}
_FEATURES = b"huggingface"


def name_key(name: str) -> str:
    """Equal for names that differ only in case or stray spaces."""
    return name.strip().casefold()


def untyped_field(name: str) -> pa.Field:
    return pa.field(name, pa.string(), metadata=_UNTYPED)


def untyped_table(names: Sequence[str], columns: Sequence[Any]) -> pa.Table:
    """A table of text. A column without a name is left out while it is empty, as beside a spreadsheet's last one."""
    import pyarrow.compute as pc  # Slow to import, and a data loader never reads a file.

    fields, kept = [], []
    for number, (name, column) in enumerate(zip(names, columns, strict=True), 1):
        if not name:
            column = pc.if_else(pc.equal(column, ""), None, column)
        if name or column.null_count < len(column):
            fields.append(untyped_field(name or f"column_{number}"))
            kept.append(column)
    return pa.Table.from_arrays(kept, schema=pa.schema(fields))


def tidy(table: pa.Table, url: str, options: ReadOptions) -> pa.Table:
    """A reader's table less --drop-columns, with trimmed names, plain types, and only the metadata that is used."""
    if dropped := options.dropped(table.column_names):
        table = table.select([at for at, name in enumerate(table.column_names) if name not in dropped])
    fields: dict[str, pa.Field] = {}
    for field in table.schema:
        key = name_key(field.name)
        if key in fields:
            raise UserError(
                f"{url} has two columns of one name: {fields[key].name!r} and {field.name!r}. "
                f"Rename one{', or leave it out with --drop-columns' * (fields[key].name != field.name)}."
            )
        try:
            fields[key] = pa.field(
                field.name.strip(), plain(field.type), metadata=_UNTYPED if _untyped(field) else None
            )
        except TypeError as error:
            raise UserError(f"{url}: the column {field.name!r} {error}. Leave it out with --drop-columns.") from None
    schema = _described(fields, _features(table.schema), _multilabel(table.schema))
    return table if schema.equals(table.schema, check_metadata=True) else conform(table, schema)


def unify(schemas: Mapping[str, pa.Schema]) -> pa.Schema:
    """The schema that holds every file's rows. Columns keep the place and spelling of their first appearance."""
    fields: dict[str, pa.Field] = {}
    origins: dict[str, str] = {}
    features: dict[str, tuple[str, Any, pa.DataType]] = {}
    previous = multilabel = None
    for url, schema in schemas.items():
        if previous is not None and schema.equals(previous, check_metadata=True):
            continue
        previous, known_features = schema, _features(schema)
        multilabel = multilabel or _multilabel(schema)
        for field in schema:
            key = name_key(field.name)
            known = fields.get(key, pa.field(field.name, pa.null()))
            try:
                fields[key] = _merged(known, field)
            except (TypeError, pa.ArrowInvalid):
                raise UserError(
                    f"The column {known.name!r} is {known.type} in {origins[key]}, but {field.type} in {url}. "
                    "Give it one type in both, or leave it out with --drop-columns."
                ) from None
            if fields[key].type != known.type:
                origins[key] = url
            if key in known_features:
                _keep_feature(features, key, (url, known_features[key], field.type))
    for key, (url, feature, _) in features.items():
        if _label_names(feature) and pa.types.is_string(fields[key].type):
            raise UserError(
                f"The column {fields[key].name!r} holds numbers with label names in {url}, but text in {origins[key]}. "
                "Give it one type in both."
            )
    fitting = {key: kept for key, (_, kept, type) in features.items() if type == fields[key].type or _label_names(kept)}
    return _described(fields, fitting, multilabel)


def conform(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """The table's rows in a unified schema, with nulls for the columns that it lacks."""
    present = dict(zip(map(name_key, table.column_names), table.columns, strict=True))
    columns = []
    for field in schema:
        column = present.get(name_key(field.name))
        if column is None:
            column = pa.nulls(table.num_rows, field.type)
        elif column.type != field.type:
            try:
                column = pa.chunked_array([convert(chunk, field.type) for chunk in column.chunks], field.type)
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
                if (column.type, field.type) == (pa.binary(), pa.string()):
                    raise UserError(
                        f"The column {field.name!r} holds bytes that are not UTF-8 text. Check --text-column."
                    ) from None
                raise UserError(
                    f"The column {field.name!r} is {column.type} in some rows and {field.type} in others, and a value "
                    f"would change: {error}. Give it one type, or leave it out with --drop-columns."
                ) from None
        columns.append(column)
    return pa.Table.from_arrays(columns, schema=schema)


def described(schema: pa.Schema) -> pa.Schema:
    """With only the metadata that is used, and that is about its columns."""
    return _described({name_key(field.name): field for field in schema}, _features(schema), _multilabel(schema))


def _untyped(field: pa.Field) -> bool:
    return field.metadata == _UNTYPED


def _merged(known: pa.Field, field: pa.Field) -> pa.Field:
    for text, other in ((known, field), (field, known)):
        scalar = pa.types.is_primitive(other.type) or pa.types.is_decimal(other.type) or pa.types.is_null(other.type)
        if _untyped(text) and (scalar or _untyped(other)):
            return untyped_field(known.name)
    return pa.field(known.name, common(known.type, field.type))


def _features(schema: pa.Schema) -> dict[str, Any]:
    try:
        features = json.loads((schema.metadata or {})[_FEATURES])["info"]["features"]
        return {name_key(name): feature for name, feature in features.items()}
    except (KeyError, ValueError, TypeError, AttributeError):
        return {}


def _multilabel(schema: pa.Schema) -> str | None:
    return name_key((schema.metadata or {}).get(MULTILABEL, b"").decode(errors="replace")) or None


def _described(fields: dict[str, pa.Field], features: dict[str, Any], multilabel: str | None) -> pa.Schema:
    kept = {field.name: features[key] for key, field in fields.items() if key in features}
    metadata = {_FEATURES: json.dumps({"info": {"features": kept}})} if kept else {}
    if multilabel in fields:
        metadata[MULTILABEL] = fields[multilabel].name
    return pa.schema(fields.values(), metadata or None)


def _keep_feature(features: dict[str, tuple[str, Any, pa.DataType]], key: str, new: tuple[str, Any, Any]) -> None:
    url, feature, _ = features.setdefault(key, new)
    before, now = _label_names(feature), _label_names(new[1])
    if before and now and before != now:
        raise UserError(
            f"The column {key!r} has other label names in {url} than in {new[0]}, so its numbers mean other classes. "
            "Cast both to the same ClassLabel."
        )
    if now and not before:
        features[key] = new


def _label_names(feature: Any) -> list[Any]:
    if isinstance(feature, dict) and feature.get("_type") == "ClassLabel":
        return list(feature.get("names") or [])
    inner = feature.values() if isinstance(feature, dict) else feature if isinstance(feature, list) else ()
    return [name for part in inner for name in _label_names(part)]
