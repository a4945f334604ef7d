"""The files that an evaluation leaves: the figures, the page, and a recipe for `varitext run`."""

import json
from pathlib import Path

from varitext import storage
from varitext.errors import UserError
from varitext.evaluation import wording
from varitext.evaluation.page import evaluation_page

FORMAT_VERSION = 1
FIGURES, PAGE, RECIPE, CACHE = "evaluation.json", "evaluation.html", "recipe.toml", "_cache"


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


def write_results(folder: Path, figures: wording.Figures, recipe: str) -> None:
    files = {RECIPE: recipe, PAGE: evaluation_page(figures, recipe), FIGURES: json.dumps(figures, indent=2) + "\n"}
    for name, text in files.items():
        storage.write(str(folder / name), text.encode(errors="replace"))
