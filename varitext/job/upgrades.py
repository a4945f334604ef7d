"""Tells the changes that a user made to a command from those that came with another varitext.

The first kind stops a rerun. After the second, finished slices stand, and new ones use today's edits and defaults.
"""

from typing import Any

from varitext.config.reading import ReadOptions
from varitext.config.settings import Settings
from varitext.job.fingerprint import changed
from varitext.kernel.resolving import edits_of
from varitext.output.manifest import Manifest

# Manifests before format 3 do not say which options were given. Apart from empty ones, these were their defaults.
_EARLY_DEFAULTS: dict[str, list[Any]] = {
    "split": ["train"],
    "max_copies": [32],
    "edits": [["substitute", "dropout", "inject", "shuffle"], None],
    "strength": [0.3],
    "copies": [4],
    "attempts": [4],
    "synonyms": ["natural"],
    "min_similarity": [0.8],
    "encoder": ["sentence-transformers/all-MiniLM-L6-v2"],
    "precision": ["auto", "float32"],
    "original_weight": [0.5],
    "seed": [0],
    "encoding": ["utf-8"],
}


def given_options(settings: Settings, reading: ReadOptions) -> list[str]:
    """Those that are not at their default, before anything is filled in."""
    defaults = Settings().to_dict() | ReadOptions().to_dict()
    return [name for name, value in (settings.to_dict() | reading.to_dict()).items() if value != defaults[name]]


def is_upgrade(before: dict[str, Any], now: dict[str, Any]) -> bool:
    return any(name == "algorithm_version" or _is_a_check(name) for name in changed(before, now))


def users_changes(previous: Manifest, now: dict[str, Any], settings: Settings, given: list[str]) -> list[str]:
    """The entries of the fingerprint that differ through an option given then or now, or through a user's edit."""
    names = [name for name in changed(previous.fingerprint, now) if not _is_a_check(name)]
    if not is_upgrade(previous.fingerprint, now):
        return names
    chosen = {*given, *_given_before(previous)}
    theirs = {edit.name for edit in edits_of(settings) if not edit.__module__.startswith("varitext.")}

    def is_users(name: str) -> bool:
        edit, _, part = name.partition(".")
        if part:
            return name in previous.fingerprint and (edit in theirs or (part != "version" and "edit_option" in chosen))
        return name.removesuffix("_revision").removesuffix("_digest") in chosen

    return [name for name in names if is_users(name)]


def _is_a_check(name: str) -> bool:
    return name.endswith("_check") and name != "no_label_check"


def _given_before(manifest: Manifest) -> list[str]:
    if manifest.given is not None:
        return manifest.given
    values, defaults = manifest.settings | manifest.read_options, dict(_EARLY_DEFAULTS)
    if values["language"] != "en":
        defaults["encoder"] = ["sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"]
        defaults["edits"] = defaults["edits"] if values["lexicon"] else [["dropout", "shuffle"], None]
    return [name for name, value in values.items() if value not in defaults.get(name, [None, False, []])]
