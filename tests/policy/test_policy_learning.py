"""The learner, the head and the sample."""

import itertools
import random

import numpy as np
import pyarrow as pa
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from policy_tools import examples, world
from sklearn.linear_model import LogisticRegression

from varitext.agent.network import act, affine, feature_count, softmax
from varitext.config.policy import Training
from varitext.config.settings import Settings
from varitext.errors import UserError
from varitext.policy import head
from varitext.policy.corpus import LONGEST_TEXT, take_sample
from varitext.policy.learning import learn
from varitext.policy.ppo import Learner
from varitext.policy.task import USUAL_EDITS

WORDS = ["big", "car", "child", "film", "happy", "house", "job", "quick", "road", "sad", "shop", "small", "story"]
TEXTS = examples(*(" ".join(sorted(random.Random(seed).sample(WORDS, 9))) for seed in range(48)))


@pytest.fixture(autouse=True)
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def inversions(text):
    known = [word for word in text.split() if word in WORDS]
    return sum(one > other for one, other in itertools.combinations(known, 2))


# In each world, one edit alone moves the prediction.
WORLDS = {
    "dropout": lambda text: -0.1 * max(9 - len(text.split()), 0) * (" " in text),
    "shuffle": lambda text: -0.02 * inversions(text),
    "inject": lambda text: -0.2 * max(len(text.split()) - 9, 0),
}


@pytest.mark.parametrize(
    ("best", "options"),
    [
        ("dropout", {}),
        ("shuffle", {}),
        ("inject", {"reward": "published", "stop_reward": 0}),
        ("dropout", {"passes": 1, "bootstrap": 0, "learning_rate": 0.02}),
    ],
)
def test_training_finds_the_known_best_action(best, options):
    training = Training(episodes=768, check_every=256, **options)
    learned = learn(world(WORLDS[best], steps=3), TEXTS[16:], TEXTS[:16], training, seed=0)
    assert (learned.best.held_out.actions[:, :2] == USUAL_EDITS.index(best)).mean() > 0.85
    assert max(point["held_out_return"] for point in learned.curve) > 2 * learned.curve[0]["held_out_return"]


def test_training_learns_to_stop_where_more_edits_only_cost():
    environment = world(lambda text: 0 if text in known or " " not in text else 0.1, steps=3)
    known = {example.texts[0] for example in TEXTS}
    training = Training(episodes=768, check_every=256, stop_reward=0.05, average_reward=0.1)
    assert learn(environment, TEXTS[16:], TEXTS[:16], training, seed=0).best.held_out.stopped[:, 1].mean() > 0.85


def test_training_ends_when_the_held_out_return_stops_rising():
    training = Training(episodes=10**6, batch_size=8, check_every=16, patience=2)
    learned = learn(world(lambda text: 0, steps=2), TEXTS[16:], TEXTS[:16], training, seed=0)
    assert [point["episodes"] for point in learned.curve] == [0, 16, 32]


def test_the_running_average_is_the_mean_reward_of_the_steps():
    # Every episode is one edit to a logit of 4, which by hand has a divergence of 0.022274.
    known = {example.texts[0] for example in TEXTS}
    environment = world(lambda text: 0 if text in known else -np.pi / 6, steps=1)
    training = Training(reward="published", running_average=True, episodes=16, batch_size=8)
    learned = learn(environment, TEXTS[16:], TEXTS[:16], training, seed=0)
    assert learned.reward.average_reward == pytest.approx(0.022274, abs=1e-5)


def test_texts_that_no_edit_survives_are_refused():
    with pytest.raises(UserError, match="nothing to learn"):
        learn(world(lambda text: 0), examples("not", "42"), examples("no", "7"), Training(episodes=4), seed=0)


def test_the_policy_acts_as_the_learner_thinks():
    learner, rng = Learner(6, 4, Training(), 0), np.random.default_rng(0)
    for tensor in learner.policy.weights.values():
        tensor.data += torch.from_numpy(rng.normal(0, 0.05, tensor.shape)).float()
    states = rng.normal(size=(50, feature_count(4) + 6)).astype(np.float32)
    allowed = (rng.random((50, 5)) < 0.7) | np.eye(5, dtype=bool)[0]
    thought = learner.log_probabilities(torch.from_numpy(states), torch.from_numpy(allowed)).exp().detach().numpy()
    assert act(learner.weights(), states, allowed) == pytest.approx(thought, abs=1e-5)
    assert (act(learner.weights(), states, allowed)[~allowed] == 0).all()


def test_the_head_is_logistic_regression(monkeypatch):
    monkeypatch.setattr(head, "_PENALTIES", (0.3,))
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=200)
    inputs, targets = (
        (np.eye(3, 8)[labels] + rng.normal(size=(200, 8))).astype("f4") / 3,
        np.eye(3, dtype="f4")[labels],
    )
    ours = softmax(affine(inputs, head.fit_head(inputs, targets, inputs, targets), "head"))
    assert ours == pytest.approx(LogisticRegression(alpha=0.3).fit(inputs, labels).predict_proba(inputs), abs=5e-3)


@given(st.lists(st.integers(0, 40), max_size=60), st.integers(1, 9), st.randoms())
def test_the_sample_is_bounded_and_depends_on_no_order(numbers, rows, rng):
    def sample(numbers, rows):
        table = pa.table(
            {"text": pa.array([f"text {n}" for n in numbers], pa.string()), "label": [n % 3 for n in numbers]}
        )
        parts = [("here", table.slice(start, rows)) for start in range(0, len(numbers), rows)]
        return take_sample(parts, Settings(), 10, labelled=True).examples

    taken = sample(numbers, rows)
    assert len(taken) == len(set(taken)) == min(10, len(set(numbers)))
    assert taken == sample(rng.sample(numbers, len(numbers)), 100)


def test_the_sample_leaves_out_what_cannot_be_trained_on():
    rows = [
        ("kept", "a", "train"),
        ("a test row", "a", "test"),
        ("skipped", "b", "train"),
        ("no label", None, "train"),
        (" \n", "a", "train"),
        (None, "a", "train"),
        ("x" * (LONGEST_TEXT + 1), "a", "train"),
    ]
    table = pa.table(list(zip(*rows, strict=True)), names=["text", "label", "split"])
    sample = take_sample([("here", table)], Settings(skip="label=b"), 10, labelled=True)
    assert (sample.examples, sample.rows, sample.too_long) == (examples("kept", label=("a",)), 7, 1)
