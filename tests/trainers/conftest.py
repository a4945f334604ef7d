import csv
import re
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipelines.cli import main

TICKETS = Path(__file__).parents[2] / "examples" / "tickets.csv"


@pytest.fixture(scope="session")
def output_of(tmp_path_factory):
    """Runs the real job on a file or on some columns, and gives its output folder."""

    def run(corpus, *flags, folder=None, filtered=False):
        folder = folder or tmp_path_factory.mktemp("run") / "out"
        if not isinstance(corpus, Path):
            pq.write_table(pa.table(corpus), folder.parent / "corpus.parquet")
            corpus = folder.parent / "corpus.parquet"
        flags = [*map(str, flags), *([] if filtered else ["--no-filter"])]
        assert main(["run", str(corpus), "--output", str(folder), "--language", "en", "--workers", "1", *flags]) == 0
        return folder

    return run


@pytest.fixture(scope="session")
def ticket_texts():
    with TICKETS.open(encoding="utf-8", newline="") as file:
        return [row["text"] for row in csv.DictReader(file)]


@pytest.fixture(scope="session")
def tickets_output(output_of):
    return output_of(TICKETS)


@pytest.fixture(scope="session")
def filtered_output(output_of):
    return output_of(TICKETS, "--copies", 2, "--attempts", 1, "--slice-size", 2000, filtered=True)


@pytest.fixture(scope="session")
def distilled_output(output_of):
    flags = ["--edits", "describe,retrieve,dropout", "--copies", 1, "--soft-labels"]
    return output_of(TICKETS, "--unlabelled", TICKETS.with_name("logs"), *flags)


@pytest.fixture(scope="session")
def uneven_corpus(ticket_texts):
    """Sorted by class, with unequal classes, duplicates in other spellings, and rows that get no copy."""
    texts = [*ticket_texts, *(f" {text.upper()}!" for text in ticket_texts[:20]), None, "", "42"]
    labels = ["10"] * 40 + ["9"] * 21 + ["2"] * 10
    return {"text": texts, "label": labels, "customer": [row // 3 for row in range(len(texts))]}


@pytest.fixture(scope="session")
def uneven_output(output_of, uneven_corpus):
    return output_of(uneven_corpus, "--slice-size", 700)


@pytest.fixture(scope="session")
def balanced_output(output_of, uneven_corpus):
    return output_of(uneven_corpus, "--slice-size", 700, "--balance", "--original-weight", 0.3)


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory, ticket_texts):
    """The folder of a BERT with random weights and no dropout, and its tokenizer."""
    from transformers import BertConfig, BertModel, BertTokenizer, set_seed

    words = sorted(set(re.findall(r"\w+", " ".join(ticket_texts).lower())))
    vocabulary = {word: at for at, word in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words])}
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    dropout = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    folder = tmp_path_factory.mktemp("tiny")
    set_seed(0)
    BertModel(BertConfig(vocab_size=len(vocabulary), initializer_range=0.3, **sizes, **dropout)).save_pretrained(folder)
    BertTokenizer(vocab=vocabulary, model_max_length=64).save_pretrained(folder)
    return str(folder)
