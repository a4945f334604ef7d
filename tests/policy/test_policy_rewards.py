"""Rewards and returns against values worked out by hand."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from varitext.agent.episodes import Episodes, Outcome
from varitext.agent.observer import jensen_shannon
from varitext.config.policy import Training
from varitext.errors import UserError
from varitext.policy.comparison import at_best_step, summarise
from varitext.policy.rewards import Reward, discounted

NONE, KEPT, STOPPED, BELOW, FLIPPED = Outcome

# Four steps at most. One episode stops, one strays, one flips at once, and one uses all its steps.
EPISODES = Episodes(
    actions=np.array([[0, 1, 2, -1], [1, 0, -1, -1], [0, -1, -1, -1], [1, 1, 1, 1]]),
    outcomes=np.array([[KEPT, KEPT, STOPPED, NONE], [KEPT, BELOW, NONE, NONE], [FLIPPED, 0, 0, 0], [KEPT] * 4]),
    divergence=np.array([[0.1, 0.3, 0.3, 0.3], [0.2] * 4, [0.0] * 4, [0.1, 0.2, 0.1, 0.1]]),
    similarity=np.array([[0.95, 0.9, 0.9, 0.9], [0.85] * 4, [1.0] * 4, [0.99, 0.98, 0.97, 0.95]]),
    flipped=np.zeros((4, 4), bool),
)


def test_divergence_by_hand():
    p, q = np.array([[1, 0], [0.5, 0.5], [1, 0]]), np.array([[0, 1], [0.5, 0.5], [0.5, 0.5]])
    # The last: the mixture is (3/4, 1/4), so (ln(4/3) + ln(2/3) / 2 + ln(2) / 2) / 2.
    assert jensen_shannon(p, q) == pytest.approx([math.log(2), 0, 0.215762], abs=1e-6)


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), min_size=1, max_size=6))
def test_divergence_is_symmetric_and_bounded(shares):
    p, q = (np.array([[*side, 1e-3]]) / (sum(side) + 1e-3) for side in zip(*shares, strict=True))
    assert jensen_shannon(p, q) == pytest.approx(jensen_shannon(q, p))
    assert 0 <= jensen_shannon(p, q)[0] <= math.log(2) + 1e-12


def test_the_published_reward_by_hand():
    reward = Reward.of(Training(reward="published"))
    assert reward == ("published", -0.024, 0.012, 0.006, 0.99)
    # Step t costs 0.006 t / 4: 0.0015, 0.003, 0.0045, 0.006.
    by_hand = [[0.0985, 0.297, 0.0075, 0], [0.1985, -0.027, 0, 0], [-0.0255, 0, 0, 0], [0.0985, 0.197, 0.0955, 0.094]]
    assert reward.rewards(EPISODES) == pytest.approx(np.array(by_hand))
    # 0.297 + 0.99 x 0.0075 = 0.304425, and 0.0985 + 0.99 x 0.304425 = 0.39988075.
    assert reward.returns(EPISODES)[0] == pytest.approx([0.39988075, 0.304425, 0.0075, 0])
    assert reward.returns(EPISODES)[1] == pytest.approx([0.17177, -0.027, 0, 0])


def test_the_gain_reward_pays_nothing_for_stalling():
    reward = Reward.of(Training(reward="gain", discount=0.5))
    by_hand = [[0.1, 0.2, 0, 0], [0.2, 0, 0, 0], [0, 0, 0, 0], [0.1, 0.1, -0.1, 0]]
    assert reward.rewards(EPISODES) == pytest.approx(np.array(by_hand))
    assert reward.returns(EPISODES)[:, 0] == pytest.approx([0.2, 0.2, 0, 0.125])
    assert reward._replace(discount=1).returns(EPISODES)[:, 0] == pytest.approx(EPISODES.divergence[:, -1])


def test_each_constant_can_be_set():
    reward = Reward.of(Training(reward="gain", failure_reward=-1, stop_reward=2, average_reward=0.4))
    assert reward.rewards(EPISODES)[:2] == pytest.approx(np.array([[0, 0, 1.7, 0], [0.1, -1.2, 0, 0]]))
    assert Reward.of(Training(reward="published", stop_reward=0)).stop_reward == 0
    with pytest.raises(UserError, match="one of the two"):
        Training(average_reward=0.1, running_average=True)


def test_a_share_of_the_return_can_come_from_the_baseline():
    # 2 + 0.5 x (0.75 x 4 + 0.25 x 8) = 4.5, and 1 + 0.5 x (0.75 x 4.5 + 0.25 x 10) = 3.9375.
    returns = discounted(np.array([[1.0, 2, 4]]), 0.5, np.array([[99, 10, 8]]), 0.25)
    assert returns[0] == pytest.approx([3.9375, 4.5, 4])


def test_a_single_edit_stops_at_its_best_step():
    step, cut = at_best_step(EPISODES, Reward.of(Training(reward="gain", discount=1)), stop=2)
    assert step == 2
    assert cut.actions.tolist() == [[0, 1, 2, -1], [1, 0, -1, -1], [0, -1, -1, -1], [1, 1, 2, -1]]
    assert cut.divergence[:, -1].tolist() == [0.3, 0.2, 0, 0.2]


def test_the_table_by_hand():
    row = summarise(EPISODES, Reward.of(Training(reward="gain", discount=1)), ("dropout", "shuffle"))
    assert row.pop("action_shares") == pytest.approx({"dropout": 3 / 9, "shuffle": 6 / 9})
    assert row == pytest.approx(
        {
            "mean_return": 0.15,
            "standard_error": math.sqrt(0.05 / 3) / 2,
            "final_divergence": 0.2,
            "cosine": 0.9,
            "label_flips": 0,
            "gave_copy": 0.75,
            "edits_kept": 7 / 3,
            "stopped": 0.25,
            "below_threshold": 0.25,
            "label_changed": 0.25,
        }
    )
