"""Telling a stray value, such as 999999 for "unknown", from a heavy tail."""

import math

import numpy as np
from numpy.typing import NDArray

# A value is wild if it lies this many times the span of all the others beyond them.
WILD_GAP = 30.0
# At each end, at most this share of the values can be wild, or one value if that is more.
_MOST_WILD = 0.002


def tame_limits(values: NDArray) -> tuple[float, float]:
    """The interval outside which a value is wild."""
    low, high = _limits(values)
    if values.min() < low or values.max() > high:
        # When most rows share a value, the few others are a tail only among themselves.
        distinct = np.unique(values)
        if len(distinct) >= 5:
            distinct_low, distinct_high = _limits(distinct)
            return min(low, distinct_low), max(high, distinct_high)
    return low, high


def _limits(values: NDArray) -> tuple[float, float]:
    trim = math.ceil(len(values) * _MOST_WILD)
    low, high = np.partition(values, [trim, -1 - trim])[[trim, -1 - trim]]
    if len(values) < 5 or low == high:
        return -math.inf, math.inf
    reach = WILD_GAP * (high - low)
    return low - reach, high + reach
