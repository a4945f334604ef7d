"""Which column plays which part, and the columns that varitext adds."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from varitext.config.settings import Settings
from varitext.errors import UserError, did_you_mean
from varitext.formats.column_types import is_list
from varitext.formats.splits import EVERY_SPLIT, canonical
from varitext.tables.split_column import split_column

ADDED = pa.schema(
    [
        ("aug_id", pa.string()),
        ("aug_parent", pa.string()),
        ("aug_kind", pa.string()),
        ("aug_weight", pa.float64()),
        ("aug_similarity", pa.float64()),
        ("aug_edits", pa.list_(pa.string())),
        ("aug_source", pa.string()),
    ]
)
COPY_MARK = "#aug"  # A copy's id is its parent's, this, and its number.
_DERIVED = re.compile(
    r"(.*[_ .])?((input|token|token_type)_ids|(attention|special_tokens)_mask|offset_mapping|embeddings?|answer_start)"
)
_DERIVED_IF_LIST = re.compile(r"(.*[_ .])?(tokens|word_ids|(ner|pos|chunk)_tags|emb|vec|vectors?|embed.*)")
_SHORTEST_EMBEDDING = 64
_NAME_OF_SPANS = re.compile(r"(.*[_ .])?(spans?|entities|ents|mentions|answers?|labels?|annotations?)")
SPAN_STARTS = ("start", "answer_start", "start_offset", "start_char", "begin")


class Columns(NamedTuple):
    text: tuple[str, ...]
    label: str | None
    id: str | None
    split: str | None
    tags: str | None = None
    spans: str | None = None

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> "Columns":
        """From what JSON made of `_asdict`, in any version of the manifest."""
        return cls(**{**values, "text": tuple(values["text"])})

    @property
    def edited(self) -> list[str]:
        """Those in which a copy may differ from its original."""
        return [name for name in (*self.text, self.tags, self.spans) if name]

    @property
    def used(self) -> list[str]:
        """All that the kernel reads."""
        return [*self.edited, *filter(None, (self.label, self.id, self.split))]


def find_column(schema: pa.Schema, name: str) -> str | None:
    """The column of this name, in any letter case and with any stray spaces."""
    if name in schema.names:
        return name
    return next((column for column in schema.names if column.strip().casefold() == name.strip().casefold()), None)


def require_column(schema: pa.Schema, name: str, flag: str, where: str) -> str:
    if (found := find_column(schema, name)) is None:
        shown = ", ".join(repr(column[:40]) for column in schema.names[:20])
        if flag == "--text-column" and all(find_column(schema, part) for part in name.split(",")):
            raise UserError(f"There is no column {name!r} in {where}. For a pair, give {flag} once for each column.")
        raise UserError(
            f"There is no column {name!r} in {where}, only {shown}.{did_you_mean(name, schema.names)} "
            f"Name the right one with {flag}, or give --columns if the file has no header."
        )
    return found


def resolve_columns(
    schema: pa.Schema, settings: Settings, where: str = "the input", evidence: Mapping[str, int] | None = None
) -> Columns:
    """The columns that the settings mean, and that the `evidence` of the values points to.

    Refuses a schema whose copies would be wrong.
    """
    if len(set(schema.names)) < len(schema.names):
        twice = next(name for name in schema.names if schema.names.count(name) > 1)
        raise UserError(f"There are two columns named {twice!r} in {where}. Rename one.")
    names, tags = _text_and_tags(schema, settings)
    tags = tags and require_column(schema, tags, "--tags-column", where)
    spans = settings.spans_column and require_column(schema, settings.spans_column, "--spans-column", where)
    text = tuple(require_column(schema, name, "--text-column", where) for name in names)
    label = find_column(schema, "label") if find_column(schema, "label") not in (*text, tags, spans) else None
    if settings.label_column or settings.balance:
        label = require_column(schema, settings.label_column or "label", "--label-column", where)
    identifier = settings.id_column and require_column(schema, settings.id_column, "--id-column", where)
    for flag, conditions in (("--only", settings.only), ("--skip", settings.skip)):
        for condition in conditions:
            require_column(schema, condition.partition("=")[0], flag, where)
    for name in text:
        if name in (label, identifier, tags, spans) or text.count(name) > 1:
            raise UserError(f"The column {name!r} of {where} is named for two parts. Labels and ids are never edited.")
        _check_text(schema.field(name), bool(tags), where)
    if tags and (len(text) > 1 or not (is_list(kind := schema.field(tags).type) or kind == pa.null())):
        raise UserError(f"--tags-column needs one --text-column, and a list of tags in each row of {where}.")
    _refuse_stale([field for field in schema if field.name not in (*text, label, tags, spans)], bool(tags), where)
    _refuse_loose_spans([field for field in schema if field.name not in (*text, tags, spans)], where)
    split = find_column(schema, "split")
    if settings.split_column:
        split = require_column(schema, settings.split_column, "--split-column", where)
    elif not split and evidence and canonical(settings.split) != EVERY_SPLIT:
        split = split_column([name for name in schema.names if name not in (label, identifier)], evidence, where)
    return Columns(text, label, identifier or None, split if split not in text else None, tags or None, spans or None)


def with_text_types(schema: pa.Schema, settings: Settings) -> pa.Schema:
    """The schema with its text columns typed as text. Hive and Impala write bytes, and nulls alone have no type."""
    names, tags = _text_and_tags(schema, settings)
    for name in filter(None, (find_column(schema, name) for name in names)):
        field = schema.field(schema.names.index(name))
        if field.type == pa.null() and tags:
            field = field.with_type(pa.list_(pa.string()))
        elif field.type in (pa.null(), pa.binary(), pa.large_binary()):
            field = field.with_type(pa.string())
        schema = schema.set(schema.names.index(name), field)
    return schema


def _text_and_tags(schema: pa.Schema, settings: Settings) -> tuple[Sequence[str], str | None]:
    names, tags = settings.text_column, settings.tags_column
    as_conll = schema.names[:2] == ["tokens", "tags"] and is_list(schema.types[0]) and not find_column(schema, "text")
    if not names and (tags or as_conll):
        return ["tokens"], tags or "tags"
    alone = len(schema.names) == 1 and not find_column(schema, "label")
    return names or (schema.names if alone else ["text"]), tags


def _check_text(field: pa.Field, tokens: bool, where: str) -> None:
    if is_list(field.type) != tokens and field.type != pa.null():
        remedy = (
            "Give a column of token lists" if tokens else "Name its tags with --tags-column, or give a column of texts"
        )
        raise UserError(f"The column {field.name!r} of {where} holds {field.type}. {remedy} as --text-column.")
    kind = getattr(field.type, "value_type", field.type)
    if kind not in (pa.string(), pa.large_string(), pa.string_view(), pa.null()):
        raise UserError(f"The column {field.name!r} of {where} holds {field.type}, not text. Check --text-column.")


def _refuse_stale(fields: list[pa.Field], tokens: bool, where: str) -> None:
    if taken := [field.name for field in fields if field.name.strip().lower() in ADDED.names]:
        raise UserError(
            f"There are columns in {where} that varitext writes itself. Give the original corpus, rename them, "
            f"or pass --drop-columns {','.join(taken)}."
        )
    if derived := [field.name for field in fields if _is_derived(field) or (tokens and is_list(field.type))]:
        raise UserError(
            f"There are columns in {where} that are derived from the text, and would be stale in a copy. "
            f"Pass --drop-columns {','.join(derived)} (or rename them, if they are not)."
        )


def _refuse_loose_spans(fields: list[pa.Field], where: str) -> None:
    for field in fields:
        name = field.name.strip().lower()
        as_text = field.type in (pa.string(), pa.large_string()) and name.endswith("spans")  # JSON in a CSV's cell.
        if _NAME_OF_SPANS.fullmatch(name) and (as_text or _holds_offsets(field.type)):
            raise UserError(
                f"The column {field.name!r} of {where} holds offsets into the text, which would be wrong in a copy. "
                f"Pass --spans-column {field.name} or --drop-columns {field.name} (or rename it, if it does not)."
            )


def _holds_offsets(kind: pa.DataType) -> bool:
    member = kind.value_type if is_list(kind) else kind
    if pa.types.is_struct(member):
        starts = [field.type for field in member if field.name in SPAN_STARTS]
        return any(pa.types.is_integer(getattr(start, "value_type", start)) for start in starts)
    return is_list(member) and (pa.types.is_integer(member.value_type) or member.value_type == pa.string())


def _is_derived(field: pa.Field) -> bool:
    name, kind = field.name.strip().lower(), field.type
    if isinstance(kind, pa.FixedSizeListType) and pa.types.is_floating(kind.value_type):
        return kind.list_size >= _SHORTEST_EMBEDDING or bool(
            _DERIVED.fullmatch(name) or _DERIVED_IF_LIST.fullmatch(name)
        )
    return bool(_DERIVED.fullmatch(name) or (is_list(kind) and _DERIVED_IF_LIST.fullmatch(name)))


def given_ids(table: pa.Table, columns: Columns, where: str = "the input", first_row: int = 0) -> pa.Array:
    """The ids of --id-column, as text. Whether one repeats is the caller's to check."""
    import pyarrow.compute as pc

    try:
        ids = table[columns.id].cast(pa.string()).combine_chunks()
    except pa.ArrowException:
        kind = table.schema.field(columns.id).type
        raise UserError(
            f"The column {columns.id!r} of {where} holds {kind}. Give --id-column text or numbers."
        ) from None
    faults = {
        "has no id": pc.equal(pc.utf8_trim_whitespace(ids), "").fill_null(True),
        f"has an id that ends like a copy's ({COPY_MARK}1)": pc.match_substring_regex(ids, COPY_MARK + r"\d+$"),
    }
    for fault, rows in faults.items():
        if (row := pc.index(rows, True).as_py()) >= 0:
            raise UserError(
                f"Row {first_row + row + 1} of {where} {fault} in the column {columns.id!r}. "
                "Give each row an id of its own, or leave out --id-column."
            )
    return ids
