"""The files that an evaluation leaves: the figures, the page, and a recipe for `varitext run`."""

import json
import os
from pathlib import Path

from varitext import storage
from varitext.config.reading import ReadOptions
from varitext.config.settings import Settings
from varitext.errors import UserError
from varitext.evaluation import wording
from varitext.evaluation.arms import Arm
from varitext.evaluation.page import evaluation_page

FORMAT_VERSION = 1
FIGURES, PAGE, RECIPE, CACHE = "evaluation.json", "evaluation.html", "recipe.toml", "_cache"
_ALWAYS_STATED = ("copies", "original_weight", "seed")


def claim(output: str) -> Path:
    """The output folder, unless writing there would destroy or disturb something."""
    if not storage.is_local(output):
        raise UserError("evaluate keeps a cache in --output, so it must be a local folder. Give one.")
    folder = Path(output.removeprefix("file://")).expanduser()
    if (folder / "_manifest.json").exists():
        raise UserError(f"{output} holds the output of `varitext run`. Give evaluate an --output of its own.")
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{output} is a file. Give --output a folder.")
    for name in (FIGURES, PAGE, RECIPE):
        if (folder / name).exists() and not (folder / CACHE).is_dir() and not _version(folder):
            raise UserError(f"{folder / name} is not from an evaluation, and would be lost. Give another --output.")
    if _version(folder) > FORMAT_VERSION:
        raise UserError(f"{folder / FIGURES} is from a newer varitext. Upgrade, or give another --output.")
    return folder


def _version(folder: Path) -> int:
    try:
        return int(json.loads((folder / FIGURES).read_bytes())["format_version"])
    except (OSError, ValueError, LookupError, TypeError):
        return 0


def write_results(folder: Path, figures: wording.Figures, arm: Arm, reading: ReadOptions) -> None:
    recipe = recipe_text(figures, arm, reading)
    files = {RECIPE: recipe, PAGE: evaluation_page(figures, recipe), FIGURES: json.dumps(figures, indent=2) + "\n"}
    for name, text in files.items():
        storage.write(str(folder / name), text.encode(errors="replace"))


def recipe_text(figures: wording.Figures, arm: Arm, reading: ReadOptions) -> str:
    assert arm.settings
    values, defaults = arm.settings.to_dict() | reading.to_dict(), Settings().to_dict() | ReadOptions().to_dict()
    stated = (*_ALWAYS_STATED, *(("min_similarity",) if arm.settings.policy else ("strength",)))
    values = {name: value for name, value in values.items() if value != defaults[name] or name in stated}
    values.pop("device", None)
    if not arm.settings.filtered:
        del values["min_similarity"], values["encoder"]
        values["no_filter"] = True
    for name in ("lexicon", "policy", "encoder"):  # So that the recipe works from any folder.
        if name in values and os.path.exists(values[name]):
            values[name] = os.path.abspath(values[name])
    lines = ["# For `varitext run INPUT --output DIR --recipe FILE`.", f"# {wording.headline(figures)}"]
    if figures["verdict"] != "gain":
        lines.append("# This was the best augmentation on validation, but it was not shown to help.")
    if arm.consistency:
        lines.append(f"# It was measured with a consistency term of {arm.consistency:g}, which your trainer must add.")
    # JSON's strings, numbers and lists are TOML too, but for this one character.
    lines += [
        f"{name} = {json.dumps(value, ensure_ascii=False)}".replace("\x7f", r"\u007f") for name, value in values.items()
    ]
    return "\n".join(lines) + "\n"
