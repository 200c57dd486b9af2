"""Numeric columns whose exact values matter, such as statutory amounts or codes."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from skprior.preprocessing._means import Evidence
from skprior.preprocessing._table import Table

_MOST_CURVES = 8
# In a smaller table, the means add more noise than they explain.
_FEWEST_ROWS = 2000
# A network can follow fewer values than this by itself.
_FEWEST_KNOTS = 16
_MOST_KNOTS = 1024
_ROWS_FOR_A_KNOT = 3
# The share of the targets' variance that jumps between neighbouring values must explain.
_LEAST_JAGGEDNESS = 0.005


@dataclass(frozen=True)
class Curve:
    """The mean targets at each of a column's repeated values, joined by straight lines.

    Attributes
    ----------
    column : int
        Position among the numeric columns.
    knots : ndarray of shape (n_knots,)
    means : ndarray of shape (n_knots, n_means + 1)
        The last column, how many rows back them, is not a feature.
    """

    column: int
    knots: NDArray[np.float64]
    means: NDArray[np.float64]

    def learn(self, table: Table, evidence: Evidence) -> tuple[Curve, NDArray]:
        """With the means of all the rows; and each row's, taken from the other folds alone."""
        values = table.number_column(self.column)
        codes = _codes(self.knots, values)

        def encode(others: NDArray, own: NDArray) -> NDArray:
            means = evidence.means(codes, len(self.knots), others)
            return replace(self, means=means).transform(values[own])

        learned = replace(self, means=evidence.updated(self.means, codes))
        return learned, evidence.out_of_fold(self.means.shape[1] - 1, encode)

    def transform(self, values: NDArray) -> NDArray[np.float64]:
        """Of shape (n_rows, n_means), and 0 where a value is missing."""
        by_target = [np.interp(values, self.knots, own) for own in self.means.T[:-1]]
        return np.nan_to_num(np.array(by_target).T)


def find_curves(table: Table, targets: NDArray, counted: NDArray[np.bool_]) -> tuple[Curve, ...]:
    """For the ``counted`` columns in which the targets jump the most from value to value."""
    if len(table) < _FEWEST_ROWS:
        return ()
    targets, found = targets[table.column_sample()], []
    for column, values in enumerate(table.sampled_number_columns()):
        distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        n_knots = min(int(np.count_nonzero(counts >= _ROWS_FOR_A_KNOT)), _MOST_KNOTS)
        if counted[column] and n_knots >= _FEWEST_KNOTS:
            knots = np.sort(distinct[np.argsort(-counts, kind="stable")[:n_knots]])
            if (score := _jaggedness(_codes(knots, values), targets)) > _LEAST_JAGGEDNESS:
                found.append((-score, column, knots))
    return tuple(
        Curve(column, knots, np.zeros((len(knots), targets.shape[1] + 1)))
        for _, column, knots in sorted(found)[:_MOST_CURVES]
    )


def _codes(knots: NDArray, values: NDArray) -> NDArray[np.intp]:
    positions = np.searchsorted(knots, values).clip(max=len(knots) - 1)
    return np.where(knots[positions] == values, positions, -1)


def _jaggedness(codes: NDArray[np.intp], targets: NDArray) -> float:
    """How far each knot's means lie from its neighbours', beyond what chance would give."""
    known = codes >= 0
    counts = np.bincount(codes[known])[:, None]
    means = np.column_stack([np.bincount(codes[known], own) for own in targets[known].T]) / counts
    bend = means[1:-1] - (means[:-2] + means[2:]) / 2
    by_chance = 1 / counts[1:-1] + (1 / counts[:-2] + 1 / counts[2:]) / 4
    excess = (bend**2 / by_chance).sum() / max(targets.var(axis=0).sum(), 1e-12) - len(bend)
    # Neighbouring bends overlap, which makes their sum's standard deviation about 2 sqrt(n).
    return (excess - 8 * np.sqrt(len(bend))) / len(codes)
