"""The report's samples, with each copy shown as a diff against its original."""

import itertools

from varitext.pages.diffs import Piece, diff
from varitext.pages.markup import Markup, element, note, section
from varitext.report.tally import Specimen, Tally

STYLE = """
.sample { display: grid; grid-template-columns: 280px 1fr; gap: 2px 16px; }
.sample { padding: 8px 0; border-top: 1px solid #e9ecf0; }
.about { color: #5a6675; font-size: 13px; } .about b { color: #1c2430; } .about bdi { display: block; }
.sample > div { min-width: 0; } .side { color: #5a6675; font-size: 12px; }
.text { white-space: pre-wrap; max-height: 16em; overflow: auto; }
.text:empty::before { content: "(empty)"; color: #5a6675; }
del, ins { border-radius: 3px; padding: 0 1px; }
del { background: #fde4e4; color: #a02632; } ins { background: #d9f2e3; color: #14603c; text-decoration: none; }
.text.del:has(+ .ins) { color: #5a6675; }
@media (max-width: 760px) { .sample { grid-template-columns: 1fr; } }
"""


def sample_sections(tally: Tally) -> list[Markup]:
    key = (
        "Each stands below its original, with words ",
        element("del", "removed"),
        " or ",
        element("ins", "added"),
        ".",
    )
    sections = []
    if tally.nearest.samples:
        advice = "The least similar copies that were kept: if they no longer fit their labels, raise --min-similarity. "
        sections.append(section("Nearest the threshold", note(advice, *key), *_listed(tally, tally.nearest.samples)))
    if tally.by_edit:
        samples = [sample for name in sorted(tally.by_edit) for sample in tally.by_edit[name].samples]
        sections.append(
            section("Samples", note("Copies of each edit, drawn at random. ", *key), *_listed(tally, samples))
        )
    if tally.alone.samples and tally.edits_rows:
        why = "Drawn at random. These were left out, had nothing to edit, or lost every candidate."
        sections.append(section("Rows without a copy", note(why), *_listed(tally, tally.alone.samples)))
    return sections


def _listed(tally: Tally, samples: list[Specimen]) -> list[Markup]:
    return [element("div", _about(sample), _texts(tally.text, sample), class_="sample") for sample in samples]


def _about(sample: Specimen) -> Markup:
    runs = [(name, len(list(run))) for name, run in itertools.groupby(sample.edits)]
    edits = ", ".join(name if times == 1 else f"{name} ×{times}" for name, times in runs)
    score = None if sample.similarity is None else element("b", f"{sample.similarity:.3f} ")
    return element("div", score, edits, element("bdi", sample.label), class_="about", title=sample.id)


def _texts(columns: list[str], sample: Specimen) -> Markup:
    shown = []
    for column, (original, copy) in zip(columns, sample.texts, strict=True):
        pieces = diff(original, copy)
        shown.append(element("div", column, class_="side") if len(columns) > 1 else None)
        shown.append(_line(pieces, "removed", "del"))
        shown.append(_line(pieces, "added", "ins") if copy != original else None)
    return element("div", *shown)


def _line(pieces: list[Piece], change: str, tag: str) -> Markup:
    """One of the two texts, with its own changes marked, but not the spaces around them."""
    parts: list[str] = []
    for kind, text in pieces:
        if kind == change:
            before, words, after = text.partition(text.strip() or text)
            parts += [before, element(tag, words), after]
        elif kind == "same":
            parts.append(text)
    return element("div", *parts, class_=f"text {tag}", dir="auto")
