"""From stored features to one member's training set, as workers need it many times over."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gridcomb.features import distortion
from gridcomb.features.inputs import Inputs
from gridcomb.features.sets import FeatureSet
from gridcomb.models.member import Draw, Prepared, prepare
from gridcomb.splitting import Split
from gridcomb.store.folder import Store
from gridcomb.store.keys import key_of

CACHE_BYTES = 320 * 2**20


class Subset(NamedTuple):
    """The recipe of a training set."""

    tables: tuple[str, ...]
    sets: tuple[FeatureSet, ...]
    split: str
    draw: Draw
    learnt: Any  # what the tables and the split hold beside a given test set, as keys
    images: str | None = None  # where they are distorted

    @property
    def needs(self) -> tuple[str, ...]:
        return (*self.tables, self.split, *filter(None, [self.images]))

    @property
    def recipe(self) -> Any:
        """Of the training set alone, so that another test set changes nothing."""
        bent = distortion.VERSION if self.draw.distortions else None
        return [self.learnt, [one.encoding for one in self.sets], self.draw, bent]


class _Cache:
    """The most recently used values of this process. Keys name immutable content."""

    def __init__(self) -> None:
        self.items: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self.lock = threading.RLock()

    def get(
        self,
        key: Hashable,
        make: Callable[[], Any],
        size: Callable[[Any], int],
        most: float = np.inf,
    ) -> Any:
        """A value of more than `most` bytes is not kept."""
        with self.lock:
            if key not in self.items:
                value = make()
                if size(value) > most:
                    return value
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


def split(store: Store, key: str) -> Split:
    def size(one: Split) -> int:
        return 3 * (one.train.nbytes + one.validation.nbytes)

    return _cache.get(key, lambda: store.read(key, "parts")[0], size)


def profiles(store: Store, key: str) -> list[np.ndarray]:
    """A member's profiles on the validation rows and on the test rows."""
    read = partial(store.read, key, "validation", "test")
    return _cache.get(key, read, lambda both: sum(part.nbytes for part in both), CACHE_BYTES // 8)


def prepared(store: Store, subset: Subset) -> Prepared:
    def make() -> Prepared:
        images = table(store, subset.images) if subset.images else None
        rows = split(store, subset.split), subset.draw
        return prepare(subset.sets, _tables(store, subset), *rows, images=images)

    return _cache.get(
        key_of(subset.recipe, subset.needs),
        make,
        lambda one: 4 * (one.training.X.size + one.training.X_val.size),
    )


def test_input(store: Store, subset: Subset, encoders: Inputs) -> np.ndarray:
    rows = split(store, subset.split).test
    return encoders([values[rows] for values in _tables(store, subset)])


def _tables(store: Store, subset: Subset) -> list[np.ndarray]:
    return [table(store, key) for key in subset.tables]
