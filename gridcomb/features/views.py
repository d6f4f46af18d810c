"""A table's own columns as a feature set."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gridcomb.checking import require, require_indices
from gridcomb.data.dataset import Dataset
from gridcomb.errors import unknown
from gridcomb.features import encoding, scaling
from gridcomb.features.encoding import TableScale, fit_encoder
from gridcomb.features.inputs import Encoder
from gridcomb.options import Options
from gridcomb.packing import packable

_USER_KEYS = ("scale", "encode")


@packable("View")
class View(Options):
    base: str
    scale: TableScale = "robust"
    encode: bool = True

    # These come from the data. Only a view that is not encoded needs the names.
    categorical: tuple[int, ...] = ()
    names: tuple[str, ...] = ()
    categories: tuple[tuple[str, ...], ...] = ()  # of each categorical column

    @classmethod
    def of(cls, dataset: Dataset, base: str, /, **options: Any) -> Self:
        for key in options:
            if key not in _USER_KEYS:
                raise unknown("key", key, _USER_KEYS)
        view = cls.parse({**options, "base": base})
        names, categories = dataset.layout.features_of(base)
        facts: dict[str, Any] = {"categorical": tuple(categories)}
        if view.untouched:
            facts["names"] = tuple(names)
            facts["categories"] = tuple(tuple(one.tolist()) for one in categories.values())
        return view.model_copy(update=facts)

    @property
    def untouched(self) -> bool:
        """Whether classifiers get a DataFrame of the columns as they were read."""
        return not self.encode

    @property
    def encoding(self) -> Any:
        """All that `fit` depends on beside its rows, as JSON."""
        if self.untouched:
            return [self.categorical, self.names, self.categories, encoding.VERSION]
        return [self.scale, scaling.VERSION, self.categorical, encoding.VERSION]

    def fit(
        self, table: np.ndarray, y: np.ndarray, groups: np.ndarray | None
    ) -> tuple[Encoder, Any]:
        """An encoder learnt from training rows, and those rows as a classifier gets them."""
        if not self.untouched:
            return fit_encoder(table, y, groups, self.categorical, self.scale)
        seen = [np.unique(table[table[:, j] >= 0, j]).astype(np.intp) for j in self.categorical]
        spelt = [
            np.array(all_, str)[some] for all_, some in zip(self.categories, seen, strict=True)
        ]
        framer = Framer(list(self.names), np.array(self.categorical, np.intp), seen, spelt)
        return framer, framer(table)


@packable("Framer")
@dataclass(frozen=True)
class Framer:
    """Gives a DataFrame. A category that the training rows lack is missing in it."""

    names: list[str]
    categorical: np.ndarray
    codes: list[np.ndarray]
    categories: list[np.ndarray]

    def __call__(self, table: np.ndarray) -> Any:
        import pandas as pd

        frame = pd.DataFrame(table, columns=self.names, copy=True)
        for column, codes, names in zip(self.categorical, self.codes, self.categories, strict=True):
            found = pd.Index(codes).get_indexer(table[:, column].astype(float))
            frame.isetitem(column, pd.Categorical.from_codes(found, names))
        return frame

    def check(self) -> None:
        require_indices(self.categorical, len(self.names), "columns")
        sizes = [len(codes) for codes in self.codes]
        require(len(sizes) == len(self.categorical), "categories")
        require(sizes == [len(names) for names in self.categories], "categories")
