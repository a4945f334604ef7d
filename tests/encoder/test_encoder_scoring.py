from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from varitext.encoder import load_encoder
from varitext.encoder.model import Encoder
from varitext.encoder.tokens import PIECE
from varitext.models.hub import find_model
from varitext.models.memo import Memo
from varitext.text.texts import Texts


def test_a_score_is_the_cosine_with_the_parent(minilm):
    originals, candidates = ["A good film.", "Where is my card?"], ["Where is my map?", "A fine movie.", "A good film."]
    scores = minilm.scorer(pa.array(originals)).similarity(pa.array(candidates), np.array([1, 0, 0], np.int32))
    expected = (minilm.embed(candidates) * minilm.embed(originals)[[1, 0, 0]]).sum(1)
    assert scores.dtype == np.float32
    np.testing.assert_allclose(scores, expected, atol=1e-5)
    assert scores.max() <= 1


def test_no_text_is_embedded_twice_or_without_need(minilm, batches_run):
    scorer = minilm.scorer(pa.array(["first", "unused", "first"]))
    before = scorer.similarity(pa.array(["one", "one", "two"]), np.array([0, 2, 0]))
    after = scorer.similarity(pa.array(["two", "three"]), np.array([2, 0]))
    assert sum(len(batch.lengths) for batch in batches_run) == len(["first", "one", "two", "three"])
    assert before[2] == after[0]


def test_nothing_and_nulls(minilm):
    assert minilm.embed([]).shape == (0, 384)
    nothing = pa.array([], pa.string())
    assert minilm.scorer(nothing).similarity(nothing, np.array([])).shape == (0,)
    np.testing.assert_allclose(minilm.embed(pa.chunked_array([[None], ["a"]], pa.string())), minilm.embed(["", "a"]))


def test_a_long_text_is_the_token_weighted_mean_of_its_windows(minilm):
    first, second = "cat " * 254, "bank loan " * 20
    whole, *parts = minilm.embed([first + second, first, second])
    mean = 254 * parts[0] + 40 * parts[1]
    np.testing.assert_allclose(whole, mean / np.linalg.norm(mean), atol=1e-5)
    assert minilm.scorer([first + second]).similarity([first + "river fish " * 20], np.array([0]))[0] < 0.995


@pytest.mark.parametrize("unit", ["a", " ", "好 ", "ab "])
def test_a_megabyte_of_one_thing_takes_few_windows(minilm, batches_run, unit):
    vector = minilm.embed([unit * (1_000_000 // len(unit.encode()))])[0]
    assert np.linalg.norm(vector) == pytest.approx(1, abs=1e-5)
    assert sum(len(batch.lengths) for batch in batches_run) <= 2


def test_cutting_a_long_text_for_the_tokenizer_changes_no_token(minilm):
    sentence = "Unbelievably, the 3rd re-run wasn't\nworse.  "
    assert len(PIECE.findall(sentence * 2000)) > 1
    whole = minilm.windower.tokens.whole
    assert whole([sentence * 2000]).ids.tolist() == whole([sentence]).ids.tolist() * 2000


PIECES = st.sampled_from([" ", "\t", "\x00", "\u0301", "\xa0", "[SEP]", "[", "SEP]", "好", "Σ", "un", "##able", "'"])


@given(st.lists(st.lists(PIECES | st.text(max_size=4), max_size=8).map("".join), min_size=1, max_size=5))
def test_word_by_word_gives_the_tokens_of_the_whole_text(minilm, texts):
    tokens = minilm.windower.tokens
    expected = [tokens.tokenizer.encode(text).ids for text in texts]
    for _ in range(2):  # The second time, it knows the words.
        windows = minilm.windower.windows(Texts.from_list(texts)).batch
        assert [ids.tolist() for ids in np.split(windows.ids, windows.offsets[1:-1])] == expected


def test_the_words_that_it_remembers_are_bounded(tiny_model, monkeypatch):
    monkeypatch.setattr("varitext.encoder.tokens._REMEMBERED_BYTES", 5000)
    tokens = Encoder(find_model(tiny_model()), "cpu").windower.tokens
    for text in (f"the parcel {number}" for number in range(200)):
        assert tokens(Texts.from_list([text])).ids.tolist() == tokens.tokenizer.encode(text).ids[1:-1]
        assert 0 < len(tokens._known) < 25


@given(st.lists(st.lists(st.integers(0, 12), min_size=1, max_size=9), max_size=8), st.integers(1, 20))
def test_a_memo_answers_as_its_model_does_however_little_it_holds(calls, room):
    asked = []

    def model(sides):
        asked.append(sides[0].to_list())
        return np.array([[int(text), -1] for text in asked[-1]])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("varitext.models.memo._REMEMBERED_BYTES", 16 * room)
        memo = Memo(model)
        for numbers in calls:
            for turn in range(2):
                before, rows = len(asked), memo([Texts.from_list(list(map(str, numbers)))])
                assert rows.tolist() == [[number, -1] for number in numbers] and len(memo._rows) <= room
                assert not (turn and asked[before:] and len(set(numbers)) <= room)
                rows[:] = 0
    every = [text for call in asked for text in call]
    assert room < 13 or len(every) == len(set(every))


def test_rows_keep_their_order_over_many_stretches(tiny_model):
    encoder = Encoder(find_model(tiny_model()), "cpu")
    texts = [f"{number} " + " " * 3000 + "word " * (number % 90) for number in range(120)]
    np.testing.assert_allclose(encoder.embed(texts), [encoder.embed([text])[0] for text in texts], atol=1e-5)


@settings(max_examples=15)
@given(st.lists(st.text(max_size=20), min_size=1, max_size=5))
def test_a_vector_does_not_depend_on_its_batch(minilm, texts):
    vectors = minilm.embed(texts)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(vectors[-1], minilm.embed(texts[-1:])[0], atol=1e-5)


def test_threads_share_one_encoder(minilm_folder, minilm):
    texts = [f"text number {number}" for number in range(8)]
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: load_encoder("sentence-transformers/all-MiniLM-L6-v2", "cpu"), texts)) == {minilm}
        vectors = list(pool.map(lambda text: minilm.embed([text])[0], texts))
    np.testing.assert_allclose(vectors, minilm.embed(texts), atol=1e-5)


def test_torchs_thread_count_is_left_as_it_was(tiny_model):
    before = torch.get_num_threads()
    Encoder(find_model(tiny_model()), "cpu")
    with ThreadPoolExecutor(1) as pool:
        assert torch.get_num_threads() == pool.submit(torch.get_num_threads).result() == before
