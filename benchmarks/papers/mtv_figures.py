"""Figures 1 and 2 of "Text Augmentation in a Multi-Task View": gain by strength, and by strength and weight."""

import itertools
from pathlib import Path

import numpy as np

from benchmarks.papers.mtv_table import BEST_STRENGTHS, add_sizes, measure, on_all_rows, read
from benchmarks.papers.protocol import parser_for
from benchmarks.papers.svm import Svm
from benchmarks.timing import print_table
from varitext.evaluation.cache import CachedEncoder
from varitext.pages.charts import Series, heat_map, line_chart

STRENGTHS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5)
WEIGHTS = (0.0, 0.1, 0.3, 0.5, 0.7, 0.9)


def main() -> None:
    parser = parser_for(__doc__, ("TREC", "SST-2", "SUBJ"), "google-bert/bert-base-uncased")
    add_sizes(parser)
    parser.add_argument("--output", type=Path, default=Path(), help="the folder for the SVG files")
    args = parser.parse_args()
    learner = Svm(CachedEncoder(args.model, args.cache, args.device, args.precision), [1.0], repeated=True)
    edits = args.edits or list(BEST_STRENGTHS)
    cells = [
        {"edits": [edit], "original_weight": weight, "strength": strength}
        for edit, weight, strength in itertools.product(edits, WEIGHTS, STRENGTHS)
    ]
    scores = []
    for corpus in args.corpora:
        examples = read(args, corpus)
        scores.append([accuracy for accuracy, _ in measure(args, examples, learner, on_all_rows(examples), cells)])
    baseline, *others = np.mean(scores, axis=0)
    gains = np.reshape(others, (len(edits), len(WEIGHTS), len(STRENGTHS))) - baseline

    charts, rows = {}, []
    for edit, curves in zip(edits, gains, strict=True):
        lines = [Series("traditional", STRENGTHS, curves[0]), Series("MTV", STRENGTHS, curves[WEIGHTS.index(0.5)])]
        charts[edit] = line_chart(lines, edit, "strength", "gain, points", baseline=0, width=400, height=260)
        rows += [[f"{edit}, {line.name}", *(f"{gain:+.1f}" for gain in line.y)] for line in lines]
    mean = gains.mean(axis=0).tolist()
    charts["weights"] = heat_map(WEIGHTS, STRENGTHS, mean, "Gain, mean over the edits", "strength", "original weight")
    args.output.mkdir(parents=True, exist_ok=True)
    for name, chart in charts.items():
        (args.output / f"mtv-{name}.svg").write_text(chart + "\n", encoding="utf-8")
    print(f"No augmentation: {baseline:.1f}\n")
    print_table(["Gain at strength", *map(str, STRENGTHS)], rows)


if __name__ == "__main__":
    main()
