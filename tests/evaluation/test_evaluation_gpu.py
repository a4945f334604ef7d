"""What learns or judges on a real GPU, against the CPU."""

import shutil

import numpy as np
import pyarrow as pa
import pytest
import transformers

from varitext import Augmenter
from varitext.config.settings import ENGLISH_ENCODER, Settings
from varitext.evaluation.arms import BASELINE, Arm
from varitext.evaluation.cache import CachedEncoder
from varitext.evaluation.entities import flat
from varitext.evaluation.experiment import Problem
from varitext.evaluation.families import Families
from varitext.evaluation.finetuning import FineTuner
from varitext.evaluation.linear import LinearLearner
from varitext.evaluation.tagger import LinearTagger
from varitext.models.hub import find_model
from varitext.models.sequence_classifier import load_classifier
from varitext.policy.training import train_policy
from varitext.training import MTVTrainer

pytestmark = pytest.mark.usefixtures("gpu")


@pytest.fixture(params=[False, True], ids=["rows", "tags"])
def task(request, make_rows):
    """The problem, an arm with copies, and the right answers. The tagger must find the words about food."""
    tagging, rows = request.param, make_rows(100).to_pydict()
    food = {"bread", "soup", "cheese", "dinner", "apple", "kitchen", "salad", "butter"}
    texts, labels = [(text,) for text in rows["text"]], np.arange(100) % 2
    tags = [[int(word in food) for word in text.split()] for text in rows["text"]]
    parents = np.r_[np.arange(60), np.arange(20)]
    families = Families(texts[:80], labels[:80], parents, np.ones(60), tags=tags[:80] if tagging else None)
    arm = Arm(Settings(original_weight=0.5), 0.0 if tagging else 1.0)
    return Problem(families, 2, texts[80:], 0), arm, flat(tags[80:]) if tagging else labels[80:]


def test_the_linear_learners_predict_as_on_the_cpu(task, gpu, tmp_path):
    def fit(device):
        if problem.families.tags:
            return LinearTagger(ENGLISH_ENCODER, device, "auto").fit(problem, [BASELINE, arm], [1, 10])
        return LinearLearner(CachedEncoder(ENGLISH_ENCODER, tmp_path / device[:3], device)).fit(
            problem, [BASELINE, arm], [1, 10]
        )

    problem, arm, truth = task
    assert np.exp(found := fit(gpu)) == pytest.approx(np.exp(fit("cpu")), abs=0.02)
    assert (found[1, 1].argmax(axis=1) == truth).mean() >= 0.95


def test_fine_tuning_learns_and_repeats_itself(task, gpu):
    problem, arm, truth = task
    tuner = FineTuner(ENGLISH_ENCODER, gpu, updates=40, batch_size=8, tagging=bool(problem.families.tags))
    one, other = tuner.fit(problem, [arm], [1e-4, 1e-4])[0]
    assert (one.argmax(axis=1) == truth).mean() >= 0.95
    assert np.exp(one) == pytest.approx(np.exp(other), abs=1e-3)


def test_a_policy_is_trained_and_followed(make_rows, gpu, tmp_path):
    quick = {"episodes": 32, "batch_size": 16, "steps": 4, "held_out": 4, "min_similarity": 0.75}
    train_policy(make_rows(60), tmp_path / "policy", device=gpu, **quick)
    found, wanted = (
        Augmenter(policy=str(tmp_path / "policy"), device=device, precision="float32").augment(make_rows(20, 1))
        for device in (gpu, "cpu")
    )
    assert found["text"] == wanted["text"] and found.num_rows > 20


@pytest.fixture
def classifier(tmp_path):
    transformers.set_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    config = transformers.BertConfig(**sizes, hidden_dropout_prob=0, attention_probs_dropout_prob=0)
    transformers.BertForSequenceClassification(config).save_pretrained(tmp_path / "classifier")
    for name in "tokenizer.json", "tokenizer_config.json":
        shutil.copyfile(find_model(ENGLISH_ENCODER).folder / name, tmp_path / "classifier" / name)
    return str(tmp_path / "classifier")


def test_a_classifier_judges_as_on_the_cpu(classifier, make_rows, gpu):
    sides = [[text * (1 + row % 5) for row, text in enumerate(make_rows(50)["text"].to_pylist())]]
    assert load_classifier(classifier, gpu)(sides) == pytest.approx(load_classifier(classifier, "cpu")(sides), abs=1e-4)


def test_the_trainer_takes_the_step_of_the_cpu(classifier, make_rows, tmp_path):
    def trained(use_cpu):
        plain = {"optim": "sgd", "learning_rate": 1.0, "max_steps": 2, "save_strategy": "no", "use_cpu": use_cpu}
        model = transformers.AutoModelForSequenceClassification.from_pretrained(classifier)
        arguments = transformers.TrainingArguments(str(tmp_path), per_device_train_batch_size=len(rows), **plain)
        MTVTrainer(model, arguments, train_dataset=rows, processing_class=tokenizer).train()
        assert (model.device.type == "cpu") == use_cpu
        return model.classifier.weight.detach().cpu().numpy()

    tokenizer, table = transformers.AutoTokenizer.from_pretrained(classifier), make_rows(10)
    table = Augmenter(min_similarity=None).augment(table.set_column(1, "label", pa.array(np.arange(10) % 2)))
    rows = [{**tokenizer(row["text"]), **row} for row in table.select(["text", "label", "aug_weight"]).to_pylist()]
    assert trained(use_cpu=False) == pytest.approx(trained(use_cpu=True), abs=1e-4)
