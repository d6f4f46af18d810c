"""A small network, fitted in a fixed and small number of steps."""

import numpy as np

from gridcomb.classifiers.mlp import Network

BATCH, STEPS = 128, 160
RATE, MOMENTUM, MEMORY = 0.04, 0.9, 0.99  # of Adam
PENALTY = 5.0


def fit_network(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray, n_classes: int, hidden: int, seed: int
) -> Network:
    """Tanh units and a softmax, by Adam on the weighted log-loss plus a ridge penalty.

    The rate falls to zero, which settles the fit, so no rows are kept back to stop it early.
    """
    rng, width = np.random.default_rng(seed), x.shape[1]
    values = np.zeros((width + 1) * hidden + (hidden + 1) * n_classes, np.float32)
    gradient, mean, square, ridge = np.zeros((4, len(values)), np.float32)

    def layers(flat: np.ndarray) -> list[np.ndarray]:
        W, V, a, b = np.split(flat, np.cumsum([width * hidden, hidden * n_classes, hidden]))
        return [W.reshape(hidden, -1), V.reshape(-1, hidden), a[:, None], b[:, None]]

    (W, V, a, b), (dW, dV, da, db) = layers(values), layers(gradient)
    W[:] = rng.normal(0, 0.3 * width**-0.5, W.shape)
    V[:] = rng.normal(0, hidden**-0.5, V.shape)
    b[:, 0] = np.log(np.bincount(y, weights, n_classes) + 0.5)
    ridge[: W.size + V.size] = PENALTY / weights.sum()
    steps = max(STEPS, 4 * len(y) // BATCH, 4 * n_classes)
    order = np.concatenate([rng.permutation(len(y)) for _ in range(-(-steps * BATCH // len(y)))])
    shares, each = (weights / weights.mean() / BATCH).astype(np.float32), np.arange(BATCH)
    for step, rows in enumerate(order[: steps * BATCH].reshape(steps, BATCH), 1):
        # Samples run along the rows here, so that each reduction over classes is vectorised.
        inputs = x[rows]
        units = np.tanh(W @ inputs.T + a)
        logits = V @ units + b
        misses = np.exp(np.maximum(logits - logits.max(0), -30))
        misses /= misses.sum(0)
        misses[y[rows], each] -= 1
        misses *= shares[rows]
        back = (V.T @ misses) * (1 - units * units)
        dW[:], dV[:], da[:, 0], db[:, 0] = (
            back @ inputs,
            misses @ units.T,
            back.sum(1),
            misses.sum(1),
        )
        gradient += ridge * values
        mean += (1 - MOMENTUM) * (gradient - mean)
        square += (1 - MEMORY) * (gradient * gradient - square)
        rate = RATE * (1 - step / (steps + 1)) * (1 - MEMORY**step) ** 0.5 / (1 - MOMENTUM**step)
        values -= rate * mean / np.sqrt(square + 1e-14)
    return Network(W.T.copy(), a[:, 0].copy(), V.T.copy(), b[:, 0].copy(), steps * BATCH // len(y))
