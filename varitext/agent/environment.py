"""The one rollout, for training and inference: episodes advance in lockstep, with one encoder batch a step."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from varitext.agent.episodes import Episodes, Outcome
from varitext.agent.forecast import shifted
from varitext.agent.moves import Mover, Moves
from varitext.agent.observer import Observer, Sight
from varitext.agent.state import describe
from varitext.edits._editor import Editor
from varitext.tables.batch import Batch
from varitext.text.chance import derive_all, fractions
from varitext.text.texts import Texts

# Takes states and which actions they allow, and gives each action's odds. With all zero, the episode ends.
Actor = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Rules(NamedTuple):
    edits: tuple[str, ...]  # The actions, but for the last one, which is to stop.
    steps: int
    strength: float
    min_similarity: float
    allow_flips: bool

    def outcomes(self, cosine: np.ndarray, flipped: np.ndarray) -> np.ndarray:
        failures = [~(cosine >= self.min_similarity), flipped & (not self.allow_flips)]
        return np.select(failures, [Outcome.BELOW_THRESHOLD, Outcome.LABEL_CHANGED], Outcome.KEPT)


class Rollout(NamedTuple):
    """Where even the first edit failed, `sides` and `similarity` are those of that edit."""

    episodes: Episodes
    sides: list[Texts]
    similarity: np.ndarray


class Environment(NamedTuple):
    editor: Editor
    observer: Observer
    rules: Rules

    def roll_out(self, batch: Batch, rows: np.ndarray, keys: np.ndarray, actor: Actor) -> Rollout:
        """One episode from each of `rows`, with its key as all its chance."""
        rules, stop = self.rules, len(self.rules.edits)
        episodes, similarity = Episodes.blank(len(rows), rules.steps), np.full(len(rows), np.nan)
        mover = Mover(self.editor, rules.edits, rules.strength, batch.sides)
        held, going = [words.texts.take(rows) for words in batch.sides], np.arange(len(rows))
        moves = mover.moves(held, rows, derive_all(keys, 0))
        now, forecasts = self._look(held, moves)
        original, lengths, alive = now, moves.words[:, :, 0].sum(axis=1), np.ones(len(rows), bool)
        for step in range(rules.steps):
            allowed = np.column_stack([moves.possible, np.full(len(going), step > 0)]) & alive[:, None]
            counts = moves.words.sum(axis=1), lengths[going]
            states = describe(now, forecasts, original.take(going), *counts, step / rules.steps, rules.min_similarity)
            actions = _choose(actor, states, allowed, fractions(derive_all(keys[going], step), stop))
            episodes.actions[going, step] = actions
            episodes.outcomes[going[actions == stop], step] = Outcome.STOPPED
            editing = np.flatnonzero((actions >= 0) & (actions != stop))
            if not len(editing):
                break

            edited = [texts.take(actions[editing] * len(going) + editing) for texts in moves.sides]
            going = going[editing]
            # The next moves come first, so that their words share the encoder's batch with the edited texts.
            moves = mover.moves(edited, rows[going], derive_all(keys[going], step + 1))
            now, forecasts = self._look(edited, moves)
            divergence, cosine, flipped = now.against(original.take(going))
            episodes.outcomes[going, step] = outcomes = rules.outcomes(cosine, flipped)

            alive = outcomes == Outcome.KEPT
            for record, measure in zip(episodes[2:], (divergence, cosine, flipped), strict=True):
                record[going[alive], step:] = measure[alive, None]
            shown = np.flatnonzero(alive | (step == 0))
            held = [_replaced(old, going[shown], new, shown) for old, new in zip(held, edited, strict=True)]
            similarity[going[shown]] = cosine[shown]
        return Rollout(episodes, held, similarity)

    def _look(self, sides: list[Texts], moves: Moves) -> tuple[Sight, list[Sight]]:
        """The texts as they are, and a forecast for each edit."""
        now, word_vectors = self.observer.see_with(sides, [changes.words for changes in moves.differences])
        edits = len(self.rules.edits)
        tiled = np.tile(np.arange(sides[0].size), edits)
        vectors = [
            shifted(now.vectors[tiled, side], moves.words[tiled, side, 0], changes, word_vectors[side])
            for side, changes in enumerate(moves.differences)
        ]
        return now, [
            self.observer.imagine(now, shifted_vectors)
            for shifted_vectors in np.split(np.stack(vectors, axis=1), edits)
        ]


def _choose(actor: Actor, states: np.ndarray, allowed: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """An action for each state, or -1 where there is none to take."""
    actions, able = np.full(len(states), -1), allowed.any(axis=1)
    if able.any():
        odds = actor(states[able], allowed[able]).cumsum(axis=1)
        actions[able] = np.where(odds[:, -1] > 0, (odds <= draws[able, None] * odds[:, -1:]).sum(axis=1), -1)
    return actions


def _replaced(old: Texts, places: np.ndarray, new: Texts, rows: np.ndarray) -> Texts:
    source = np.arange(old.size)
    source[places] = old.size + rows
    return Texts.concatenate([old, new]).take(source)
