"""Whether a number acts differently under each label, which the labels' means cannot show."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

_FEWEST_ROWS = 5
# In standard errors. It is high because many pairs of columns are tried.
_LEAST_EVIDENCE = 6.0


def slopes_differ(codes: NDArray[np.intp], numbers: NDArray, targets: NDArray) -> bool:
    """A score test, label by label, on what one slope for all of them leaves unexplained.

    It takes each label's variance from its own rows, so uneven noise does not pass for a slope.
    A curve can, where labels lie along different stretches of it, and indicators do no harm there.
    """
    counts, n_rows = np.bincount(codes), len(codes)
    is_judged = counts >= _FEWEST_ROWS
    if not (is_judged.any() and numbers.size):
        return False
    members = csr_array((np.ones(n_rows), (codes, np.arange(n_rows))))
    numbers, targets = (
        own - (members @ own / counts.clip(1)[:, None])[codes] for own in (numbers, targets)
    )
    residuals = targets - numbers @ np.linalg.lstsq(numbers, targets)[0]
    for residual in residuals.T:
        products = numbers * residual[:, None]
        pull, variance = (members[is_judged] @ own for own in (products, products**2))
        varies = variance > 1e-12
        excess = np.where(varies, pull**2 / variance.clip(1e-12) - 1, 0).sum(axis=0)
        if (excess > _LEAST_EVIDENCE * np.sqrt(2 * varies.sum(axis=0).clip(1))).any():
            return True
    return False
