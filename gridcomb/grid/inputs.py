"""From stored features to one member's training set, as workers need it many times over."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gridcomb.classifiers.training import Training
from gridcomb.features.inputs import Inputs, fit_inputs
from gridcomb.features.sets import FeatureSet
from gridcomb.splitting import Split
from gridcomb.store.folder import Store

CACHE_BYTES = 320 * 2**20


class Subset(NamedTuple):
    """The recipe of a training set."""

    tables: tuple[str, ...]
    sets: tuple[FeatureSet, ...]
    parts: str
    rows: int
    validation_rows: int
    n_classes: int
    seed: int
    resampled: bool = False
    subspace: float = 1.0

    @property
    def needs(self) -> tuple[str, ...]:
        return (*self.tables, self.parts)

    @property
    def recipe(self) -> Any:
        return [*self._asdict().values()][2:], self.tables, [one.encoding for one in self.sets]


@dataclass(frozen=True)
class Prepared:
    training: Training
    inputs: Inputs | None  # None for images, which go in as they are


class _Cache:
    """The most recently used values of this process. Keys name immutable content."""

    def __init__(self) -> None:
        self.items: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self.lock = threading.RLock()

    def get(self, key: Hashable, make: Callable[[], Any], size: Callable[[Any], int]) -> Any:
        with self.lock:
            if key not in self.items:
                value = make()
                self.items[key] = value, size(value) + 10_000
            self.items.move_to_end(key)
            value = self.items[key][0]
            while len(self.items) > 1 and sum(n for _, n in self.items.values()) > CACHE_BYTES:
                self.items.popitem(last=False)
            return value


_cache = _Cache()


def forget() -> None:
    _cache.items = OrderedDict()


def table(store: Store, key: str) -> np.ndarray:
    return _cache.get(key, lambda: store.read(key, "values")[0], lambda values: values.nbytes)


def parts(store: Store, key: str) -> Split:
    def size(one: Split) -> int:
        return 3 * (one.train.nbytes + one.validation.nbytes)

    return _cache.get(key, lambda: store.read(key, "parts")[0], size)


def profiles(store: Store, key: str) -> list[np.ndarray]:
    """A member's profiles on the validation rows and on the test rows."""
    read = partial(store.read, key, "validation", "test")
    return _cache.get(key, read, lambda both: sum(part.nbytes for part in both))


def blocks(store: Store, subset: Subset, rows: np.ndarray) -> list[np.ndarray]:
    return [table(store, key)[rows] for key in subset.tables]


def joined(inputs: Inputs | None, raw: list[np.ndarray]) -> np.ndarray:
    return inputs(raw) if inputs else raw[0]


def prepared(store: Store, subset: Subset) -> Prepared:
    def size(one: Prepared) -> int:
        return one.training.X.nbytes + one.training.X_val.nbytes

    return _cache.get(subset, lambda: _prepare(store, subset), size)


def _prepare(store: Store, subset: Subset) -> Prepared:
    split, n, rng = parts(store, subset.parts), subset.rows, np.random.default_rng(subset.seed)
    rows, y = split.train[:n], split.y_train[:n]
    if subset.resampled:  # within each class, so that the order stays stratified
        rows, draws = rows.copy(), rng.spawn(1)[0]
        for label in np.unique(y):
            rows[y == label] = draws.choice(rows[y == label], np.count_nonzero(y == label))
    raw = blocks(store, subset, rows)
    inputs, X = None, raw[0]
    if X.ndim == 2:
        groups = None if split.folds is None or split.groups is None else split.groups[:n]
        inputs, X = fit_inputs(subset.sets, raw, y, groups, subset.subspace, subset.seed)
    if split.folds is not None:
        training = Training(X, y, X, y, subset.n_classes, subset.seed, split.folds[:n])
    else:
        held = slice(subset.validation_rows)
        X_val = joined(inputs, blocks(store, subset, split.validation[held]))
        training = Training(X, y, X_val, split.y_validation[held], subset.n_classes, subset.seed)
    return Prepared(training, inputs)
