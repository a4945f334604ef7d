"""The job in TextAttack with its similarity constraint, on the first rows. It prints its seconds, less its start.

python -m benchmarks.script_textattack INPUT.parquet OUTPUT.parquet
"""

import sys
import time

import nltk
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.peers import ENCODER, STRENGTH, THRESHOLD

ROWS = 40


def main(source: str, target: str) -> None:
    nltk.download = lambda *_, **__: None  # TextAttack calls it when it is imported.
    from textattack import transformations
    from textattack.augmentation import Augmenter
    from textattack.constraints.pre_transformation import RepeatModification, StopwordModification
    from textattack.constraints.semantics.sentence_encoders import SBERT

    class WholeText(SBERT):
        def _score_list(self, original, candidates):
            # TextAttack's own looks for the changed word, and fails after a deletion. This also encodes less.
            texts = [original.text, *(candidate.text for candidate in candidates)]
            vectors = self.model.encode(texts, convert_to_tensor=True, normalize_embeddings=True)
            return vectors[1:] @ vectors[0]

    constraints = [RepeatModification(), StopwordModification(), WholeText(THRESHOLD, model_name=ENCODER)]
    names = "WordSwapWordNet", "WordDeletion", "WordInsertionRandomSynonym", "WordInnerSwapRandom"
    augmenters = [Augmenter(getattr(transformations, name)(), constraints, STRENGTH) for name in names]
    augmenters[0].augment("a first call loads WordNet")
    texts, began = pq.read_table(source)["text"].to_pylist()[:ROWS], time.perf_counter()
    made = {
        (text, copy) for text in texts for augmenter in augmenters for copy in augmenter.augment(text) if copy != text
    }
    print(time.perf_counter() - began)
    pq.write_table(pa.table(list(zip(*made, strict=True)), ["original", "text"]), target)


if __name__ == "__main__":
    main(*sys.argv[1:])
