"""A fine-tuned transformers model, which gives both the policy's state and the prediction."""

import threading

import numpy as np
import torch

from varitext.errors import UserError, first_line
from varitext.models.batches import spans
from varitext.models.cache import loaded
from varitext.models.description import describe
from varitext.models.devices import pick_devices
from varitext.models.hub import CLASSIFIER, Found, find_model
from varitext.models.pretrained import load_network, load_tokenizer

_CPU_BATCH_TOKENS, _GPU_BATCH_TOKENS = 1024, 16_384


def load_classifier(name_or_dir: str, device: str) -> "Classifier":
    try:
        return loaded(Classifier, find_model(name_or_dir, CLASSIFIER), device)
    except UserError:
        raise
    except Exception as error:  # tokenizers and safetensors raise bare Exceptions for a damaged file.
        cause = first_line(error)
        raise UserError(f"The classifier {name_or_dir} cannot be used: {cause}. {CLASSIFIER.remedy}") from error


class Classifier:
    def __init__(self, files: Found, device: str) -> None:
        folder, self._device = files.folder, pick_devices(device)[0]
        self._tokenizer, model = load_tokenizer(folder), load_network("AutoModelForSequenceClassification", folder)
        if model.config.num_labels < 2 or model.config.problem_type not in (None, "single_label_classification"):
            raise ValueError("it does not predict one class out of several")
        self.classes = [str(model.config.id2label[number]) for number in range(model.config.num_labels)]
        self._model, self._limit = model.to(self._device), describe(folder).max_tokens
        self._turn = threading.Lock()  # One caller at a time: it uses every core, and the tokenizer keeps state.
        self([["a", "a a"]])

    def __call__(self, sides: list[list[str]]) -> np.ndarray:
        """For each row, the logits and then the mean of the last hidden states, at length 1."""
        budget = _CPU_BATCH_TOKENS if self._device.type == "cpu" else _GPU_BATCH_TOKENS
        with self._turn, torch.no_grad():
            encoded = self._tokenizer(*sides, truncation=True, max_length=self._limit)
            lengths = np.array([len(ids) for ids in encoded["input_ids"]])
            order, results = lengths.argsort(kind="stable"), []
            for part in spans(lengths[order].tolist(), budget):
                rows = [{name: values[row] for name, values in encoded.items()} for row in order[part]]
                inputs = self._tokenizer.pad(rows, return_tensors="pt", padding_side="right").to(self._device)
                output = self._model(**inputs, output_hidden_states=True)
                summed = (output.hidden_states[-1] * inputs["attention_mask"][..., None]).sum(dim=1)
                results.append(torch.cat([output.logits, torch.nn.functional.normalize(summed)], dim=1).cpu())
        return torch.cat(results).numpy()[order.argsort()]
