"""Numeric columns to bounded, unit-free features."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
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
    centre, spread : Tensor of shape (n_features,)
        In the columns' units.
    constant : Tensor of shape (n_constant,)
        Positions of the columns that did not vary.
    low, high : Tensor of shape (n_features,)
        Bounds on the features.
    precision : float
        Relative rounding error of the training table's type.
    """

    centre: Tensor
    spread: Tensor
    constant: Tensor
    low: Tensor
    high: Tensor
    precision: float

    @classmethod
    def fit(cls, X: NDArray, held_in_range: NDArray[np.bool_]) -> FeatureScaler:
        """Learn the scales. Columns marked ``held_in_range`` will never leave what X covers."""
        centre, spread = torch.from_numpy(np.column_stack([_centre_and_spread(x) for x in X.T]))
        constant = (spread == 0).nonzero().flatten()
        spread[constant] = _ABSURD * centre[constant].abs().clamp(min=1)
        limit = torch.full_like(centre, _LIMIT)
        unheld = cls(centre, spread, constant, -limit, limit, float(np.finfo(X.dtype).eps))
        low, high = unheld.transform(np.stack([X.min(0), X.max(0)]))
        held = torch.tensor(held_in_range)
        return replace(unheld, low=low.where(held, -limit), high=high.where(held, limit))

    def transform(self, X: NDArray, dtype: torch.dtype = torch.float64) -> Tensor:
        """Features of shape (n_rows, n_features). They are always centred in float64."""
        z = torch.from_numpy(X - self.centre.numpy()).div_(self.spread)
        if len(self.constant):
            departure = z[:, self.constant]
            rounding = 8 * max(self.precision, float(np.finfo(X.dtype).eps))
            differs = departure.abs() > rounding * (self.centre / self.spread)[self.constant].abs()
            z[:, self.constant] = differs * (departure + _FIRST_DEPARTURE * departure.sign())
        return z.to(dtype).asinh_().mul_(_GAIN).clamp_(self.low.to(dtype), self.high.to(dtype))


def uncompressed(features: Tensor) -> Tensor:
    """Undo the ``asinh``, leaving values that are linear in the original columns."""
    return (features / _GAIN).sinh_()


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
