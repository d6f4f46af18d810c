"""From feature sets' values to the one table that a classifier takes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from gridcomb.packing import packable


class Encoder(Protocol):
    """What a feature set has learnt from training rows."""

    def __call__(self, table: np.ndarray, /) -> Any: ...

    def check(self) -> None:
        """Refuse parts that do not fit together, as a model file may hold."""


@packable("Inputs")
@dataclass(frozen=True)
class Inputs:
    """Encodes tables one by one, joins them, and keeps a random subspace's columns."""

    scalers: list[Encoder]
    columns: np.ndarray | None = None

    def __call__(self, tables: Sequence[np.ndarray]) -> np.ndarray:
        return self.join([encode(t) for encode, t in zip(self.scalers, tables, strict=True)])

    def join(self, encoded: Sequence[np.ndarray]) -> np.ndarray:
        X: Any = encoded[0]
        if encoded[1:] and any(hasattr(one, "iloc") for one in encoded):
            import pandas as pd

            X = pd.concat([pd.DataFrame(one).rename(columns=str) for one in encoded], axis=1)
        elif encoded[1:]:
            X = np.hstack(encoded)
        return X if self.columns is None else X.take(self.columns, axis=1)

    def check(self) -> None:
        for encoder in self.scalers:
            encoder.check()


def fit_inputs(
    sets: Sequence[Any],
    tables: Sequence[np.ndarray],
    y: np.ndarray,
    groups: np.ndarray | None = None,
    subspace: float = 1.0,
    seed: int = 0,
) -> tuple[Inputs, np.ndarray]:
    """Inputs learnt from the feature sets' training rows, and those rows as they give them."""
    fitted = [one.fit(table, y, groups) for one, table in zip(sets, tables, strict=True)]
    inputs, encoded = Inputs([encoder for encoder, _ in fitted]), [X for _, X in fitted]
    if subspace < 1:
        width = sum(X.shape[1] for X in encoded)
        columns = np.random.default_rng(seed).permutation(width)[: max(1, round(subspace * width))]
        inputs = replace(inputs, columns=np.sort(columns))
    return inputs, inputs.join(encoded)
