"""The rules of an episode, in worlds small enough to follow."""

import math
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from policy_tools import examples, world

from varitext.agent.episodes import Outcome
from varitext.agent.forecast import differences, shifted
from varitext.policy.comparison import always, at_random, random_mode
from varitext.policy.task import as_batch
from varitext.text.chance import derive_all
from varitext.text.texts import Texts

NONE, KEPT, STOPPED, BELOW, FLIPPED = Outcome
TEN = "big dogs often chase small cars along quiet village roads"
DROP = always(0)


def by_loss(degrees):
    """Each word that is missing from ten turns the text so far."""
    return lambda text: math.radians(degrees) * (10 - len(text.split())) * (" " in text)


def roll(environment, texts, actor, copies=1, label=()):
    batch = as_batch(examples(*texts, label=label), environment.editor, 0)
    rows = np.arange(len(texts)).repeat(copies)
    keys = derive_all(batch.keys[rows] + np.tile(np.arange(copies, dtype=np.uint64), len(texts)), 0)
    episodes, (made,), similarity = environment.roll_out(batch, rows, keys, actor)
    return episodes, made.to_list(), similarity


def never_stop(states, allowed):
    return allowed * np.array([1, 1, 1, 1, 1e-9])


def test_the_edit_that_breaks_the_threshold_is_discarded_and_ends_the_episode():
    episodes, (text,), similarity = roll(world(by_loss(-15)), [TEN], DROP)
    assert episodes.outcomes.tolist() == [[KEPT, KEPT, BELOW, NONE, NONE]]
    assert len(text.split()) == 8
    assert similarity == pytest.approx([math.cos(math.radians(30))], abs=1e-6)
    # The logit went from 2 to 4, so the prediction from 0.880797 to 0.982014.
    assert episodes.divergence[0, -1] == pytest.approx(0.022274, abs=1e-5)


def test_an_edit_that_changes_the_label_fails_unless_flips_are_allowed():
    episodes, (text,), _ = roll(world(by_loss(11)), [TEN], DROP)
    assert episodes.outcomes.tolist() == [[KEPT, KEPT, FLIPPED, NONE, NONE]]
    assert len(text.split()) == 8 and not episodes.flipped.any()
    episodes, _, _ = roll(world(by_loss(11), allow_flips=True), [TEN], DROP)
    assert episodes.outcomes.tolist() == [[KEPT, KEPT, KEPT, BELOW, NONE]]
    assert episodes.flipped[0, -1]


def test_the_random_mode_is_held_to_the_same_label_rule():
    *_, flips = random_mode(world(by_loss(11), edits="dropout", allow_flips=True), examples(TEN), 4, 0)
    assert flips.tolist() == [True] * 4
    assert len(random_mode(world(by_loss(11), edits="dropout"), examples(TEN), 4, 0)[0]) == 0


def test_stopping_is_masked_until_an_edit_is_kept():
    eager = lambda states, allowed: allowed * np.array([1, 1, 1, 1, 1e9])  # noqa: E731
    episodes, _, _ = roll(world(by_loss(1)), [TEN], eager, copies=20)
    assert (episodes.outcomes[:, :2] == [KEPT, STOPPED]).all()


def test_a_text_with_nothing_to_edit_takes_no_step():
    episodes, texts, similarity = roll(world(by_loss(0)), ["", "not 42", TEN], at_random)
    assert episodes.taken.any(axis=1).tolist() == [False, False, True]
    assert texts[:2] == ["", "not 42"] and np.isnan(similarity[:2]).all()


def test_the_encoder_gets_one_batch_a_step_and_no_text_twice():
    environment = world(by_loss(0), steps=6)
    episodes, _, _ = roll(environment, [TEN, "red cars stop"], never_stop, copies=30)
    calls = environment.observer.encoder.calls
    asked = [text for call in calls for text in call]
    assert episodes.kept[:30].all()
    assert len(calls) == 1 + 6
    assert len(asked) == len(set(asked))


@given(st.permutations(range(4)), st.integers(1, 4))
def test_a_copy_depends_on_no_other_row(order, count):
    texts = [TEN, "The parcel was late.", "", "the Parcel and the old box were lost"]
    environment = world(lambda text: len(text) / 100)
    by_state = lambda states, allowed: allowed * (1.1 + np.sin(9 * states[:, 10:15]))  # noqa: E731
    alone = [roll(environment, [text], by_state)[1][0] for text in texts]
    assert roll(environment, [texts[row] for row in order[:count]], by_state)[1] == [
        alone[row] for row in order[:count]
    ]


def test_guards_hold_through_twenty_stacked_edits():
    text = "Why is my new card not working, but order ref abc at https://a.example/x cost 12.50 in Turkey last week?"
    environment = world(by_loss(0), steps=20, protect_pattern=r"(?<=order ref )\w+")
    episodes, copies, _ = roll(environment, [text], never_stop, copies=60, label=("card_arrival",))
    assert episodes.kept.all()
    for copy in copies:
        for kept in ("Why", "card", "not", "but", "abc", "https://a.example/x", "12.50"):
            assert kept in re.split(r"[ ,?]+", copy), copy
        assert "turkey" not in copy and copy.endswith("?")


def test_a_negation_keeps_its_word_through_stacked_edits():
    shifting = lambda states, allowed: allowed * np.array([1, 3, 0, 3, 1e-9])  # noqa: E731
    _, copies, _ = roll(world(by_loss(0), steps=20), ["the old film was not good in any real way"], shifting, copies=40)
    assert all("not good" in copy.lower() for copy in copies)


def test_the_forecast_moves_a_text_by_the_words_that_it_gains_and_loses():
    before = Texts.from_list(["a good good film", "the end", "b a"])
    changes = differences(world(by_loss(0)).editor, before, Texts.from_list(["a good dull film", "The end", "a b"]))
    words = changes.words.to_list()
    assert {(words[word], count) for word, count in zip(*changes[1:3], strict=True)} == {("good", -1), ("dull", 1)}
    assert changes.owners.tolist() == [0, 0]

    axes = dict(zip(("good", "dull", "", "film"), np.eye(4, dtype=np.float32), strict=True))
    moved = shifted(np.stack([axes["film"]] * 3), np.array([4, 2, 2]), changes, np.stack([axes[w] for w in words]))
    assert moved[0] == pytest.approx(np.array([-0.55, 0.55, 0, 1]) / math.sqrt(1.605))
    assert (moved[1:] == axes["film"]).all()
