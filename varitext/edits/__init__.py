"""The edits. Each module here defines one, and its name is the edit's name."""

import dataclasses
import importlib
import pkgutil
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from varitext.config.options import Options, kind_of
from varitext.errors import UserError, did_you_mean

if TYPE_CHECKING:
    import numpy as np

    from varitext.config.settings import Settings
    from varitext.edits._editor import Editor
    from varitext.text.render import Changes
    from varitext.text.texts import Texts
    from varitext.text.words import Words

ENTRY_POINTS = "varitext.edits"
KEEPS_GUARDS = ("guards", "order")  # The `skips` of an edit that touches no guarded word, and writes none.
_DEFINED: dict[str, type["Edit"]] = {}


class Draws(NamedTuple):
    """The copies to make: for each, its row, its random key, and its number of perturbations."""

    rows: "np.ndarray"
    keys: "np.ndarray"
    counts: "np.ndarray"


class Edit:
    """Define `class Mine(Edit, name="mine")` with `propose`, whose result depends on nothing but its arguments.

    The labels of the texts' rows are `words.labels`.
    """

    name: ClassVar[str]
    version: ClassVar[int] = 1  # Raise it when the edit comes to give other copies.
    option_class: ClassVar[type[Options]] = Options  # Set by --edit-option NAME.FIELD=VALUE.
    needs_lexicon: ClassVar[bool] = False
    needs_spaces: ClassVar[bool] = False
    languages: ClassVar[tuple[str, ...]] = ()  # The only ones that it knows.
    asks_llm: ClassVar[bool] = False
    reasons: ClassVar[dict[str, str]] = {}  # Each reason for which it drops a candidate itself, and what that means.
    skips: ClassVar[tuple[str, ...]] = ()  # The checks that do not suit it, or that it passes by construction.
    cost: ClassVar[int] = 0  # For an edit that runs a model: the time of a copy, in scorings by the default encoder.

    def __init_subclass__(cls, name: str | None = None) -> None:
        if name:
            cls.name = name
            _DEFINED[name] = cls

    def __init__(self, editor: "Editor") -> None:
        self.editor = editor
        self.options = self.read_options(editor.settings)

    @classmethod
    def read_options(cls, settings: "Settings") -> Any:
        kinds = {field.name: kind_of(field) for field in dataclasses.fields(cls.option_class)}
        values: dict[str, Any] = {}
        for assignment in settings.edit_option:
            target, _, text = assignment.partition("=")
            edit, _, field = target.rpartition(".")
            if edit == cls.name:
                field = field.replace("-", "_")
                try:
                    values[field] = _PARSERS.get(kinds.get(field), str)(text)
                except (KeyError, ValueError):
                    values[field] = text  # The option class refuses it in its own words.
        try:
            return cls.option_class.from_dict(values)
        except UserError as error:
            known = ", ".join(f"{cls.name}.{field}" for field in kinds) or "none"
            raise UserError(f"In --edit-option: {error} The options of {cls.name} are: {known}.") from None

    @classmethod
    def models(cls, settings: "Settings") -> dict[str, str]:
        """Those that its options name, by EDIT.OPTION, and each with any --revision."""
        options = cls.read_options(settings)
        names = [field.name for field in dataclasses.fields(options) if field.metadata.get("metavar") == "NAME_OR_DIR"]
        return {f"{cls.name}.{name}": settings.pinned(model) for name in names if (model := getattr(options, name))}

    @classmethod
    def fingerprint(cls, settings: "Settings") -> dict[str, Any]:
        """What shapes its copies besides the settings, such as a model's revision. Called before any work, so this
        is also the place to refuse settings; it should not load a model."""
        return {"version": cls.version}

    def in_a_chain(self) -> "Edit":
        """The edit as one step of several, where it need not change every copy."""
        return self

    def propose(self, words: "Words", draws: Draws) -> "Changes":
        raise NotImplementedError

    def apply(self, words: "Words", draws: Draws) -> tuple["Texts", "np.ndarray"]:
        """Each draw's text and verdict. An edit that rewrites whole texts overrides this, and not `propose`."""
        return self.editor.render(words, draws.rows, self.propose(words, draws))

    def variety(self, words: "Words", counts: "np.ndarray") -> "np.ndarray | None":
        """At most how many different copies each text has, where that is known. It spares futile redraws."""
        return None


class ClassEdit(Edit):
    """It makes rows for a class as a whole, from what the corpus lacks. `kernel/lessons.py` runs it."""


_PARSERS: dict[Any, Any] = {int: int, float: float, bool: {"true": True, "false": False}.__getitem__}


def edit_class(name: str) -> type[Edit]:
    """An edit that this process has defined, a built-in one, or one from an installed package's entry point."""
    if name in _DEFINED:
        return _DEFINED[name]
    built_in = [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]
    if name in built_in:
        importlib.import_module(f"{__name__}.{name}")
        return _DEFINED[name]
    from importlib.metadata import entry_points

    installed = entry_points(group=ENTRY_POINTS)
    if name not in installed.names:
        known = sorted({*built_in, *_DEFINED, *installed.names})
        raise UserError(f"There is no edit {name!r}.{did_you_mean(name, known)} --edits takes: {', '.join(known)}.")
    installed[name].load()
    if name not in _DEFINED:
        raise UserError(f'The entry point {installed[name].value} defines no `class ...(Edit, name="{name}")`.')
    return _DEFINED[name]


def register(edit: type[Edit]) -> None:
    """Make an edit known in a process that received its class, and did not run its definition."""
    _DEFINED[edit.name] = edit
