"""Numeric columns to bounded, unit-free features."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import DTypeLike, NDArray
from torch import Tensor

# Far out, a feature grows by this much each time a value's distance from the median grows e-fold.
# Near the median, it gives a Gaussian column a standard deviation of about 1.
_GAIN = 2.5
_LIMIT = 30.0
# A column that was constant has no scale. Any other value counts as a rare category does, and
# only an absurdly distant one counts for more.
_FIRST_DEPARTURE = 2.0
_ABSURD = 1e6


@dataclass(frozen=True)
class FeatureScaler:
    """Centres each column on its median, and compresses its tails with ``asinh``.

    Attributes
    ----------
    centre, spread : ndarray of shape (n_features,)
        In the columns' units.
    constant : ndarray of shape (n_constant,)
        Positions of the columns that did not vary.
    low, high : ndarray of shape (n_features,)
        Bounds on the features.
    precision : float
        Relative rounding error of the training table's type.
    """

    centre: NDArray[np.float64]
    spread: NDArray[np.float64]
    constant: NDArray[np.intp]
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    precision: float

    @classmethod
    def fit(cls, X: NDArray, held_in_range: NDArray[np.bool_]) -> FeatureScaler:
        """Learn the scales. Columns marked ``held_in_range`` will never leave what X covers."""
        centre, spread = np.column_stack([_centre_and_spread(x) for x in X.T])
        constant = np.flatnonzero(spread == 0)
        spread[constant] = _ABSURD * np.abs(centre[constant]).clip(1, 1e300)
        limit = np.full(len(centre), _LIMIT)
        unheld = cls(centre, spread, constant, -limit, limit, float(np.finfo(X.dtype).eps))
        extremes = unheld.transform(np.stack([X.min(0), X.max(0)])).numpy()
        low, high = np.where(held_in_range, extremes, [-limit, limit])
        return replace(unheld, low=low, high=high)

    @np.errstate(over="ignore")  # infinities end up at the bounds
    def transform(self, X: NDArray, dtype: DTypeLike = np.float64) -> Tensor:
        """Features of shape (n_rows, n_features), which lie in memory column by column.

        They are always centred in float64.
        """
        z = np.array(X, np.float64, order="F")
        z -= self.centre
        z /= self.spread
        if len(self.constant):
            departure = z[:, self.constant]
            rounding = 8 * max(self.precision, float(np.finfo(X.dtype).eps))
            differs = abs(departure) > rounding * abs(self.centre / self.spread)[self.constant]
            z[:, self.constant] = differs * (departure + _FIRST_DEPARTURE * np.sign(departure))
        features = _GAIN * _asinh(z.astype(dtype, copy=False))
        low, high = self.low.astype(dtype), self.high.astype(dtype)
        return torch.from_numpy(features.clip(low, high, out=features))


def uncompressed(features: Tensor) -> Tensor:
    """Undo the ``asinh``, leaving values that are linear in the original columns."""
    return (features / _GAIN).sinh_()


def _asinh(z: NDArray) -> NDArray:
    """To within rounding of 1. The libraries' own is several times slower on most processors."""
    return np.copysign(np.log(abs(z) + np.sqrt(z * z + 1)), z)


def _centre_and_spread(column: NDArray) -> NDArray[np.float64]:
    values = column.astype(np.float64)
    centre = np.median(values)
    distance = np.abs(values - centre)
    # Differences of a few units in the last place are rounding, not variation.
    departures = distance[distance > 4 * np.spacing(abs(centre))]
    if not len(departures):
        return np.array([centre, 0.0])
    typical, large = np.quantile(departures, [0.5, 0.99], method="lower")
    # The second term keeps a mostly constant column's rare values from becoming huge.
    spread = max(3 * np.minimum(distance, large).mean(), typical / _FIRST_DEPARTURE)
    return np.array([centre, spread])
