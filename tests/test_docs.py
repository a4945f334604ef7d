"""The docs' examples run, and their links lead somewhere.

A page is followed from top to bottom in a folder that holds only `examples/`, and its tickets as `train.csv` and
`test.csv`. Its `python` blocks share their names, a block marked `title=NAME` is saved as that file, and of the `sh`
blocks every `varitext` command runs that needs nothing from outside.
"""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from pipelines.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SLOW = {"evaluate.md", "model-edits.md", "policy.md"}
FROM_OUTSIDE = re.compile(r"://|\$\(|--runner|--wordnet|\bTREC\.|banking77/")
# Appended, so that an example takes seconds.
SMALLER = {
    "evaluate": "--seeds 2 --updates 2 --copies 1 --edits dropout --strengths 0.3 --original-weights 0.5",
    "train-policy": "--episodes 16 --batch-size 16 --steps 3",
}


def steps(page):
    """Each as its kind and its text. A file's kind is its name."""
    fence = re.compile(r"^```(\w*)(?: title=(\S+))?\n(.*?)^```", re.MULTILINE | re.DOTALL)
    for language, title, text in fence.findall(page.read_text(encoding="utf-8")):
        if title or language == "python":
            yield title or language, text
        elif language == "sh":
            commands = re.findall(r"^(?:scripts/)?varitext (.*)", text.replace("\\\n", " "), re.MULTILINE)
            yield from (("varitext", command) for command in commands if not FROM_OUTSIDE.search(command))


WITH_EXAMPLES = [
    pytest.param(page, id=page.name, marks=[pytest.mark.slow] * (page.name in SLOW))
    for page in PAGES
    if any(steps(page))
]


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
@pytest.mark.parametrize("page", WITH_EXAMPLES)
def test_the_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    header, *rows = Path("examples/tickets.csv").read_bytes().splitlines(keepends=True)
    Path("train.csv").write_bytes(b"".join([header, *rows[:-12]]))
    Path("test.csv").write_bytes(b"".join([header, *rows[-12:]]))
    names = {"__name__": "example"}
    for kind, text in steps(page):
        if kind == "varitext":
            arguments = shlex.split(text, comments=True)
            assert main(arguments + SMALLER.get(arguments[0], "").split()) == 0, text
        elif kind == "python":
            exec(text, names)
        else:
            Path(kind).write_text(text, encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_example_names_its_language(page):
    """Otherwise it would never be run."""
    blocks = re.findall(r"^```(.*?)\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    unmarked = [text for language, text in blocks if language in ("", "bash", "shell", "py")]
    assert not [text for text in unmarked if re.search(r"^(varitext|import|from) ", text, re.MULTILINE)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
