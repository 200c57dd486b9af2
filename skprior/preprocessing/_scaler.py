"""Numeric columns to bounded, unit-free features."""

from __future__ import annotations

import sys
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import DTypeLike, NDArray
from torch import Tensor

from skprior.preprocessing._table import Table

# Far out, a feature grows by this much each time a value's distance from the median grows e-fold.
# Near the median, it gives a Gaussian column a standard deviation of about 1.
_GAIN = 2.5
FEATURE_LIMIT = 30.0
# A column that was constant has no scale. Any other value counts as a rare category does, and
# only an absurdly distant one counts for more.
_FIRST_DEPARTURE = 2.0
_ABSURD = 1e6
# Sums of values up to this cannot overflow. Some files mark a gap with the largest float.
_HUGE = 1e300
_SHRINK = 2.0**40
_MOST_DRIFT = 10.0


class Extremes(NamedTuple):
    """Each numeric column's least and greatest value, in two rows, and whether it has gaps."""

    values: NDArray[np.float64]
    has_gaps: NDArray[np.bool_]

    @classmethod
    def of(cls, table: Table) -> Extremes:
        """From all the rows, in one pass."""
        low = high = np.full(table.numbers.shape[1], np.nan)
        has_gaps = np.zeros(len(low), dtype=bool)
        for block in table.blocks():
            low = np.fmin(low, np.fmin.reduce(block.numbers))
            high = np.fmax(high, np.fmax.reduce(block.numbers))
            has_gaps |= np.isnan(block.numbers).any(axis=0)
        return cls(np.stack([low, high]), has_gaps)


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
    def fit(
        cls, table: Table, extremes: Extremes, held_in_range: NDArray[np.bool_]
    ) -> FeatureScaler:
        """Learn the scales. Columns marked ``held_in_range`` never leave the table's range."""
        columns = zip(table.sampled_number_columns(), extremes.values.T, strict=True)
        centre, spread = np.reshape([_centre_and_spread(*column) for column in columns], (-1, 2)).T
        constant = np.flatnonzero(spread == 0)
        spread[constant] = _ABSURD * np.abs(centre[constant]).clip(1, _HUGE)
        limit, precision = np.full(len(centre), FEATURE_LIMIT), _precision(table.numbers.dtype)
        unheld = cls(centre.copy(), spread.copy(), constant, -limit, limit, precision)
        return unheld._held(held_in_range, extremes.values)

    def extended(
        self, table: Table, extremes: Extremes, held_in_range: NDArray[np.bool_]
    ) -> FeatureScaler:
        """Also covering more rows. A constant column that now varies gets a scale."""
        spread, constant = self.spread.copy(), self.constant
        if len(constant):
            later = self.fit(table, extremes, held_in_range)
            constant = np.intersect1d(constant, later.constant)
            varies = np.setdiff1d(self.constant, constant)
            spread[varies] = np.maximum(later.spread, abs(later.centre - self.centre) / 2)[varies]
        limit = np.full(len(spread), FEATURE_LIMIT)
        unheld = replace(self, spread=spread, constant=constant, low=-limit, high=limit)
        held = unheld._held(held_in_range, extremes.values)
        return replace(held, low=np.fmin(held.low, self.low), high=np.fmax(held.high, self.high))

    def suits(self, table: Table) -> bool:
        """Whether the table's numbers are on about the same scales."""
        later = self.fit(table, Extremes.of(table), np.zeros(len(self.centre), dtype=bool))
        varies = np.setdiff1d(np.arange(len(self.centre)), [*self.constant, *later.constant])
        return is_similar_scale(later.spread[varies] / self.spread[varies])

    @np.errstate(over="ignore")
    def standardised(self, numbers: NDArray) -> NDArray[np.float64]:
        """Centred and scaled in float64, and lying in memory column by column."""
        z = np.array(numbers, np.float64, order="F")
        z -= self.centre
        z /= self.spread
        return z

    @np.errstate(over="ignore")  # infinities end up at the bounds
    def transform(self, numbers: NDArray, dtype: DTypeLike = np.float64) -> NDArray:
        """Features of the same shape as ``numbers``, and NaN where they are."""
        z = self.standardised(numbers)
        if len(self.constant):
            departure = z[:, self.constant]
            rounding = 8 * max(self.precision, _precision(numbers.dtype))
            differs = abs(departure) > rounding * abs(self.centre / self.spread)[self.constant]
            z[:, self.constant] = differs * (departure + _FIRST_DEPARTURE * np.sign(departure))
        features = _asinh(z.astype(dtype, copy=False))
        features *= _GAIN
        return features.clip(self.low.astype(dtype), self.high.astype(dtype), out=features)

    @np.errstate(over="ignore")
    def inverse(self, features: NDArray) -> NDArray[np.float64]:
        """The numbers that have these features. A constant column has only its one value."""
        z = uncompressed(torch.tensor(features)).numpy()
        z[:, self.constant] = 0
        return self.centre + self.spread * z

    def _held(self, columns: NDArray[np.bool_], within: NDArray) -> FeatureScaler:
        low, high = np.where(columns, np.nan_to_num(self.transform(within)), [self.low, self.high])
        return replace(self, low=low, high=high)


def is_similar_scale(ratios: NDArray) -> bool:
    """Whether a network can go on learning from inputs whose spreads changed by these."""
    return bool(((ratios < _MOST_DRIFT) & (ratios > 1 / _MOST_DRIFT)).all())


def uncompressed(features: Tensor) -> Tensor:
    """Undo the ``asinh``, leaving values that are linear in the original columns."""
    return (features / _GAIN).sinh_()


def linear(features: Tensor) -> Tensor:
    """`uncompressed`, and on the features' own scale near the median."""
    return _GAIN * uncompressed(features)


def compressed(values: Tensor) -> Tensor:
    """The reverse of `uncompressed`."""
    return _GAIN * values.asinh()


def _asinh(z: NDArray) -> NDArray:
    """To within rounding of 1. The libraries' own is several times slower on most processors."""
    sizes = z * z
    sizes += 1
    np.sqrt(sizes, out=sizes)
    sizes += abs(z)
    return np.copysign(np.log(sizes, out=sizes), z, out=sizes)


def _precision(dtype: np.dtype) -> float:
    return float(np.finfo(dtype if dtype == np.float32 else np.float64).eps)


def _centre_and_spread(sample: NDArray[np.float64], extremes: NDArray) -> tuple[float, float]:
    if np.mean(np.abs(sample) > _HUGE) >= 0.5:  # clipping would put the usual rows far out
        centre, spread = _centre_and_spread(sample / _SHRINK, extremes / _SHRINK)
        return _SHRINK * centre, min(_SHRINK * float(spread), sys.float_info.max)
    sample, extremes = (values.clip(-_HUGE, _HUGE) for values in (sample, extremes))
    # The extremes stand in for rare values that the sample missed.
    if not len(values := sample[~np.isnan(sample)]):
        values = np.nan_to_num(extremes)
    centre = np.median(values)
    distance = np.abs(values - centre)
    for distances in (distance, np.abs(extremes - centre)):
        # Differences of a few units in the last place are rounding, not variation.
        if len(departures := distances[distances > 4 * np.spacing(abs(centre))]):
            typical, large = np.quantile(departures, [0.5, 0.99], method="lower")
            # The second term keeps a mostly constant column's rare values from becoming huge.
            return centre, max(3 * np.minimum(distance, large).mean(), typical / _FIRST_DEPARTURE)
    return centre, 0.0
