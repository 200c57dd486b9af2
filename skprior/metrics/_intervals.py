"""Judging prediction intervals."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skprior._checks import check_number
from skprior._types import Floats
from skprior.metrics._arrays import as_numbers, mean_by_output


def interval_coverage(
    y_true: ArrayLike,
    y_interval: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str = "uniform_average",
) -> Any:
    """The share of outcomes that lie in their intervals, ends included.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,) or (n_rows, n_outputs)
    y_interval : array-like of shape (n_rows, 2) or (n_rows, n_outputs, 2)
        Lower and upper ends, as from ``predict_interval``. They may be infinite.
    sample_weight : array-like of shape (n_rows,), default=None
    multioutput : {"uniform_average", "raw_values"}, default="uniform_average"
        The mean over the targets, or an array of each one's.

    Examples
    --------
    >>> from skprior.metrics import interval_coverage
    >>> interval_coverage([1, 5], [[0, 2], [0, 4]])
    0.5
    """
    is_covered = _distance_outside(y_true, *as_ends(y_interval)) == 0
    return mean_by_output(is_covered, sample_weight, multioutput)


def interval_width(
    y_interval: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str = "uniform_average",
) -> Any:
    """The mean width of the intervals. The parameters are those of `interval_coverage`.

    Examples
    --------
    >>> from skprior.metrics import interval_width
    >>> interval_width([[0, 2], [0, 4]])
    3.0
    """
    low, high = as_ends(y_interval)
    return mean_by_output(high - low, sample_weight, multioutput)


def interval_score(
    y_true: ArrayLike,
    y_interval: ArrayLike,
    *,
    confidence_level: float = 0.9,
    sample_weight: ArrayLike | None = None,
    multioutput: str = "uniform_average",
) -> Any:
    """Winkler's score: the mean width, plus a penalty for each miss. Lower is better.

    A miss costs its distance times ``2 / (1 - confidence_level)``, so the true central intervals
    at that level score best. The other parameters are those of `interval_coverage`.

    Examples
    --------
    >>> from skprior.metrics import interval_score
    >>> interval_score([1, 5], [[0, 2], [0, 4]], confidence_level=0.5)
    5.0
    """
    check_number("confidence_level", confidence_level, below=1)
    low, high = as_ends(y_interval)
    penalty = 2 / (1 - confidence_level) * _distance_outside(y_true, low, high)
    return mean_by_output(high - low + penalty, sample_weight, multioutput)


def as_ends(y_interval: ArrayLike) -> tuple[Floats, Floats]:
    """The lower ends and the upper, each of shape (n_rows, n_outputs)."""
    ends = as_numbers(y_interval, "y_interval", finite=False)
    if ends.ndim not in (2, 3) or ends.shape[-1] != 2:
        raise ValueError(
            f"y_interval must have shape (n_rows, 2) or (n_rows, n_outputs, 2); got {ends.shape}."
        )
    low, high = np.moveaxis(ends.reshape(len(ends), -1, 2), -1, 0)
    if (is_crossed := (low > high) | (low == np.inf) | (high == -np.inf)).any():
        row = np.argwhere(is_crossed)[0, 0]
        raise ValueError(
            f"y_interval must have its lower end first; row {row} is {ends[row]}. Mend crossed "
            "quantiles with np.sort."
        )
    return low, high


def _distance_outside(y_true: ArrayLike, low: Floats, high: Floats) -> Floats:
    targets = as_numbers(y_true, "y_true, to match y_interval,", low.shape)
    return np.abs(targets - targets.clip(low, high))
