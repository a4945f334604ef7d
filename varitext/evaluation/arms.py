"""The ways of training that are compared."""

import itertools
from collections.abc import Mapping
from typing import Any, NamedTuple

from varitext.config.evaluation import EvaluateOptions
from varitext.config.settings import Settings
from varitext.kernel.resolving import resolved, settings_from

COPIES = 2
STRENGTHS = (0.1, 0.3, 0.5)
ORIGINAL_WEIGHTS = (0.3, 0.5, 0.7)
KINDS = {
    "none": "no augmentation",
    "traditional": "traditional",
    "mtv": "MTV with the filter",
    "mtv_unfiltered": "MTV without the filter",
    "policy": "policy",
}


class Arm(NamedTuple):
    """With no settings, the originals alone."""

    settings: Settings | None = None
    consistency: float = 0.0

    @property
    def original_weight(self) -> float:
        return self.settings.original_weight if self.settings else 1.0

    @property
    def kind(self) -> str:
        if self.settings is None:
            return "none"
        if self.settings.policy:
            return "policy"
        if self.settings.original_weight == 0:
            return "traditional"
        return "mtv" if self.settings.filtered else "mtv_unfiltered"

    def to_dict(self) -> dict[str, Any]:
        described: dict[str, Any] = {"kind": self.kind, "original_weight": self.original_weight}
        if chosen := self.settings:
            described |= {
                "copies": chosen.copies,
                "min_similarity": chosen.min_similarity,
                "consistency": self.consistency,
            }
            described |= (
                {"policy": chosen.policy} if chosen.policy else {"edits": chosen.edits, "strength": chosen.strength}
            )
        return described


BASELINE = Arm()


def shared_settings(given: Mapping[str, Any]) -> Settings:
    """What all arms but the policy's have in common, from the options of `run` that the user gave."""
    return Settings.from_dict({"copies": COPIES, **given, "policy": None})


def grid(given: Mapping[str, Any], options: EvaluateOptions, language: str) -> list[Arm]:
    """Each edit alone and all together, at each strength and weight, with and without the filter; then the policy."""
    shared = resolved(shared_settings(given), language)
    assert shared.edits
    strengths = options.numbers("strengths") or ([shared.strength] if "strength" in given else STRENGTHS)
    weights = options.numbers("original_weights") or (
        [shared.original_weight] if "original_weight" in given else ORIGINAL_WEIGHTS
    )
    edit_sets = dict.fromkeys([*((edit,) for edit in shared.edits), shared.edits])
    filters = dict.fromkeys([None, shared.min_similarity])
    # Traditional augmentation knows no filter. A weight of 1 is the baseline itself.
    settings = [
        _with_edits(shared, edits).replace(strength=strength, min_similarity=threshold, original_weight=weight)
        for edits, strength, threshold in itertools.product(edit_sets, strengths, filters)
        for weight in sorted({0.0, *weights} - {1.0})
        if weight or threshold is None
    ]
    if given.get("policy"):
        kept = {name: value for name, value in given.items() if name not in ("edits", "edit_option", "strength")}
        stacked = resolved(settings_from({"copies": COPIES, **kept}), language)
        settings += [stacked.replace(original_weight=weight) for weight in weights if weight < 1]
    return [Arm(chosen, options.consistency) for chosen in settings]


def _with_edits(settings: Settings, edits: tuple[str, ...]) -> Settings:
    names = "+".join(edits).split("+")
    return settings.replace(
        edits=edits, edit_option=[one for one in settings.edit_option if one.split(".")[0] in names]
    )
