"""Real targets to a standard scale."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from skprior.preprocessing._wild import WILD_GAP, tame_limits

# No predicted standard deviation is below this share of the target's own.
_FINEST_SCALE = 1e-4
# A constant target is given this share of its value as its spread.
_CONSTANT_SPREAD = 1e-3
_MOST_DRIFT = 3.0


@dataclass(frozen=True)
class TargetScaler:
    """Standardises each target, undisturbed by a few wild values.

    Attributes
    ----------
    mean, std : ndarray of shape (n_outputs,)
        In the targets' units.
    low, high : ndarray of shape (n_outputs,)
        The range of the values that are not wild.
    tame_low, tame_high : ndarray of shape (n_outputs,)
        Values beyond these are wild.
    scale_floor : ndarray of shape (n_outputs,)
        The narrowest standardised Gaussian that may be predicted. For targets on a grid of step h
        its density is 1 / h, which rules out spikes on the grid.
    """

    mean: NDArray[np.float64]
    std: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    tame_low: NDArray[np.float64]
    tame_high: NDArray[np.float64]
    scale_floor: NDArray[np.float64]

    @classmethod
    def fit(cls, y: NDArray[np.float64]) -> TargetScaler:
        """Learn from targets of shape (n_rows, n_outputs)."""
        tame_low, tame_high = np.array([tame_limits(column) for column in y.T]).T
        is_wild = (y < tame_low) | (y > tame_high)
        ordinary = [column[~wild] for column, wild in zip(y.T, is_wild.T, strict=True)]
        low, high, step = np.array([(v.min(), v.max(), _grid_step(v)) for v in ordinary]).T
        tame = np.clip(y, low, high)
        if is_wild.any():
            warnings.warn(
                f"{is_wild.sum()} value(s) of y, such as {y[is_wild][0]:g}, lie over {WILD_GAP:g} "
                "times the span of the rest away from them. Training treats each as the nearest "
                "ordinary value. If they are real, transform y with TransformedTargetRegressor.",
                stacklevel=2,
            )
        span = np.where(high > low, high - low, 1.0)
        nominal = _CONSTANT_SPREAD * np.where(low == 0, 1.0, np.abs(low))
        std = np.where(high > low, ((tame - low) / span).std(0) * span, nominal)
        floor = np.maximum(step / std / math.sqrt(2 * math.pi), _FINEST_SCALE)
        return cls(tame.mean(0), std, low, high, tame_low, tame_high, floor)

    def pooled(self, y: NDArray[np.float64], share: float) -> TargetScaler:
        """For the earlier targets together with ``y``, which makes up this ``share`` of them."""
        later = self.fit(y)
        mean = self.mean + share * (later.mean - self.mean)
        apart = math.sqrt(share * (1 - share)) * (later.mean - self.mean)
        within = np.hypot(math.sqrt(1 - share) * self.std, math.sqrt(share) * later.std)
        std = np.hypot(within, apart)
        floor = np.minimum(self.scale_floor * self.std, later.scale_floor * later.std) / std
        return TargetScaler(
            mean,
            std,
            np.minimum(self.low, later.low),
            np.maximum(self.high, later.high),
            np.minimum(self.tame_low, later.tame_low),
            np.maximum(self.tame_high, later.tame_high),
            np.maximum(floor, _FINEST_SCALE),
        )

    def suits(self, y: NDArray[np.float64]) -> bool:
        """Whether these targets are on about the same scale."""
        later = self.fit(y)
        ratio, shift = later.std / self.std, abs(later.mean - self.mean) / self.std
        return bool((np.max([ratio, 1 / ratio, shift], axis=0) < _MOST_DRIFT).all())

    def transform(self, y: NDArray[np.float64]) -> NDArray[np.float64]:
        """Standardised targets, with wild values moved to the nearest ordinary one."""
        is_wild = (y < self.tame_low) | (y > self.tame_high)
        return (np.where(is_wild, np.clip(y, self.low, self.high), y) - self.mean) / self.std


def _grid_step(values: NDArray[np.float64]) -> float:
    """The step of the grid that the values lie on, which is tiny if there is none."""
    gaps = np.diff(np.unique(values))
    gaps = gaps[gaps > 1e-6 * np.ptp(values) / len(values)]  # 0.1 + 0.2 is 0.3
    # A low quantile and not the minimum, so that a stray value does not hide the grid.
    return np.quantile(gaps, 0.25, method="lower") if len(gaps) else 0.0
