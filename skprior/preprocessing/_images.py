"""Arrays of images, and the scale of their pixels."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from sklearn.utils import check_array

from skprior.nn import ImageShape
from skprior.preprocessing._scaler import FEATURE_LIMIT, Extremes, is_similar_scale
from skprior.preprocessing._table import Table

_FEW_CHANNELS = 4
_MOST_VALUES = 2**18
_SAMPLED_VALUES = 2**21
_FEWEST_SAMPLED = 32


def holds_images(X: Any) -> bool:
    """Whether X has more axes than a table. Only the first row of a list is looked at."""
    is_list = isinstance(X, list | tuple) and len(X) > 0
    return (np.ndim(X[0]) + 1 if is_list else len(getattr(X, "shape", ()))) > 2


def as_images(X: Any, expected: ImageShape | None = None) -> NDArray:
    """X as ``(n_images, height, width, channels)``."""
    if isinstance(X, list | tuple) and len(sizes := set(map(np.shape, X))) > 1:
        raise ValueError(
            f"The images must all have one size; got {sorted(sizes)[:3]}. Resize them."
        )
    X = np.where(X.mask, np.nan, X.data) if np.ma.isMaskedArray(X) else X
    images = check_array(X, allow_nd=True, input_name="X") if holds_images(X) else X
    given = np.shape(images)
    if len(given) == 3:
        images = images[..., None]
    elif len(given) == 4 and _has_channels_first(*given[1:]):
        images = np.moveaxis(images, 1, 3)
    elif len(given) != 4:
        raise ValueError(
            "X must hold images, of shape (n_images, height, width), with any channels last; got "
            f"shape {given}."
        )
    shape = images.shape[1:]
    if expected not in (None, shape):
        raise ValueError(
            f"The images must have the height, width and channels {expected}, as in training; got "
            f"{shape}."
        )
    if not 0 < math.prod(shape) <= _MOST_VALUES:
        raise ValueError(
            f"An image must have from 1 to {_MOST_VALUES:,} values; got shape {shape}. Resize them."
        )
    return images


def _has_channels_first(first: int, middle: int, last: int) -> bool:
    """With many channels, they are the shorter end, unless the other two sides are a square."""
    return last > _FEW_CHANNELS and (first <= _FEW_CHANNELS or middle != first < last)


@dataclass(frozen=True)
class PixelScaler:
    """Standardises each channel. It stands in for a `FeatureScaler`, whose columns all differ."""

    mean: NDArray[np.float64]
    std: NDArray[np.float64]

    @classmethod
    def fit(cls, table: Table, n_channels: int) -> PixelScaler:
        sample = table[table.sample(max(_FEWEST_SAMPLED, _SAMPLED_VALUES // table.width))].numbers
        images = sample.reshape(len(sample), -1, n_channels).astype(np.float64)
        # Markers such as -9999, in up to a quarter of the images, must not flatten the rest.
        low, high = np.quantile(images.min(1), 0.25, 0), np.quantile(images.max(1), 0.75, 0)
        pixels, span = images.reshape(-1, n_channels), high - low
        pixels = np.where(span > 0, pixels.clip(low - span, high + span), pixels)
        std = pixels.std(axis=0)
        return cls(pixels.mean(axis=0), np.where(np.ptp(pixels, axis=0) > 0, std, std.max() or 1.0))

    def extended(self, table: Table, extremes: Extremes, held_in_range: NDArray) -> PixelScaler:
        """More images change nothing."""
        return self

    def suits(self, table: Table) -> bool:
        """Whether the table's pixels are on about the same scale."""
        return is_similar_scale(self.fit(table, len(self.std)).std / self.std)

    @np.errstate(over="ignore")
    def standardised(self, numbers: NDArray) -> NDArray[np.float64]:
        """Centred and scaled in float64."""
        mean, std = (np.resize(own, numbers.shape[1]) for own in (self.mean, self.std))
        return (numbers - mean) / std

    def transform(self, numbers: NDArray, dtype: DTypeLike = np.float64) -> NDArray:
        """Features of the same shape as ``numbers``."""
        return self.standardised(numbers).clip(-FEATURE_LIMIT, FEATURE_LIMIT).astype(dtype)
