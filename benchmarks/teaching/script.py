"""Self-training as a user of sentence-transformers and scikit-learn writes it: the peer of `run --unlabelled`.

python -m benchmarks.teaching.script FEW.parquet POOL.parquet OUTPUT.parquet
"""

import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.semi_supervised import SelfTrainingClassifier


def main(labelled: str, unlabelled: str, target: str) -> None:
    few, pool = pq.read_table(labelled), pq.read_table(unlabelled)["text"].to_pylist()
    classes, labels = np.unique(np.array(few["label"]), return_inverse=True)
    texts = few["text"].to_pylist() + pool
    vectors = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2").encode(texts, normalize_embeddings=True)
    model = SelfTrainingClassifier(LogisticRegression(alpha=0.01)).fit(vectors, np.r_[labels, np.full(len(pool), -1)])
    pq.write_table(
        pa.table({"text": texts, "label": classes[model.transduction_]}).filter(model.transduction_ >= 0), target
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
