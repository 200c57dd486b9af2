"""The mean targets of the rows that share a value, as features.

scikit-learn's ``TargetEncoder`` does the same, but takes no sample weights.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# A value's means are drawn toward the overall ones, as if by this many rows.
_PRIOR_ROWS = 5.0


class Evidence(NamedTuple):
    """For each training row: a few standardised targets, a weight near 1, and a fold."""

    targets: NDArray
    weights: NDArray[np.float64]
    folds: NDArray[np.intp]

    def means(self, codes: NDArray[np.intp], n_codes: int, rows: NDArray | bool) -> NDArray:
        """For each code, how far the targets of ``rows`` lie from their mean; and last, how far
        from 0 to 1 the rows back that. A code of -1 is left out."""
        return _shrunk(self._totals(codes, n_codes, rows))

    def updated(self, earlier: NDArray, codes: NDArray[np.intp]) -> NDArray:
        """`means` of all the rows, topped up from ``earlier`` ones that more rows backed.

        The rows at hand may be among those, so the two are not added.
        """
        totals = self._totals(codes, len(earlier), rows=True)
        before = earlier * _PRIOR_ROWS / (1 - earlier[:, -1:])
        lacking = (before[:, -1:] - totals[:, -1:]).clip(0)
        return _shrunk(totals + before * lacking / before[:, -1:].clip(1e-300))

    def _totals(self, codes: NDArray[np.intp], n_codes: int, rows: NDArray | bool) -> NDArray:
        rows = rows & (codes >= 0)
        codes, targets, weights = codes[rows], self.targets[rows], self.weights[rows]
        centred = targets - weights @ targets / max(weights.sum(), 1e-300)
        sums = [np.bincount(codes, weights * own, n_codes) for own in centred.T]
        return np.column_stack([*sums, np.bincount(codes, weights, n_codes)])

    def out_of_fold(self, width: int, encode: Callable[[NDArray, NDArray], NDArray]) -> NDArray:
        """Each fold's ``encode(other_rows, own_rows)``, where both are masks.

        A row whose own target was in its means would teach the network to trust them too far.
        """
        features = np.zeros((len(self.folds), width), np.float32)
        for fold in np.unique(self.folds) if width else ():
            own = self.folds == fold
            features[own] = encode(~own, own)
        return features


def _shrunk(totals: NDArray) -> NDArray:
    return totals / (totals[:, -1:] + _PRIOR_ROWS)
