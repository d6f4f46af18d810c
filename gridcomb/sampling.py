"""Seeded, stratified orders and folds over class indices."""

import numpy as np


def stratified_order(y: np.ndarray, seed: int | np.random.Generator) -> np.ndarray:
    """A shuffle whose every prefix is stratified, and which starts with one of each class.

    Prefixes of one order are nested, which is what a learning curve needs.
    """
    shuffled = np.random.default_rng(seed).permutation(len(y))
    rank, size = _ranks(y[shuffled])
    return shuffled[np.argsort(np.where(rank == 0, 0, (rank + 0.5) / size), kind="stable")]


def stratified_folds(y: np.ndarray, k: int, seed: int | np.random.Generator) -> np.ndarray:
    """Each sample's fold, 0 to k - 1. Every class is dealt round the folds like cards."""
    shuffled = np.random.default_rng(seed).permutation(len(y))
    folds = np.empty(len(y), np.intp)
    folds[shuffled[np.argsort(y[shuffled], kind="stable")]] = np.arange(len(y)) % k
    return folds


def holdout(
    y: np.ndarray, fraction: float, seed: int | np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Rows to keep and rows to hold out. A class of two or more samples is in both."""
    order = stratified_order(y, seed)
    rank, size = _ranks(y[order])
    held = rank >= np.maximum(1, size - np.maximum(1, np.rint(size * fraction)))
    return order[~held], order[held]


def _ranks(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's position among those of its class, and the size of that class."""
    _, index, counts = np.unique(y, return_inverse=True, return_counts=True)
    rank = np.empty(len(y), np.intp)
    starts = np.cumsum(counts) - counts
    rank[np.argsort(index, kind="stable")] = np.arange(len(y)) - np.repeat(starts, counts)
    return rank, counts[index]
