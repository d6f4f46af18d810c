"""From scores to class probabilities, and the loss by which classifiers tune themselves."""

import numpy as np


def softmax(logits: np.ndarray) -> np.ndarray:
    p = np.exp(logits - logits.max(axis=1, keepdims=True))
    return p / p.sum(axis=1, keepdims=True)


def log_loss(profiles: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> float:
    """The weighted sum over rows, each bounded so that no single row decides."""
    losses = -np.log(profiles[np.arange(len(y)), y] + 1e-3)
    return float(losses.sum() if weights is None else (losses * weights).sum()) / max(len(y), 1)
