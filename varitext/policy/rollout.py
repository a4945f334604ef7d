"""Draws a run's copies by a trained policy."""

import functools

import numpy as np

from varitext.drawing import Batch, Drawer, Drawn
from varitext.editor import Editor
from varitext.encoder import load_encoder
from varitext.policy.environment import Actor, Environment, Rollout, Rules
from varitext.policy.episodes import Outcome
from varitext.policy.folder import load_weights, read_description
from varitext.policy.network import act
from varitext.policy.observer import Observer
from varitext.text.texts import Texts
from varitext.verdicts import Verdict

VERDICTS = np.zeros(len(Outcome), np.int64)
VERDICTS[[Outcome.NONE, Outcome.BELOW_THRESHOLD, Outcome.LABEL_CHANGED]] = [
    Verdict.NOTHING_TO_EDIT,
    Verdict.BELOW_THRESHOLD,
    Verdict.LABEL_CHANGED,
]
_EPISODES_AT_ONCE = 4096


class PolicyEdits(Drawer):
    """A candidate is the last text of an episode that passed. It is dropped only if no edit did."""

    def __init__(self, editor: Editor) -> None:
        settings = editor.settings
        assert settings.policy and settings.encoder
        described = read_description(settings.policy)
        weights = load_weights(settings.policy, described)
        classifier = None
        if described.classifier:
            from varitext.policy.classifier import load_classifier

            classifier = load_classifier(described.classifier, settings.device)
        observer = Observer(load_encoder(settings.encoder, settings.device, settings.precision), classifier, weights)
        self.edits = described.edits
        rules = Rules(*(getattr(described, name) for name in Rules._fields))
        self._environment = Environment(editor, observer, rules)
        self._actor: Actor = functools.partial(act, weights)

    def draw(self, batch: Batch, rows: np.ndarray, numbers: np.ndarray, keys: np.ndarray) -> Drawn:
        parts = [slice(start, start + _EPISODES_AT_ONCE) for start in range(0, len(rows), _EPISODES_AT_ONCE)]
        rollouts = [self._environment.roll_out(batch, rows[part], keys[part], self._actor) for part in parts]
        return Drawn(
            np.arange(len(rows)),
            [Texts.concatenate(side) for side in zip(*(rollout.sides for rollout in rollouts), strict=True)],
            np.concatenate([_edits(rollout) for rollout in rollouts]),
            np.concatenate([VERDICTS[rollout.episodes.outcomes[:, 0]] for rollout in rollouts]),
            np.concatenate([rollout.similarity for rollout in rollouts]),
        )


def _edits(rollout: Rollout) -> np.ndarray:
    """The edits that made each candidate."""
    made = rollout.episodes.kept
    made[:, 0] = True
    return np.where(made, rollout.episodes.actions, -1)
