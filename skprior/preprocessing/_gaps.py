"""Filling in missing numbers."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from skprior.preprocessing._table import block_positions

# The cost of a row grows as the cube of its gaps.
MOST_COLUMNS = 128
N_GUESSES = 8
_N_USUAL_VALUES = 65
_RIDGE = 0.01
# So that a wild cell cannot set a covariance.
_FEATURE_LIMIT = 5.0


@dataclass(frozen=True)
class GapFiller:
    """Gives a missing feature its expected value under a Gaussian, given the rest of its row.

    The median would break the relations between columns, and so make the row look unfamiliar.

    Attributes
    ----------
    mean : ndarray of shape (n_features,)
    precision : ndarray of shape (n_features, n_features)
    usual_values : ndarray of shape (n_features, n_values)
        Quantiles. A filled cell takes the nearest, so a yes-or-no column gets a yes or a no.
    """

    mean: NDArray[np.float64]
    precision: NDArray[np.float64]
    usual_values: NDArray[np.float64]

    @classmethod
    def fit(cls, features: NDArray[np.float64]) -> GapFiller:
        """Learn from scaled features, which are NaN where missing."""
        n_rows, n_features = features.shape
        features = features.clip(-_FEATURE_LIMIT, _FEATURE_LIMIT)
        n_present = np.count_nonzero(~np.isnan(features), axis=0).clip(1)
        mean = np.nansum(features, axis=0) / n_present
        centred = np.nan_to_num(features - mean)
        covariance = centred.T @ centred / n_rows
        ridge = (_RIDGE + n_features / n_rows) * covariance.diagonal() + 1e-6
        # NaN sorts last.
        ranks = np.outer(np.linspace(0.001, 0.999, _N_USUAL_VALUES), n_present).astype(np.intp)
        usual = np.nan_to_num(np.take_along_axis(np.sort(features, axis=0), ranks, axis=0))
        return cls(mean, np.linalg.inv(covariance + np.diag(ridge)), usual.T.copy())

    def fill(
        self, features: NDArray, is_missing: NDArray[np.bool_], noise: NDArray | None = None
    ) -> None:
        """Overwrite the missing cells. With a normal score for each cell, they are a draw."""
        n_gaps = is_missing.sum(axis=1)
        for count in np.unique(n_gaps[n_gaps > 0]):
            alike = np.flatnonzero(n_gaps == count)
            for block in block_positions(len(alike), count * max(count, _N_USUAL_VALUES)):
                rows = alike[block]
                columns = is_missing[rows].nonzero()[1].reshape(len(rows), count)
                scores = None if noise is None else noise[rows[:, None], columns]
                features[rows[:, None], columns] = self._guess(features[rows], columns, scores)

    def _guess(self, rows: NDArray, columns: NDArray[np.intp], noise: NDArray | None) -> NDArray:
        centred = np.nan_to_num(rows.clip(-_FEATURE_LIMIT, _FEATURE_LIMIT) - self.mean)
        pull = np.take_along_axis(centred @ self.precision, columns, axis=1)
        among_missing = self.precision[columns[:, :, None], columns[:, None, :]]
        if noise is not None:
            pull += np.matvec(np.linalg.cholesky(among_missing), noise)
        expected = self.mean[columns][..., None] - np.linalg.solve(among_missing, pull[..., None])
        nearest = np.abs(self.usual_values[columns] - expected).argmin(axis=2)
        return self.usual_values[columns, nearest]


def typical_departures(features: NDArray[np.float64]) -> NDArray[np.float64]:
    """A few draws about the medians, with the features' spreads and about their correlations.

    Each is a random blend of all the rows, which costs no covariance matrix.
    """
    features = np.nan_to_num(features.clip(-_FEATURE_LIMIT, _FEATURE_LIMIT))
    draws = np.random.default_rng(0).normal(size=(N_GUESSES, len(features))) @ features
    sizes = np.square(features).mean(axis=0) / np.square(draws).mean(axis=0).clip(1e-300)
    return draws * np.sqrt(sizes)
