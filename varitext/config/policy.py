"""The options of policy training. The constants are those of the method's released experiment."""

import dataclasses
from typing import Any

from varitext.config.options import Options, option
from varitext.config.settings import Settings
from varitext.errors import UserError

PUBLISHED = {"failure_reward": -0.024, "stop_reward": 0.012, "average_reward": 0.006}

_SHARED = (
    "text_column", "label_column", "spans_column", "split", "split_column", "only", "skip", "synonyms", "language",
    "lexicon", "protect", "protect_pattern", "no_guards", "min_similarity", "encoder", "device", "precision",
    "seed", "ordinary_columns",
)  # fmt: skip

# The part of `Settings` that has a say in training.
Shared: Any = dataclasses.make_dataclass(
    "Shared",
    [
        (field.name, field.type, dataclasses.field(default=field.default, metadata=field.metadata))
        for field in dataclasses.fields(Settings)
        if field.name in _SHARED
    ],
    bases=(Options,),
    namespace={"__doc__": "What to edit and what to keep, as in `varitext run`"},
    frozen=True,
)


def _constant(name: str, what: str) -> Any:
    return option(None, f"{what} (default: {PUBLISHED[name]}, or 0 under --reward gain)", between=(-100, 100))


@dataclasses.dataclass(frozen=True)
class Training(Options):
    """The episodes, their reward, and the learning"""

    classifier: str | None = option(
        None, "a fine-tuned transformers model (default: a head fitted on the labels)", metavar="NAME_OR_DIR"
    )
    edits: tuple[str, ...] | None = option(
        None, "the word edits to choose among (default: dropout,shuffle,substitute,inject)", metavar="a,b", commas=True
    )
    edit_option: tuple[str, ...] = option((), "set an option of one edit; repeatable", metavar="EDIT.NAME=VALUE")
    steps: int = option(20, "the most actions in an episode", between=(1, 200))
    strength: float = option(0.1, "the share of the words that one action edits", between=(0, 1))
    allow_flips: bool = option(False, "keep edits that change the predicted label; such copies may be mislabelled")
    reward: str = option(
        "gain", "pay for the divergence that a step gains, or for all of it each step", choices=("gain", "published")
    )
    failure_reward: float | None = _constant("failure_reward", "for an edit that fails")
    stop_reward: float | None = _constant("stop_reward", "for stopping")
    average_reward: float | None = _constant("average_reward", "step t of T costs this times t/T")
    running_average: bool = option(False, "let --average-reward follow the mean reward of the steps so far")
    discount: float = option(0.99, "what a reward one step later is worth", between=(0, 1))
    learning_rate: float = option(1e-3, "of Adam", between=(0, 1))
    entropy_bonus: float = option(0.02, "keeps the policy trying every action", between=(0, 100))
    bootstrap: float = option(0.25, "the share of a step's later rewards that the baseline predicts", between=(0, 1))
    passes: int = option(8, "PPO's passes over each batch of episodes; 1 is plain REINFORCE", between=(1, 100))
    batch_size: int = option(64, "episodes that advance together", between=(2, 8192))
    episodes: int = option(4096, "the most episodes to train on", between=(1, 10**9))
    check_every: int = option(512, "episodes between checks of the held-out return", between=(1, 10**9))
    patience: int = option(3, "stop after this many checks without a new best", between=(1, 10**6))
    sample: int = option(6000, "the most distinct texts to take from the corpus", between=(20, 200_000))
    held_out: int = option(256, "texts for the checks, and as many again for the closing table", between=(2, 10_000))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.edits and (len(set(self.edits)) < len(self.edits) or "+" in "".join(self.edits)):
            raise UserError("A policy stacks its edits itself. Name each once in --edits, with no +.")
        if self.running_average and self.average_reward is not None:
            raise UserError("--average-reward is fixed, and --running-average moves it. Give one of the two.")


@dataclasses.dataclass(frozen=True)
class Places(Options):
    """Where to read and write"""

    inputs: tuple[str, ...] = option((), "files, folders or patterns to read", metavar="INPUT")
    output: str | None = option(None, "the policy's folder: a path, or an s3:// or gs:// URL", metavar="DIR")
    overwrite: bool = option(False, "replace an earlier policy")
