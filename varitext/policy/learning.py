"""The training loop: roll out a batch, learn from it, and stop when the held-out return no longer rises."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from varitext.agent.environment import Actor, Environment
from varitext.agent.episodes import Episodes
from varitext.agent.network import Weights, act
from varitext.config.policy import Training
from varitext.errors import UserError
from varitext.models.lanes import on_one_core
from varitext.policy.corpus import Example
from varitext.policy.ppo import Learner
from varitext.policy.rewards import Reward
from varitext.policy.task import Progress, as_batch, sides_of
from varitext.text.chance import derive_all


class Check(NamedTuple):
    episodes: int
    training_return: float | None  # The mean since the check before.
    held_out: Episodes
    weights: Weights


class Learned(NamedTuple):
    best: Check
    reward: Reward  # With the running average as it ended.
    curve: list[dict[str, Any]]


def play(environment: Environment, examples: Sequence[Example], actor: Actor, seed: int) -> Episodes:
    """One episode for each text. Under one seed, two policies meet the same chance, which sharpens a comparison."""
    batch = as_batch(examples, environment.editor, seed)
    return environment.roll_out(batch, np.arange(len(examples)), batch.keys, actor).episodes


def learn(
    environment: Environment,
    examples: Sequence[Example],
    held_out: Sequence[Example],
    training: Training,
    seed: int,
    progress: Progress = lambda line: None,
) -> Learned:
    width = environment.observer.see(sides_of(examples[:1])).states.shape[1]
    learner = Learner(width, len(environment.rules.edits), training, seed)
    reward, earned, steps, played = Reward.of(training), 0.0, 0, 0
    checks: list[Check] = []
    recent: list[float] = []

    def check() -> int:
        """Returns the number of the best check. All are valued anew, since a running average moves the reward."""
        weights = learner.weights()
        episodes = play(environment, held_out, functools.partial(act, weights), seed)
        checks.append(Check(played, float(np.mean(recent)) if recent else None, episodes, weights))
        recent.clear()
        returns = [reward.returns(done.held_out)[:, 0].mean() for done in checks]
        progress(f"Episode {played:,}: held-out return {returns[-1]:.4f}, best {max(returns):.4f}")
        return int(np.argmax(returns))

    best = check()
    while played < training.episodes and len(checks) - 1 - best < training.patience:
        numbers = np.arange(played, min(played + training.batch_size, training.episodes))
        batch = as_batch([examples[number % len(examples)] for number in numbers.tolist()], environment.editor, seed)
        actor = _Recorder(learner.weights())
        keys = batch.keys ^ derive_all(numbers.astype(np.uint64), 0)
        episodes = environment.roll_out(batch, np.arange(len(numbers)), keys, actor).episodes
        played += len(numbers)

        earned, steps = earned + reward.earned(episodes).sum(), steps + episodes.taken.sum()
        if training.running_average and steps:
            reward = reward._replace(average_reward=float(earned / steps))
        recent += reward.returns(episodes)[:, 0].tolist()
        if actor.states:
            seen = np.concatenate(actor.states), np.concatenate(actor.allowed)
            on_one_core(functools.partial(learner.update, *seen, episodes, reward.rewards(episodes)))

        if played - checks[-1].episodes >= training.check_every or played == training.episodes:
            best = check()
        else:
            progress(f"Episode {played:,} of at most {training.episodes:,}: return {np.mean(recent):.4f}")

    if not any(done.held_out.kept.any() for done in checks):
        raise UserError(
            "No edit of a held-out text passed, so there is nothing to learn. Lower --min-similarity, "
            "or see with `varitext preview` why the texts get no copies."
        )
    return Learned(checks[best], reward, [_point(done, reward) for done in checks])


class _Recorder:
    """Acts, and keeps what it saw: step by step, and within a step episode by episode."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self.states: list[np.ndarray] = []
        self.allowed: list[np.ndarray] = []

    def __call__(self, states: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        self.states.append(states)
        self.allowed.append(allowed)
        return act(self._weights, states, allowed)


def standard_error(values: np.ndarray) -> float:
    return float(values.std(ddof=1) / len(values) ** 0.5)


def _point(check: Check, reward: Reward) -> dict[str, Any]:
    returns = reward.returns(check.held_out)[:, 0]
    return {
        "episodes": check.episodes,
        "training_return": check.training_return,
        "held_out_return": float(returns.mean()),
        "standard_error": standard_error(returns),
    }
