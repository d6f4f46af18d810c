"""Many classes from binary machines: which machines to fit, and how to read their outputs.

A code is a (class, machine) matrix of -1, 0 and +1. Pairs (j, k), j < k, come in row order,
with j on the positive side.
"""

from functools import lru_cache

import numpy as np

from gridcomb.blas import one_blas_thread
from gridcomb.classifiers.calibration import sigmoid
from gridcomb.jit import compiled

CLIP = 1e-7
EM_STEPS = 30
SWEEPS, LANES = 200, 32  # of pairwise coupling


@lru_cache(maxsize=8)
def code_matrix(strategy: str, n_classes: int) -> np.ndarray:
    if n_classes <= 2:
        return np.array([[1], [-1]], np.int8)[:n_classes]
    if strategy == "ova":
        return 2 * np.eye(n_classes, dtype=np.int8) - 1
    if strategy == "ovo":
        first, second = np.triu_indices(n_classes, 1)
        code = np.zeros((n_classes, len(first)), np.int8)
        code[first, np.arange(len(first))], code[second, np.arange(len(first))] = 1, -1
        return code
    if n_classes <= 6:  # every way to split the classes in two
        splits = np.arange(1, 2 ** (n_classes - 1))
        return (1 - 2 * (splits >> np.arange(n_classes)[:, None] & 1)).astype(np.int8)
    # The best separated of some balanced random codes, from a generator whose stream is frozen.
    random, length = np.random.RandomState(0), int(np.ceil(10 * np.log2(n_classes)))
    draws = (random.rand(n_classes, length).argsort(axis=0) % 2 * 2 - 1 for _ in range(100))
    return max(draws, key=_least_distance).astype(np.int8)


def _least_distance(code: np.ndarray) -> float:
    agreement = code.astype(float) @ code.T
    return (code.shape[1] - agreement[np.triu_indices(len(code), 1)].max()) / 2


