import functools
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import transformers
from safetensors.torch import load_file
from torch.nn.functional import cross_entropy

import varitext
from varitext.errors import UserError
from varitext.training import MTVTrainer, collate, consistency_loss

pytestmark = pytest.mark.filterwarnings("ignore:.*pin_memory")


def fresh(folder, classes=3):
    transformers.set_seed(0)
    return transformers.AutoModelForSequenceClassification.from_pretrained(folder, num_labels=classes)


@functools.cache
def tokenizer(folder):
    return transformers.AutoTokenizer.from_pretrained(folder)


def prepared(dataset, folder, form):
    data = (
        dataset.to_huggingface() if form in ("huggingface", "list") else dataset.to_torch(families=form == "families")
    )
    data = data.map(lambda row: tokenizer(folder)(row["text"] or ""))
    return list(data) if form == "list" else data


def trainer_for(data, folder, output, model=None, consistency=0.0, **arguments):
    plain = {"optim": "sgd", "learning_rate": 1.0, "max_grad_norm": 0, "lr_scheduler_type": "constant", "use_cpu": True}
    quiet = {"num_train_epochs": 1, "save_strategy": "no", "disable_tqdm": True}
    args = transformers.TrainingArguments(str(output), **plain | quiet | arguments)
    return MTVTrainer(
        model or fresh(folder), args, train_dataset=data, processing_class=tokenizer(folder), consistency=consistency
    )


def after_one_exact_step(dataset, folder, consistency=0.0):
    model, batch = fresh(folder, len(dataset.classes)), collate(list(dataset.to_torch(families=True)))
    logits, weights = (
        model(**tokenizer(folder)(batch["text"], padding=True, return_tensors="pt")).logits,
        batch["aug_weight"],
    )
    targets = batch.get("aug_probabilities", batch["label"])
    loss = (cross_entropy(logits, targets, reduction="none") * weights).sum() / weights.sum()
    scale = len(batch["parents"].unique()) / weights.sum()
    (loss + consistency * consistency_loss(logits, weights, scale, batch["parents"])).backward()
    torch.optim.SGD(model.parameters(), lr=1.0).step()
    return model.state_dict()


@pytest.mark.parametrize(
    ("form", "batch", "consistency"),
    [("huggingface", 1000, 0), ("huggingface", 150, 0), ("list", 150, 0), ("rows", 150, 0), ("families", 30, 5.0)],
)
def test_an_accumulated_update_is_a_step_on_the_objective(
    balanced_output, tiny_model, tmp_path, form, batch, consistency
):
    dataset = varitext.load(balanced_output).encode_labels()
    sizes = {"per_device_train_batch_size": batch, "gradient_accumulation_steps": 9}
    trainer = trainer_for(prepared(dataset, tiny_model, form), tiny_model, tmp_path, consistency=consistency, **sizes)
    assert trainer.train().global_step == 1
    wanted = after_one_exact_step(dataset, tiny_model, consistency)
    torch.testing.assert_close(trainer.model.state_dict(), wanted, atol=1e-4, rtol=1e-4)


def test_a_resumed_stream_goes_on_where_it_stopped(uneven_output, tiny_model, tmp_path):
    dataset, seen = varitext.load(uneven_output).encode_labels().originals(), []
    stream = prepared(dataset, tiny_model, "rows").map(lambda row: seen.append(row["aug_id"]) or {})
    options = {"num_train_epochs": 2, "per_device_train_batch_size": 20, "save_strategy": "steps", "save_steps": 6}
    whole, resumed = (trainer_for(stream, tiny_model, tmp_path, learning_rate=0.1, **options) for _ in range(2))
    whole.train()
    assert seen[:71] != seen[71:]
    assert sorted(seen[:71]) == sorted(seen[71:]) == sorted(dataset["aug_id"])
    resumed.train(resume_from_checkpoint=str(tmp_path / "checkpoint-6"))
    torch.testing.assert_close(resumed.model.state_dict(), whole.model.state_dict())


@pytest.mark.parametrize("form", ["huggingface", "rows"])
def test_evaluation_is_not_weighted(balanced_output, tiny_model, tmp_path, form):
    dataset = varitext.load(balanced_output).encode_labels().originals()
    trainer = trainer_for(None, tiny_model, tmp_path, per_device_eval_batch_size=100)
    result = trainer.predict(prepared(dataset, tiny_model, form))
    wanted = cross_entropy(torch.tensor(result.predictions), torch.tensor(result.label_ids))
    assert (len(result.label_ids), result.metrics["test_loss"]) == (71, pytest.approx(wanted.item(), rel=1e-5))


