"""Lists of tokens with a tag each. The tokens are edited as one text, and each entity is a protected span of it."""

import itertools
import re
from typing import Any

import numpy as np
import pyarrow as pa

from varitext.errors import UserError
from varitext.tables.annotations import Annotations
from varitext.tables.tag_schemes import OUTSIDE, find_entities, parse, pattern_of
from varitext.text.bounds import Bounds
from varitext.text.labels import class_names
from varitext.text.ranges import running_total
from varitext.text.tagging import UNKNOWN, tag_tokens
from varitext.text.texts import Texts

_TAG = re.compile(r"[BIESLUM][-_].+|[^\W\d]\S*")


def tag_names(schema: pa.Schema, column: str) -> dict[Any, str]:
    return dict(enumerate(class_names(schema, column)))


def tag_fault(tokens: list[Any] | None, tags: list[Any] | None, names: dict[Any, str]) -> str | None:
    tokens, tags = tokens or [], tags or []
    if len(tokens) != len(tags):
        return f"has {len(tokens)} tokens and {len(tags)} tags. Give each token one tag"
    for tag in dict.fromkeys(tag if isinstance(tag, int | None) else str(tag) for tag in tags):
        if tag is None or not _TAG.fullmatch(str(names.get(tag, tag))):
            return (
                f"has the tag {tag!r}. --tags-column takes O, B-TYPE, I-TYPE, TYPE and the like, "
                "or numbers that Hugging Face's label names explain"
            )
    return None


class Tags(Annotations):
    """`middle` is the letter inside the corpus's long entities, where that is known."""

    def __init__(
        self, rows: pa.RecordBatch, tokens_column: str, tags_column: str, where: str, middle: str | None
    ) -> None:
        import pyarrow.compute as pc

        self._fields = rows.schema.field(tokens_column), rows.schema.field(tags_column)
        name_of = tag_names(rows.schema, tags_column)
        self._stored = {name: tag for tag, name in name_of.items()} if _is_numbered(self._fields[1].type) else None
        tokens, tags = (_lists(rows[field.name]) for field in self._fields)
        sizes, coded = np.asarray(tags.value_lengths()), tags.flatten().dictionary_encode("encode")
        distinct = coded.dictionary.to_pylist()
        if tag_fault(distinct, distinct, name_of) or (sizes != np.asarray(tokens.value_lengths())).any():
            for words, given in zip(tokens.to_pylist(), tags.to_pylist(), strict=True):
                if fault := tag_fault(words, given, name_of):
                    raise UserError(f"The row {' '.join(map(str, words))[:60]!r} of {where} {fault}.")
        names, first, words = (
            [name_of.get(tag, tag) for tag in distinct],
            running_total(sizes),
            tokens.flatten().cast(pa.string()),
        )
        texts = pc.binary_join(pa.ListArray.from_arrays(first, words), " ").fill_null("").to_pylist()

        # A text that could not be split into its tokens again stays whole.
        is_odd = pc.or_(pc.equal(words, ""), pc.match_substring(words, " ")).fill_null(True)
        owners, codes = np.arange(len(sizes)).repeat(sizes), np.asarray(coded.indices)
        self._splittable = np.bincount(owners[np.asarray(is_odd)], minlength=len(sizes)) == 0
        starts, ends = (
            edges[self._splittable[owners[edges - at]]] for at, edges in enumerate(find_entities(names, codes, first))
        )
        places = running_total(np.asarray(pc.utf8_length(words).fill_null(0)) + 1)
        edges = np.column_stack([places[starts], places[ends] - 1]) - places[first[owners[starts]], None]
        spans, cuts = list(map(tuple, edges.tolist())), list(itertools.pairwise(starts.searchsorted(first).tolist()))
        types, by_row = [parse(name).type for name in names], [spans[start:end] for start, end in cuts]
        of_spans = [types[code] for code in codes[starts].tolist()]
        phrases = [
            _phrases(text, of_row) if is_sound or not text else {text: True}
            for text, of_row, is_sound in zip(texts, by_row, self._splittable.tolist(), strict=True)
        ]
        super().__init__(texts, by_row, [of_spans[start:end] for start, end in cuts], phrases)
        if any(parse(name).place == "M" for name in self._stored or names):
            self.middle = "M"
        tagged, self._codes = np.array(names, object)[codes].tolist(), {OUTSIDE: 0}
        of_entities = [tuple(tagged[start:end]) for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
        self._patterns = self._encode(of_entities, self.middle if self._stored else middle)

    def _encode(self, tagged: list[tuple[str, ...]], middle: str | None) -> tuple[np.ndarray, np.ndarray]:
        """Where each span's pattern begins in a list of them, as `tagging.py` reads it."""
        starts, patterns, types = {}, list[int](), dict[str, int]()
        for names in dict.fromkeys(tagged):
            starts[names] = len(patterns)
            first, last = parse(names[0]), parse(names[-1])
            patterns += [first.opens, last.closes, types.setdefault(first.type, len(types)), len(names)]
            for name in (*pattern_of(names, middle), *names):
                is_known = name and (self._stored is None or name in self._stored)
                patterns.append(self._codes.setdefault(name or "", len(self._codes)) if is_known else UNKNOWN)
        return np.array([starts[names] for names in tagged], np.int64), np.array(patterns, np.int64)

    def fit(self, copies: Texts, rows: np.ndarray, bounds: Bounds) -> np.ndarray:
        return self._tag(copies, rows, bounds)[2] & self._splittable[rows]

    def columns(self, copies: Texts, rows: np.ndarray, bounds: Bounds) -> dict[str, pa.Array]:
        import pyarrow.compute as pc

        ends, codes, _ = self._tag(copies, rows, bounds)
        values = [self._stored.get(name) if self._stored else name for name in self._codes]
        tags = pa.ListArray.from_arrays(ends, pa.array(values).take(codes))
        made = zip(self._fields, (pc.split_pattern(copies.to_arrow(), " "), tags), strict=True)
        return {field.name: column.cast(field.type) for field, column in made}

    def _tag(self, copies: Texts, rows: np.ndarray, bounds: Bounds) -> tuple[np.ndarray, ...]:
        return tag_tokens(*copies, *bounds, self.bounds.first[rows], *self._patterns)


def _is_numbered(kind: pa.DataType) -> bool:
    return pa.types.is_integer(getattr(kind, "value_type", kind))


def _lists(column: pa.Array) -> pa.Array:
    """With plain values, and an empty list for a null."""
    kind = getattr(column.type, "value_type", pa.string())
    kind = pa.large_list(pa.int64() if pa.types.is_integer(kind) else pa.string())
    return column.cast(kind).fill_null(pa.scalar([], kind))


def _phrases(text: str, spans: list[tuple[int, int]]) -> dict[str, bool]:
    """The entities, and each stretch of neighbouring ones, which no word may come between."""
    phrases, run, reach = {}, 0, -2
    for start, end in spans:
        run, reach = run if start == reach + 1 else start, end
        phrases[text[start:end]] = phrases[text[run:end]] = False
    return phrases