def probabilities(strategy: str, logits: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Class probabilities from the machines' calibrated logits; `counts` are the class sizes."""
    if len(counts) == 2:
        return sigmoid(logits * [1, -1])
    if strategy == "ovo":
        return couple(sigmoid(logits), counts)
    p = sigmoid(logits)
    if strategy == "ecoc":
        p = _couple_code(p, code_matrix(strategy, len(counts)))
    p = p * (counts > 0)
    return p / p.sum(axis=1, keepdims=True)


@one_blas_thread()
def _couple_code(positive: np.ndarray, code: np.ndarray) -> np.ndarray:
    """Class probabilities whose sums over each machine's sides match its own, by EM steps."""
    sides = np.hstack([code > 0, code < 0]).astype(float)
    wanted = np.clip(np.hstack([positive, 1 - positive]), CLIP, None) / code.shape[1]
    p = np.full((len(positive), len(code)), 1 / len(code))
    for _ in range(EM_STEPS):
        p *= (wanted / (p @ sides)) @ sides.T
    return p


def votes(decoding: str, strategy: str, f: np.ndarray, n_classes: int) -> np.ndarray:
    """Scores, (sample, class), from uncalibrated outputs. The largest wins."""
    if n_classes == 2:
        return f * [1, -1]
    if decoding == "largest":
        return f
    if decoding == "dag":
        return np.eye(n_classes)[_dag(f, n_classes)]
    classes, machines = np.nonzero(code := code_matrix(strategy, n_classes))
    wins, margin = _tally(np.ascontiguousarray(f), classes, machines, code)
    return wins + margin / (2 * (np.abs(margin) + 1))  # the summed outputs only break ties


@compiled
def _tally(
    f: np.ndarray, classes: np.ndarray, machines: np.ndarray, code: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each class, how many of its machines side with it, and their summed outputs."""
    wins, margin = np.zeros((len(f), len(code))), np.zeros((len(f), len(code)))
    for s in range(len(f)):
        for entry in range(len(classes)):
            j, m = classes[entry], machines[entry]
            wins[s, j] += code[j, m] * f[s, m] > 0
            margin[s, j] += code[j, m] * f[s, m]
    return wins, margin


def _dag(f: np.ndarray, n_classes: int) -> np.ndarray:
    """Test the first remaining class against the last, and drop the loser."""
    machine = np.zeros((n_classes, n_classes), int)
    machine[np.triu_indices(n_classes, 1)] = np.arange(f.shape[1])
    first, last = np.zeros(len(f), int), np.full(len(f), n_classes - 1)
    for _ in range(n_classes - 1):
        first_wins = f[np.arange(len(f)), machine[first, last]] >= 0
        first, last = first + ~first_wins, last - first_wins
    return first


def couple(pairs: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Hastie and Tibshirani's class probabilities from P(j | j or k), (sample, pair)."""
    present = np.flatnonzero(counts)
    first, second = np.triu_indices(len(counts), 1)
    pairs = pairs[:, (counts[first] > 0) & (counts[second] > 0)]
    p = np.zeros((len(pairs), len(counts)))
    sizes = np.add.outer(counts[present], counts[present]) * (1 - np.eye(len(present)))
    clipped = np.ascontiguousarray(np.clip(pairs, CLIP, 1 - CLIP))
    p[:, present] = _couple(clipped, sizes) if len(present) > 1 else 1
    return p


@compiled
def _couple(pairs: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Samples are swept side by side, which vectorises. One that settles gives up its lane."""
    c = len(sizes)
    result, p, wanted = np.empty((len(pairs), c)), np.ones((c, LANES)), np.ones((c, LANES))
    sample, sweeps, work = np.full(LANES, -1), np.zeros(LANES, np.int64), np.empty((3, LANES))
    started = ended = 0
    while ended < len(pairs):
        for lane in range(LANES):
            if sample[lane] < 0 and started < len(pairs):
                _start(pairs[started], sizes, p[:, lane], wanted[:, lane])
                sample[lane], sweeps[lane], started = started, 0, started + 1
        moved = _sweep(p, wanted, sizes, work)
        for lane in range(LANES):
            sweeps[lane] += 1
            if sample[lane] >= 0 and (moved[lane] < 1e-8 or sweeps[lane] == SWEEPS):
                for j in range(c):
                    result[sample[lane], j] = p[j, lane]
                sample[lane], ended = -1, ended + 1
    return result


@compiled
def _start(pairs: np.ndarray, sizes: np.ndarray, p: np.ndarray, wanted: np.ndarray) -> None:
    """1 / p[j] = 1 + the odds against j, which is exact for consistent pairs."""
    pair = 0
    for j in range(len(p)):
        p[j], wanted[j] = 1.0, 0.0
    for j in range(len(p)):
        for k in range(j + 1, len(p)):
            r = pairs[pair]
            p[j], p[k] = p[j] + (1 - r) / r, p[k] + r / (1 - r)
            wanted[j], wanted[k] = wanted[j] + sizes[j, k] * r, wanted[k] + sizes[j, k] * (1 - r)
            pair += 1
        p[j] = 1 / p[j]


@compiled
def _sweep(p: np.ndarray, wanted: np.ndarray, sizes: np.ndarray, work: np.ndarray) -> np.ndarray:
    """Update each class in turn, in place. Gives each lane's largest change."""
    expected, total, moved, lanes = work[0], work[1], work[2], range(p.shape[1])
    for n in lanes:
        total[n] = moved[n] = 0.0
    for j in range(len(p)):
        for n in lanes:
            expected[n] = 0.0
        for k in range(len(p)):
            size = sizes[j, k]
            for n in lanes:
                expected[n] += size / (p[j, n] + p[k, n])
        for n in lanes:
            new = wanted[j, n] / expected[n]
            moved[n], total[n], p[j, n] = max(moved[n], abs(new - p[j, n])), total[n] + new, new
    for j in range(len(p)):
        for n in lanes:
            p[j, n] /= total[n]
    return moved


def with_winners(profiles: np.ndarray, winners: np.ndarray) -> np.ndarray:
    """Profiles whose largest entry is the winner's, by an exchange where they disagree."""
    rows = np.flatnonzero(profiles.argmax(axis=1) != winners)
    leader, winner = profiles[rows].argmax(axis=1), winners[rows]
    top = profiles[rows, leader]
    profiles[rows, leader] = profiles[rows, winner]
    profiles[rows, winner] = top * (1 + 1e-6)  # ahead of every tie, even in float32
    profiles[rows] /= profiles[rows].sum(axis=1, keepdims=True)
    return profiles
