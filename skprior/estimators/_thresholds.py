"""Where to draw the line between rows to keep and rows to defer."""

import math
from typing import NamedTuple

import numpy as np

from skprior._types import Floats


class Threshold(NamedTuple):
    """Rows that score above ``value`` are deferred. ``reason`` says why it falls short, if so."""

    value: float
    reason: str | None = None


def threshold_for_rate(scores: Floats, rate: float) -> Threshold:
    """The line above which a new row falls with a chance nearest to ``rate``."""
    lines, n_rows = lines_between(scores), len(scores)
    n_above = n_rows - np.searchsorted(np.sort(scores), lines, side="right")
    # A new row is as likely to fall in any of the gaps, and a line halves one of them.
    gaps_off = np.abs(n_above + 0.5 - rate * (n_rows + 1))
    best, reason = gaps_off.argmin(), None
    if n_rows < (n_needed := math.ceil(1 / min(rate, 1 - rate) - 1 - 1e-9)):
        reason = (
            f"rate={rate:g} needs at least {n_needed:,} calibration rows; got {n_rows:,}. About "
            f"{(n_above[best] + 1) / (n_rows + 1):.3g} of rows will be deferred."
        )
    elif gaps_off[best] > max(1, rate * n_rows / 4):
        if not n_above[best] and len(lines) > 1:  # the least certain of all must not be kept
            best -= 1
        reason = (
            f"So many rows have the same uncertainty that rate={rate:g} cannot be met, and "
            f"{n_above[best] / n_rows:.3g} of rows will be deferred. Another ranking may tell "
            "them apart."
        )
    return Threshold(float(lines[best]), reason)


def lines_between(scores: Floats) -> Floats:
    """Halfway between neighbouring scores, where rounding will not move a row across, and at the
    highest, so that a row less certain than any seen is always deferred."""
    levels = np.unique(scores)
    halfway = levels[:-1] / 2 + levels[1:] / 2
    return np.append(np.where(halfway < levels[1:], halfway, levels[:-1]), levels[-1])
