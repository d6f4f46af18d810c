"""Feature sets that are made from another: principal components, and the user's own code."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from gridcomb.checking import require_floats
from gridcomb.errors import InputError
from gridcomb.features import encoding, scaling
from gridcomb.features.encoding import TableScale, fit_encoder
from gridcomb.features.inputs import Encoder
from gridcomb.features.scaling import fit_scaler
from gridcomb.importing import import_lock
from gridcomb.options import Options
from gridcomb.packing import packable

VERSION = 1  # raise it when results change, so that stored fits are not reused
FITTED_VALUES = 2**24  # more rows than hold this many move no axis


@packable("Chain")
@dataclass(frozen=True)
class Chain:
    """Encoders, one after another."""

    steps: list[Any]

    def __call__(self, table: np.ndarray) -> np.ndarray:
        for step in self.steps:
            table = step(table)
        return table

    def check(self) -> None:
        for step in self.steps:
            step.check()


@packable("Projection")
@dataclass(frozen=True)
class Projection:
    axes: np.ndarray  # (column, component)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return X @ self.axes

    def check(self) -> None:
        require_floats(self.axes, self.axes.shape[:1] + self.axes.shape[-1:], "principal axes")


@packable("Components")
class Components(Options):
    """The first principal components of the feature set `of`."""

    builtin: ClassVar[bool] = True

    of: Any
    components: int = Field(50, ge=1)  # at most

    @property
    def encoding(self) -> Any:
        return ["pca", self.components, VERSION, self.of.encoding]

    def fit(self, table: np.ndarray, y: np.ndarray, groups: Any) -> tuple[Encoder, np.ndarray]:
        with import_lock:
            from sklearn.decomposition import PCA

        first, X = self.of.fit(table, y, groups)
        some = X[: max(2 * self.components, FITTED_VALUES // X.shape[1])]
        with np.errstate(invalid="ignore", divide="ignore"):  # it divides by a variance of 0
            found = PCA(min(self.components, *some.shape), random_state=0).fit(some)
        project = Projection(np.ascontiguousarray(found.components_.T, np.float32))
        centre = fit_scaler(X := project(X), "center")
        return Chain([first, project, centre]), centre(X)


class Own(Options):
    """The user's code, on the values of the feature set `of`. No file can hold it."""

    builtin: ClassVar[bool] = False

    code: Any
    of: Any
    scale: TableScale = "robust"
    fingerprint: str = ""  # of the code; the grid fills it in

    @property
    def encoding(self) -> Any:
        return [self.fingerprint, self.scale, VERSION, scaling.VERSION, encoding.VERSION]


class OwnFunction(Own):
    """It learns nothing, so it is computed once, for all rows."""

    def measure(self, values: np.ndarray) -> np.ndarray:
        return _as_table(self.code(values.copy()), len(values))

    def fit(self, table: np.ndarray, y: np.ndarray, groups: Any) -> tuple[Encoder, np.ndarray]:
        return fit_encoder(table, y, groups, (), self.scale)


class OwnTransformer(Own):
    """A scikit-learn transformer, which learns from each member's training rows alone."""

    classes: Any = None  # the user's labels

    @property
    def may_use_labels(self) -> bool:
        """Only scikit-learn's own transformers are trusted to say that they do not."""
        with import_lock:
            from sklearn.base import BaseEstimator
            from sklearn.utils import get_tags

        parts = [self.code, *self.code.get_params().values()]
        return any(
            not type(part).__module__.startswith("sklearn.")
            or hasattr(part, "get_support")  # a selector of columns
            or get_tags(part).target_tags.required
            for part in parts
            if isinstance(part, BaseEstimator)
        )

    @property
    def encoding(self) -> Any:
        return [*super().encoding, self.of.encoding]

    def fit(self, table: np.ndarray, y: np.ndarray, groups: Any) -> tuple[Encoder, np.ndarray]:
        with import_lock:
            from sklearn.base import clone

        first, X = self.of.fit(table, y, groups)
        transformer, labels = clone(self.code), np.array(self.classes)[y]
        settings = transformer.get_params().items()
        unseeded = [k for k, v in settings if k.endswith("random_state") and v is None]
        transformer.set_params(**dict.fromkeys(unseeded, 0))
        values = _as_table(transformer.fit_transform(X.copy(), labels), len(X))
        last, X = fit_encoder(values, y, groups, (), self.scale)
        return Chain([first, _Applied(transformer.transform), last]), X


@dataclass(frozen=True)
class _Applied:
    transform: Callable[[Any], Any]

    def __call__(self, X: Any) -> np.ndarray:
        return _as_table(self.transform(X.copy()), len(X))


def _as_table(values: Any, rows: int) -> np.ndarray:
    table = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
    if table.dtype.kind not in "biuf" or table.shape[:1] != (rows,) or not table.size:
        raise InputError(
            f"expected a row of numbers for each of {rows:,} samples, "
            f"not {table.dtype} of shape {table.shape}"
        )
    if np.isinf(table).any():
        raise InputError("it gave an infinite value")
    return np.ascontiguousarray(table.reshape(rows, -1), np.result_type(table, np.float32))