@pytest.mark.parametrize(
    ("head", "classes", "labels"),
    [
        ("SequenceClassification", 3, [2, 0]),
        ("SequenceClassification", 1, [0.5, 3.0]),
        ("SequenceClassification", 3, [[1.0, 0, 1], [0, 0, 1]]),
        ("TokenClassification", 3, [[-100, 1, 2], [0, -100, 1]]),
        ("CausalLM", 2, [[5, 6, 7], [8, 9, 10]]),
    ],
)
def test_row_losses_are_the_models_own(tiny_model, tmp_path, head, classes, labels):
    model = getattr(transformers, f"AutoModelFor{head}").from_pretrained(tiny_model, num_labels=classes)
    outputs = model(torch.tensor([[5, 6, 7], [8, 9, 10]]), labels=torch.tensor(labels))
    losses = trainer_for(None, tiny_model, tmp_path, model).row_losses(outputs.logits, torch.tensor(labels))
    assert (len(losses), losses.mean().item()) == (2, pytest.approx(outputs.loss.item(), rel=1e-5))


@pytest.mark.parametrize(("form", "consistency"), [("huggingface", 0), ("families", 5.0)])
def test_soft_labels_and_rows_of_classes_are_trained_on(distilled_output, tiny_model, tmp_path, form, consistency):
    dataset = varitext.load(distilled_output).encode_labels()
    data, model = prepared(dataset, tiny_model, form), fresh(tiny_model, 4)
    trainer = trainer_for(data, tiny_model, tmp_path, model, consistency, per_device_train_batch_size=1000)
    assert trainer.train().global_step == 1
    wanted = after_one_exact_step(dataset, tiny_model, consistency)
    torch.testing.assert_close(model.state_dict(), wanted, atol=1e-4, rtol=1e-4)
    families = list(dataset.to_torch(families=True))
    assert {len(family) for family in families if family[0]["aug_kind"] == "augmented"} == {1}


@pytest.mark.parametrize("name", ["sklearn", "torch"])
def test_examples_hold_nothing_out_of_rows_that_shaped_the_classes(distilled_output, monkeypatch, capsys, name):
    monkeypatch.setattr(sys, "argv", ["", str(distilled_output)])
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / f"train_{name}.py"))
    assert re.search(r"accuracy (0\.[89]\d|1\.00) on 48 training originals", capsys.readouterr().out)


def test_nothing_is_silently_left_out_of_the_loss(uneven_output, tiny_model, tmp_path):
    data = prepared(varitext.load(uneven_output).encode_labels().originals(), tiny_model, "huggingface")
    with pytest.raises(UserError, match="no aug_weight"):
        trainer_for(data.remove_columns("aug_weight"), tiny_model, tmp_path).train()
    with pytest.raises(UserError, match="whole families"):
        trainer_for(data, tiny_model, tmp_path, consistency=1.0).train()
    with pytest.raises(UserError, match="loss_scale"):
        trainer_for(data.to_iterable_dataset(), tiny_model, tmp_path, max_steps=1).train()


@pytest.mark.parametrize(
    ("name", "has_trained"),
    [
        ("sklearn", lambda names: names["model"].score(names["features"], names["labels"]) > 0.95),
        ("torch", lambda names: names["loss"] < 0.3),
        ("trainer", lambda names: names["trainer"].state.global_step == names["UPDATES"]),
    ],
)
def test_examples_run(tickets_output, tiny_model, monkeypatch, capsys, name, has_trained):
    monkeypatch.setattr(sys, "argv", ["", str(tickets_output), tiny_model])
    assert has_trained(runpy.run_path(str(Path(__file__).parents[2] / "examples" / f"train_{name}.py")))
    assert re.search(r"accuracy [01]\.\d\d on \d+ held-out", capsys.readouterr().out)


@pytest.mark.slow
def test_two_ranks_with_unequal_shares_take_the_step_of_one(balanced_output, tiny_model, tmp_path):
    """71 families do not divide by two. Without padding, one rank would wait for a batch that never comes."""
    arguments = [sys.executable, __file__, balanced_output, tiny_model, tmp_path]
    group = {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "OMP_NUM_THREADS": "1", "MASTER_ADDR": "127.0.0.1"}
    group |= {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    ranks = [subprocess.Popen(arguments, env=os.environ | group | {"RANK": rank, "LOCAL_RANK": rank}) for rank in "01"]
    try:
        assert [rank.wait(600) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()
    wanted, before = after_one_exact_step(varitext.load(balanced_output).encode_labels(), tiny_model), fresh(tiny_model)
    for name, value in load_file(tmp_path / "model.safetensors").items():
        start = before.state_dict()[name]
        torch.testing.assert_close(value - start, (wanted[name] - start) * 71 / 72, atol=1e-4, rtol=1e-4)


if __name__ == "__main__":
    source, model_folder, result = sys.argv[1:]
    torch.distributed.init_process_group("gloo", f"file://{result}/group", rank=int(os.environ["RANK"]), world_size=2)
    families = prepared(varitext.load(source).encode_labels(), model_folder, "families")
    loading = {"per_device_train_batch_size": 7, "gradient_accumulation_steps": 9, "dataloader_num_workers": 2}
    ranked = trainer_for(families, model_folder, result, **loading)
    assert (ranked.args.world_size, ranked.train().global_step) == (2, 1)
    ranked.save_model()
    torch.distributed.destroy_process_group()
