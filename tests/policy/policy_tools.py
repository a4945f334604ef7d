"""Small worlds whose answers are known, on the real edits."""

from pathlib import Path

import numpy as np

from varitext.agent.environment import Environment, Rules
from varitext.agent.observer import Observer
from varitext.config.settings import Settings
from varitext.edits._editor import Editor
from varitext.kernel.resolving import resolved
from varitext.policy.corpus import Example
from varitext.policy.task import USUAL_EDITS

TICKETS = Path(__file__).parents[2] / "examples" / "tickets.csv"
QUICK = {"episodes": 16, "batch_size": 16, "steps": 4, "held_out": 4}


class Dial:
    """An encoder of two dimensions, in which a text stands at the angle that a function gives it."""

    def __init__(self, angle):
        self.angle, self.calls = angle, []

    def embed(self, texts):
        self.calls.append(texts.to_pylist())
        angles = np.array([self.angle(text) for text in self.calls[-1]], np.float32)
        return np.column_stack([np.cos(angles), np.sin(angles)])


def world(angle, steps=5, min_similarity=0.8, allow_flips=False, **settings):
    """The first class has the logit 2 - 4 sin(angle), so the label flips at 30 degrees."""
    head = {"head.weight": np.array([[0, -4], [0, 0]], np.float32), "head.bias": np.array([2, 0], np.float32)}
    rules = Rules(USUAL_EDITS, steps, 0.1, min_similarity, allow_flips)
    return Environment(Editor(resolved(Settings(**settings))), Observer(Dial(angle), head=head), rules)


def examples(*texts, label=()):
    return [Example((text,), label) for text in texts]
