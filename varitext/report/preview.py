"""The lines of `varitext preview`: the first rows that get copies, and each candidate as a diff."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from varitext.config.reading import ReadOptions
from varitext.config.run import JobOptions
from varitext.config.settings import Settings
from varitext.errors import UserError
from varitext.formats.discovery import as_a_place
from varitext.formats.schemas import conform, unify
from varitext.job.head import Head, read_head
from varitext.kernel.augmenter import Augmenter
from varitext.kernel.resolving import resolved
from varitext.kernel.sampling import Candidates
from varitext.languages.detection import detect_language
from varitext.pages.diffs import diff
from varitext.tables.balance import balance
from varitext.tables.columns import resolve_columns
from varitext.tables.evidence import Evidence, observe
from varitext.tables.files import check_files
from varitext.tables.folding import KeySet
from varitext.tables.inputs import Inputs
from varitext.tables.intake import text_of
from varitext.tables.selection import Selection
from varitext.tables.whole import Whole
from varitext.text.texts import numerals
from varitext.text.verdicts import REASONS

_BYTES_AHEAD = 64 << 20
_BRACKETS = {"same": "{}", "removed": "[-{}-]", "added": "{{+{}+}}"}
_COLOURS = {"same": "{}", "removed": "\x1b[9;31m{}\x1b[0m", "added": "\x1b[1;32m{}\x1b[0m"}
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def preview(job: JobOptions, reading: ReadOptions, settings: Settings, rows: int, coloured: bool) -> Iterator[str]:
    inputs = Inputs(job.inputs, reading, settings, job.output)
    head = read_head(inputs.files, reading, settings)
    augmenter = Augmenter(resolved(settings, settings.language or detect_language(head.texts)))
    notes = inputs.notes
    schema, whole = _look_ahead(inputs, settings, head, notes)
    yield from notes
    left = rows
    for table in _tables(inputs, schema):
        wanted = Selection(table, whole.columns, settings).quota(whole.class_weights, whole.held_out)
        table = table.take(np.flatnonzero(wanted.copies)[:left])
        for row in range(table.num_rows):
            yield from _family(augmenter, table.slice(row, 1), whole, _COLOURS if coloured else _BRACKETS)
        if not (left := left - table.num_rows):
            return
    if left == rows:
        raise UserError(
            "No row would get copies. Check --only, --skip, --split and --held-out against the input's values."
        )


def _look_ahead(inputs: Inputs, settings: Settings, head: Head, notes: list[str]) -> tuple[pa.Schema, Whole]:
    """What a run would learn of the corpus, from its start. Only --balance needs all of it."""
    schemas, evidence, tables, size = {}, defaultdict[str, Evidence](Counter), 0, 0
    for url, table in inputs:
        schemas[url], tables = table.schema, tables + 1
        observe(table, head.text_columns, evidence[url])
        if (size := size + table.nbytes) > _BYTES_AHEAD and not settings.balance:
            break
    schema = unify({"the other input": head.schema} | schemas)
    columns = resolve_columns(schema, settings, as_a_place(list(schemas)), sum(evidence.values(), Counter()))
    check_files(schemas, columns)
    classes, keys = Counter[str](), inputs.held_out_keys(columns.text, notes)
    for table in itertools.islice(_tables(inputs, schema), tables if columns.split or settings.balance else 0):
        selection = Selection(table, columns, settings)
        classes.update(selection.class_counts())
        keys.append(selection.held_out_keys())
    return schema, Whole(columns, balance(classes).weights, KeySet(keys))


def _tables(inputs: Inputs, schema: pa.Schema) -> Iterator[pa.Table]:
    """The corpus, with all columns where a file lacks some, so that each plays the part that it does in a run."""
    return (conform(table, unify({"the other input": schema, url: table.schema})) for url, table in inputs)


def _family(augmenter: Augmenter, row: pa.Table, whole: Whole, style: dict[str, str]) -> Iterator[str]:
    columns, drawn = whole.columns, list[Candidates]()
    ids = numerals(0, 1).to_arrow()  # They are not shown, and one row cannot tell whether the real ones are sound.
    augmenter.run(row, ids, whole=whole, inspect=lambda _, candidates: drawn.append(candidates))
    originals, (candidates,) = [text_of(row[name].combine_chunks())[0].as_py() or "" for name in columns.text], drawn
    yield "\n" + " | ".join(_shown(text, text, style) for text in originals)
    sides = [side.to_list() for side in candidates.sides]
    for index in np.argsort(candidates.numbers, kind="stable"):
        verdict, scores = candidates.verdicts[index], [column[index] for column in candidates.scores.values()]
        edits = "+".join(augmenter.sampler.drawer.edits[step] for step in candidates.edits[index] if step >= 0)
        shown = " ".join("    " if np.isnan(score) else f"{score:4.2f}" for score in scores or [np.nan])
        line = f"  {'dropped' if verdict else 'kept':<7} {shown} {edits:<10} "
        if [side[index] for side in sides] != originals:
            line += " | ".join(_shown(text, side[index], style) for text, side in zip(originals, sides, strict=True))
        yield f"{line.rstrip()}  ({REASONS[verdict].replace('_', ' ')})" if verdict else line


def _shown(original: str, copy: str, style: dict[str, str]) -> str:
    """Control characters are spelt out, so that no text can steer the terminal."""
    return "".join(
        style[kind].format(_CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text))
        for kind, text in diff(original, copy)
    )
