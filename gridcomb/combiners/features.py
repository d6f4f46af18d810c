"""The members' features as rules see them: standardised, with a missing value at the mean."""

import numpy as np

from gridcomb.features.scaling import Scaler, fit_scaler


def fit_standard(features: np.ndarray) -> Scaler:
    known = np.isfinite(features)
    if not known.all():
        means = np.where(known, features, 0).sum(0, np.float64) / np.maximum(known.sum(0), 1)
        features = np.where(known, features, means)
    return fit_scaler(features, "standard")


def standard(features: np.ndarray, scaler: Scaler) -> np.ndarray:
    if features.shape[1:] == scaler.mean.shape and not (known := np.isfinite(features)).all():
        features = np.where(known, features, scaler.mean)
    return scaler(features)
