"""The peers' edits, at varitext's strength. They need NLTK's WordNet and tagger (see docs/speed.md)."""

import functools
import random
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

STRENGTH, THRESHOLD = 0.3, 0.8
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
SENTIMENT_JUDGE = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
EDITS = ("substitute", "dropout", "inject", "shuffle")
_FAST_AUG = """
import ast, sys, time, timeit, fast_aug.text
edits, texts = ast.literal_eval(sys.stdin.buffer.read().decode())
ways = [getattr(fast_aug.text, name + "Augmenter")(*arguments).augment_batch for name, *arguments in edits]
print(min(min(timeit.repeat(lambda: way(texts), timer=time.process_time, number=1)) for way in ways))
"""


@functools.cache
def nlpaug_edit(name: str) -> Callable[[str], str]:
    import nlpaug.augmenter.word as naw
    import nltk

    nltk.download = lambda *_, **__: None  # nlpaug calls it at each start.
    if name == "inject":
        return _inject
    # By default nlpaug stops at ten words a text, which would be a weaker edit.
    if name == "substitute":
        augmenter = naw.SynonymAug(aug_p=STRENGTH, aug_max=None)
    else:
        augmenter = naw.RandomWordAug({"dropout": "delete", "shuffle": "swap"}[name], aug_p=STRENGTH, aug_max=None)
    return lambda text: (augmenter.augment(text) or [text])[0]


def fast_aug_rate(edits: list[tuple], texts: list[str]) -> float:
    """Texts a second of CPU time, for the fastest of these classes, each with its arguments, at best of five.

    It has no build past Python 3.12, so uv runs it in one.
    """
    command = [Path(sys.executable).with_name("uv"), "run", "--quiet", "--no-project", "--isolated", "--python", "3.12"]
    command += ["--with", "fast-aug", "python", "-c", _FAST_AUG]
    return len(texts) / float(subprocess.check_output(command, input=repr((edits, texts)).encode()))


@functools.cache
def _synonyms(word: str) -> list[str]:
    from nltk.corpus import wordnet

    lemmas = {lemma.replace("_", " ") for synset in wordnet.synsets(word) for lemma in synset.lemma_names()}
    return sorted(lemma for lemma in lemmas if lemma.lower() != word)


@functools.cache
def _stop_words() -> frozenset[str]:
    from nltk.corpus import stopwords

    return frozenset(stopwords.words("english"))


def _inject(text: str) -> str:
    """nlpaug cannot insert a WordNet synonym, so its users write this."""
    words = text.split()
    bare = [word.lower().strip(".,!?") for word in words]
    sources = [word for word in bare if word not in _stop_words() and _synonyms(word)]
    for _ in range(max(1, int(STRENGTH * len(words))) if sources else 0):
        words.insert(random.randint(0, len(words)), random.choice(_synonyms(random.choice(sources))))
    return " ".join(words)
