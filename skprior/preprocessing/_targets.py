"""Real targets to a standard scale."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# A value is wild if it lies this many times the span of all the others beyond them.
_WILD_GAP = 30.0
# No predicted standard deviation is below this share of the target's own.
_FINEST_SCALE = 1e-4
# A constant target is given this share of its value as its spread.
_CONSTANT_SPREAD = 1e-3


@dataclass(frozen=True)
class TargetScaler:
    """Standardises each target, undisturbed by a few wild values.

    Attributes
    ----------
    mean, std : ndarray of shape (n_outputs,)
        In the targets' units.
    low, high : ndarray of shape (n_outputs,)
        The range of the values that are not wild.
    scale_floor : ndarray of shape (n_outputs,)
        The narrowest standardised Gaussian that may be predicted. For targets on a grid of step h
        its density is 1 / h, which rules out spikes on the grid.
    """

    mean: NDArray[np.float64]
    std: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    scale_floor: NDArray[np.float64]

    @classmethod
    def fit(cls, y: NDArray[np.float64]) -> TargetScaler:
        """Learn from targets of shape (n_rows, n_outputs)."""
        low, high, step = np.column_stack([_range_and_step(np.unique(column)) for column in y.T])
        tame = np.clip(y, low, high)
        if (is_wild := tame != y).any():
            warnings.warn(
                f"{is_wild.sum()} value(s) of y, such as {y[is_wild][0]:g}, lie over {_WILD_GAP:g} "
                "times the span of the rest away from them. Training treats each as the nearest "
                "ordinary value. If they are real, transform y with TransformedTargetRegressor.",
                stacklevel=2,
            )
        span = np.where(high > low, high - low, 1.0)
        nominal = _CONSTANT_SPREAD * np.where(low == 0, 1.0, np.abs(low))
        std = np.where(high > low, ((tame - low) / span).std(0) * span, nominal)
        floor = np.maximum(step / std / math.sqrt(2 * math.pi), _FINEST_SCALE)
        return cls(tame.mean(0), std, low, high, floor)

    def transform(self, y: NDArray[np.float64]) -> NDArray[np.float64]:
        """Standardised targets, with wild values moved to the nearest ordinary one."""
        reach = _WILD_GAP * (self.high - self.low)
        is_wild = (y < self.low - reach) | (y > self.high + reach)
        return (np.where(is_wild, np.clip(y, self.low, self.high), y) - self.mean) / self.std


def _range_and_step(distinct: NDArray[np.float64]) -> tuple[float, float, float]:
    """The ordinary range of some sorted distinct values, and the step of the grid they lie on."""
    if len(distinct) >= 5:
        trim = math.ceil(len(distinct) / 500)
        low, high = distinct[trim], distinct[-1 - trim]
        reach = _WILD_GAP * (high - low)
        distinct = distinct[(distinct >= low - reach) & (distinct <= high + reach)]
    gaps = np.diff(distinct)
    gaps = gaps[gaps > 1e-6 * (distinct[-1] - distinct[0]) / len(distinct)]  # 0.1 + 0.2 is 0.3
    # A low quantile and not the minimum, so that a stray value does not hide the grid.
    step = np.quantile(gaps, 0.25, method="lower") if len(gaps) else 0.0
    return distinct[0], distinct[-1], step
