"""The figures in words, for the terminal, the page and the recipe."""

from typing import Any

from varitext.evaluation.arms import KINDS

Figures = dict[str, Any]
HEADER = ("Arm", "Settings", "Accuracy", "Macro-F1", "Gain", "95% interval")


def headline(figures: Figures) -> str:
    low, high = figures["interval"]
    return (
        f"{figures['verdict'].capitalize()}: {figures['gain']:+.1f} points of {figures['metric'].replace('f1', 'F1')} "
        f"({figures['confidence']:.0%} interval {low:+.1f} to {high:+.1f})."
    )


def settings_of(arm: Figures) -> str:
    if "copies" not in arm:
        return ",".join(arm.get("edits", ()))
    edits = "policy" if "policy" in arm else f"{','.join(arm['edits'])} at {arm['strength']:g}"
    return f"{edits}, original weight {arm['original_weight']:g}"


def choice(figures: Figures) -> str:
    best = f"{KINDS[figures['tested']['kind']]}; {settings_of(figures['tested'])}"
    if figures["chosen"]["kind"] == "none":
        return f"Chosen on validation: no augmentation, so the recipe makes no copies. The verdict is on {best}."
    harmful = " It lost on the test rows, so the recipe makes no copies." * (figures["recommended"] == "none")
    return f"Chosen on validation: {best}.{harmful}"


def protocol(figures: Figures) -> str:
    data, learner = figures["data"], figures["learner"]
    tested = {
        "test": f"Tested on the {data['test_rows']:,} given rows",
        "hold-out": f"Tested on {data['test_rows']:,} rows that were held out",
        "cross-validation": f"Cross-validated on {data['test_rows']:,} rows in {data['folds']} folds that each chose "
        "their own arms",
    }[data["protocol"]]
    model = ", ".join(filter(None, [learner["name"], learner["model"]]))
    return (
        f"{tested}, with {data['seeds']} seeds. Each model ({model}) had "
        f"{learner['updates']:,} updates on about {data['training_rows']:,} originals."
    )


def arm_rows(figures: Figures) -> list[list[str]]:
    rows = []
    for arm in figures["arms"]:
        scored = arm[figures["metric"]]
        gain = (
            [f"{scored['gain']:+.1f}", f"{scored['low']:+.1f} to {scored['high']:+.1f}"]
            if "gain" in scored
            else ["", ""]
        )
        scores = [f"{arm[metric]['mean']:.1f}" for metric in ("accuracy", "macro-f1")]
        rows.append([KINDS[arm["kind"]], settings_of(arm), *scores, *gain])
    return rows


def summary(figures: Figures) -> str:
    rows = [list(HEADER), *arm_rows(figures)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ["  ".join(f"{cell:{'<>'[at > 1]}{widths[at]}}" for at, cell in enumerate(row)).rstrip() for row in rows]
    lines = [*figures["notes"], protocol(figures), "", *table, "", choice(figures)]
    return "\n".join([*lines, f"{headline(figures)} {figures['reason']}"])
