import itertools
import subprocess
import sys
from types import SimpleNamespace
from unittest import mock

import pyarrow as pa
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.utils.data import DataLoader

import varitext
from varitext.training import collate


def ids(rows):
    return [row["aug_id"] for row in rows]


@settings(max_examples=20)
@given(
    ranks=st.integers(1, 5),
    workers=st.integers(1, 3),
    batch=st.integers(1, 9),
    families=st.booleans(),
    shuffle=st.booleans(),
    buffer_size=st.sampled_from([1, 20_000, 10**9]),
    side=st.sampled_from([0, 1]),
)
def test_each_row_comes_once_and_all_ranks_take_as_many_steps(
    uneven_output, ranks, workers, batch, families, shuffle, buffer_size, side
):
    dataset, rows, steps = varitext.load(uneven_output).split(0.04)[side], [], set()
    options = {"families": families, "shuffle": shuffle, "buffer_size": buffer_size, "world_size": ranks}
    for rank in range(ranks):
        loader, items = dataset.to_torch(rank=rank, **options).loader(batch), []
        for worker in range(workers):
            info = SimpleNamespace(id=worker, num_workers=workers)
            with mock.patch("varitext.dataset.stream.get_worker_info", return_value=info):
                items.append(list(loader.dataset))
        assert sum(-(-len(share) // batch) for share in items) == len(loader)
        steps.add(tuple(map(len, items)))
        rows += [row for share in items for item in share for row in (item if families else [item])]
    assert len(steps) == 1
    assert sorted(ids(row for row in rows if row["aug_kind"] != "padding")) == sorted(dataset["aug_id"])
    assert sum(row["aug_weight"] for row in rows) == pytest.approx(dataset.total_weight)


def test_without_padding_ranks_hold_just_the_rows(uneven_output):
    dataset = varitext.load(uneven_output).originals()
    streams = [dataset.to_torch(rank=rank, world_size=4, pad=False) for rank in range(4)]
    assert [len(stream) for stream in streams] == [len(list(stream)) for stream in streams] == [17, 18, 18, 18]
    assert sorted(ids(itertools.chain(*streams))) == sorted(dataset["aug_id"])


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:This DataLoader will create")
def test_real_workers_follow_the_epoch_with_torchs_own_collation(uneven_output):
    dataset = varitext.load(uneven_output)
    stream, orders = dataset.to_torch(buffer_size=20_000), []
    loader = DataLoader(stream, batch_size=16, num_workers=2, persistent_workers=True)
    for epoch in (0, 1, 0):
        stream.set_epoch(epoch)
        orders.append([identifier for batch in loader for identifier in batch["aug_id"]])
    assert orders[0] == orders[2] != orders[1]
    assert sorted(orders[0]) == sorted(orders[1]) == sorted(dataset["aug_id"])
    assert ids(dataset.to_torch(seed=1)) != ids(dataset.to_torch())


@pytest.mark.slow
@pytest.mark.parametrize(
    "script",
    [
        "if True:\n    loader = stream.loader(16, num_workers=1)",
        "if __name__ == '__main__':\n    loader = stream.loader(16, num_workers=1, multiprocessing_context='spawn')",
    ],
    ids=["without a main guard", "spawned"],
)
@pytest.mark.skipif(sys.platform != "linux", reason="other systems always spawn")
def test_a_script_gives_its_workers_a_lambda(uneven_output, tmp_path, script):
    opening = "import sys, varitext\nstream = varitext.load(sys.argv[1]).to_torch().map(lambda row: {'one': 1})\n"
    (tmp_path / "train.py").write_text(f"{opening}{script}\n    print(sum(len(batch['one']) for batch in loader))")
    printed = subprocess.check_output([sys.executable, tmp_path / "train.py", uneven_output], timeout=300)
    assert int(printed) == len(varitext.load(uneven_output))


def test_families_are_whole_and_batches_know_their_parents(balanced_output):
    dataset = varitext.load(balanced_output)
    batches = list(dataset.to_torch(families=True, buffer_size=20_000).loader(8))
    assert sum(batch["aug_kind"].count("original") for batch in batches) == 71
    for batch in batches:
        assert [batch["aug_id"][parent] for parent in batch["parents"]] == batch["aug_parent"]


def test_columns_of_numbers_become_tensors_and_all_others_stay_whole():
    numbers = {"int": [1, 2], "float": [0.5, 1], "flag": [True, False], "ids": [[1, 2], [3, 4]]}
    others = {"text": ["a", "b"], "huge": [2**63, 1], "gap": [1, None], "ragged": [[], [1]], "tags": [["O"], ["B"]]}
    batch = collate([{name: values[row] for name, values in (numbers | others).items()} for row in range(2)])
    assert {name: batch[name].tolist() for name in numbers} == numbers
    assert [batch[name].dtype for name in numbers] == [torch.int64, torch.float32, torch.bool, torch.int64]
    assert {name: batch[name] for name in others} == others


def test_a_large_sorted_corpus_is_mixed_in_bounded_memory(output_of, ticket_texts):
    texts = [f"{ticket_texts[row % 48]} {row}" for row in range(12_000)]
    dataset = varitext.load(output_of({"text": texts, "label": sorted([0, 1] * 6000)}, "--slice-size", 50_000))
    stream, whole = dataset.to_torch(buffer_size=1 << 20), dataset.to_arrow().nbytes
    before, most, seen = pa.total_allocated_bytes(), 0, []
    for row in itertools.islice(stream, 15_000):
        most = max(most, pa.total_allocated_bytes() - before)
        seen.append((row["label"], row["aug_kind"]))
    assert most < 2 << 20 < whole / 4
    for first in range(0, len(seen), 500):
        assert len(set(seen[first : first + 500])) == 4
