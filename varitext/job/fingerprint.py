"""All that shapes an output apart from its input, and how two such records differ."""

import json
from typing import Any

import varitext
from varitext.edits import edit_class
from varitext.formats.options import ReadOptions
from varitext.lexicon import lexicon_digest
from varitext.options import flag
from varitext.settings import Settings

# The first three count by their content and not their place. The last two change no row that is written.
_LEFT_OUT = ("encoder", "lexicon", "policy", "device", "bad_rows")
_WORDING = {
    "encoder_revision": "the encoder's revision",
    "lexicon_digest": "the lexicon's digest",
    "policy_digest": "the policy's digest",
    "algorithm_version": "varitext's algorithm version",
}


def fingerprint(settings: Settings, read_options: ReadOptions) -> dict[str, Any]:
    """Of resolved settings. It finds the encoder's files, and loads no model."""
    values = settings.to_dict() | read_options.to_dict()
    found = {name: value for name, value in values.items() if name not in _LEFT_OUT}
    if found["precision"] == "auto":  # It gives the same scores, to within what a change of --device does.
        found["precision"] = "float32"
    found |= {"algorithm_version": varitext.ALGORITHM_VERSION, "lexicon_digest": lexicon_digest(settings.lexicon)}
    for edit in settings.edits or ():
        found |= {f"{edit}.{name}": value for name, value in edit_class(edit).fingerprint(settings).items()}
    if settings.filtered:
        from varitext.encoder.files import resolve_encoder

        found["encoder_revision"] = resolve_encoder(values["encoder"]).revision
    if settings.policy:
        from varitext.policy.folder import policy_digest

        found["policy_digest"] = policy_digest(settings.policy)
    found = json.loads(json.dumps(found))  # As the manifest will give it back.
    # An option that a later varitext adds leaves old outputs valid as long as it is not used.
    return {name: value for name, value in found.items() if value is not None and value is not False and value != []}


def differences(before: dict[str, Any], now: dict[str, Any]) -> list[str]:
    """What belongs to an edit that only one side has goes without saying."""
    return [
        f"{_named(name)} was {_shown(before.get(name))}, and is now {_shown(now.get(name))}"
        for name in before | now
        if before.get(name) != now.get(name) and ("." not in name or before.get("edits") == now.get("edits"))
    ]


def _named(name: str) -> str:
    edit, _, part = name.partition(".")
    return f"the {part} of the edit {edit}" if part else _WORDING.get(name, flag(name))


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(str, value))
    return "not set" if value is None else "set" if value is True else str(value)
