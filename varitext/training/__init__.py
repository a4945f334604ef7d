"""Training on weighted copies with torch: losses, batches, and a drop-in for the transformers `Trainer`."""

from typing import Any

from varitext.dataset.batches import collate
from varitext.training.losses import consistency_loss, js_divergence, mtv_loss, soft_cross_entropy

__all__ = ["MTVTrainer", "collate", "consistency_loss", "js_divergence", "mtv_loss", "soft_cross_entropy"]


def __getattr__(name: str) -> Any:
    if name != "MTVTrainer":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from varitext.training.trainer import MTVTrainer  # Importing transformers takes seconds.

    return MTVTrainer
