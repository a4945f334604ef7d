"""The closing table: the learned policy beside a random one, each single edit, and the random mode.

A single edit stops after its best fixed number of steps, which is chosen on these same texts. The random mode is a
plain run's copies, held to the same threshold and label rule.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from varitext.agent.environment import Actor, Environment
from varitext.agent.episodes import Episodes, Outcome
from varitext.checks.cosine import SIMILARITY
from varitext.kernel.drawing import Drawn, RandomEdits
from varitext.kernel.rollout import VERDICTS
from varitext.kernel.sampling import Sampler
from varitext.policy.corpus import Example
from varitext.policy.learning import play, standard_error
from varitext.policy.rewards import Reward
from varitext.policy.task import Progress, as_batch
from varitext.tables.batch import Batch
from varitext.text.texts import Texts
from varitext.text.verdicts import KEPT

Row = dict[str, Any]


def at_random(states: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    return allowed.astype(float)


def always(action: int) -> Actor:
    """One edit, for as long as it changes the text; then a stop."""

    def actor(states: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        odds = np.zeros(allowed.shape)
        odds[:, action], odds[:, -1] = allowed[:, action], allowed[:, -1] & ~allowed[:, action]
        return odds

    return actor


def at_best_step(episodes: Episodes, reward: Reward, stop: int) -> tuple[int, Episodes]:
    """The step is chosen on these very episodes, which favours the single edit."""
    cuts = {edits: episodes.stopped_after(edits, stop) for edits in range(1, episodes.actions.shape[1] + 1)}
    return max(cuts.items(), key=lambda cut: reward.returns(cut[1])[:, 0].mean())


def compare(
    environment: Environment, examples: Sequence[Example], learned: Actor, reward: Reward, seed: int, progress: Progress
) -> dict[str, Row]:
    edits, table = environment.rules.edits, {}
    actors = {"learned": learned, "random": at_random} | {name: always(action) for action, name in enumerate(edits)}
    for name, actor in actors.items():
        progress(f"Comparing on {len(examples):,} held-out texts: {name}")
        episodes, chosen = play(environment, examples, actor, seed), {}
        if name in edits:
            chosen["best_step"], episodes = at_best_step(episodes, reward, len(edits))
        table[name] = summarise(episodes, reward, edits) | chosen
    table["random_mode"] = of_copies(*random_mode(environment, examples, environment.editor.settings.copies, seed)[2:])
    return table


def summarise(episodes: Episodes, reward: Reward, edits: tuple[str, ...]) -> Row:
    """Divergence, cosine and flips are means over the copies; the rest, over all episodes."""
    returns, copies = reward.returns(episodes)[:, 0], episodes.kept[:, 0]
    tried = np.bincount(episodes.actions[episodes.kept | episodes.failed], minlength=len(edits))
    ends = (Outcome.STOPPED, Outcome.BELOW_THRESHOLD, Outcome.LABEL_CHANGED)
    return {
        "mean_return": float(returns.mean()),
        "standard_error": standard_error(returns),
        **of_copies(*(measure[copies, -1] for measure in episodes[2:])),
        "gave_copy": float(copies.mean()),
        "edits_kept": float(episodes.kept.sum() / max(copies.sum(), 1)),
        "action_shares": dict(zip(edits, (tried / max(int(tried.sum()), 1)).tolist(), strict=True)),
        **{end.name.lower(): float((episodes.outcomes == end).any(axis=1).mean()) for end in ends},
    }


def of_copies(*measures: np.ndarray) -> Row:
    names = ("final_divergence", "cosine", "label_flips")
    return {name: float(values.mean()) if len(values) else None for name, values in zip(names, measures, strict=True)}


def random_mode(
    environment: Environment, examples: Sequence[Example], copies: int, seed: int
) -> tuple[np.ndarray, list[Texts], np.ndarray, np.ndarray, np.ndarray]:
    """The copies of a plain run, held to the policy's label rule: their rows, texts, divergence, cosine and flips."""
    editor = environment.editor
    batch = as_batch(examples, editor, seed)
    sampler = Sampler(_Ruled(environment), editor)
    candidates = sampler.sample(batch, np.full(len(examples), copies))
    rows, sides = candidates.rows[candidates.kept], [side.take(candidates.kept) for side in candidates.sides]
    if not len(rows):
        return rows, sides, np.zeros(0), np.zeros(0), np.zeros(0)
    return rows, sides, *_measure(environment, batch, rows, sides)


class _Ruled(RandomEdits):
    def __init__(self, environment: Environment) -> None:
        super().__init__(environment.editor)
        self._environment = environment

    def draw(self, batch: Batch, rows: np.ndarray, numbers: np.ndarray, keys: np.ndarray) -> Drawn:
        drawn = super().draw(batch, rows, numbers, keys)
        _, cosine, flipped = _measure(self._environment, batch, rows[drawn.order], drawn.sides)
        ruled = VERDICTS[self._environment.rules.outcomes(cosine, flipped)]
        return drawn._replace(
            verdicts=np.where(drawn.verdicts == KEPT, ruled, drawn.verdicts), scores={SIMILARITY: cosine}
        )


def _measure(
    environment: Environment, batch: Batch, rows: np.ndarray, sides: list[Texts]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    originals = environment.observer.see([words.texts for words in batch.sides])
    return environment.observer.see(sides).against(originals.take(rows))


def as_text(table: dict[str, Row]) -> str:
    edits = list(next(iter(table.values()))["action_shares"])
    lines = [["Policy", "Return", "Divergence", "Cosine", "Flips", "Edits", *edits, "Stopped"]]
    for name, row in table.items():
        title = f"{name} x {row['best_step']}" if "best_step" in row else name.replace("_", " ")
        shown = [
            (row["final_divergence"], ".4f"),
            (row["cosine"], ".3f"),
            (row["label_flips"], ".0%"),
            (row.get("edits_kept"), ".1f"),
            *((row.get("action_shares", {}).get(edit), ".0%") for edit in edits),
            (row.get("stopped"), ".0%"),
        ]
        returned = f"{row['mean_return']:.4f} +/- {row['standard_error']:.4f}" if "mean_return" in row else "-"
        lines.append([title, returned, *("-" if value is None else format(value, form) for value, form in shown)])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]) for line in lines)
