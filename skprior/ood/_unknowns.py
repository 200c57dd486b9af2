"""Doubt for what training cannot speak for: a first gap, a new label, a date beyond the last.

It is as large as the cell matters to the row's prediction, which is found by trying other values.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from torch import Tensor

from skprior._types import Floats, Positions
from skprior.distributions import ClassDistribution
from skprior.nn._tiles import in_blocks
from skprior.preprocessing import Table, TableEncoder
from skprior.preprocessing._gaps import N_GUESSES
from skprior.preprocessing._guesses import with_dates_mirrored, with_surprises_guessed

# These are shares of the most that class probabilities can vary, and of a regressor's variance.
# A surprising cell adds this much, so that its row stands out even if the cell seems idle.
_LEAST_DOUBT = (0.08, 0.4)
# A model finds about this much of a trend where there is none.
_TREND_BY_CHANCE = (0.01, 0.05)
# The values that are tried all lie within the training data, and the truth may not.
_MARGIN = 1.4
# Rows are guessed at in blocks, so that their copies take no more memory than the rows did.
_FEWEST_ROWS = 32


def allow_for_unknowns(
    predict: Callable[[Tensor], Any],
    encoder: TableEncoder,
    block: Table,
    features: Tensor,
    n_surprises: Positions,
) -> Any:
    """What ``predict`` makes of a block's ``features``, with that doubt added."""
    distribution, doubt = predict(features), np.zeros((len(block), 1))
    for rows in in_blocks(np.flatnonzero(n_surprises), max(len(block) // N_GUESSES, _FEWEST_ROWS)):
        guesses = with_surprises_guessed(encoder, block[rows])
        guessed = predict(encoder.transform(guesses, features.numpy().dtype)[0])
        gaps = _gap(distribution[np.tile(rows, N_GUESSES)], guessed)
        gaps = gaps.reshape(N_GUESSES, len(rows), -1).mean(axis=0)
        # Guesses at many labels partly cancel, so a row that is mostly surprises counts them all.
        counts = n_surprises[rows, None]
        counts = np.maximum(np.sqrt(counts), counts * (counts / block.width) ** 2)
        least = counts * _share(distribution[rows], _LEAST_DOUBT)
        doubt = doubt + _scattered(_MARGIN * gaps + least, rows, len(block))

    if len(encoder.calendar.dates):
        # A trend may go on, and change the outcome as much again as over the same time before.
        rows, mirrored = with_dates_mirrored(encoder, block, features)
        if len(rows):
            own = distribution[rows]
            trend = _MARGIN * _gap(own, predict(mirrored)) - _share(own, _TREND_BY_CHANCE)
            doubt = doubt + _scattered(trend.clip(0), rows, len(block))
    return distribution._doubted(doubt) if doubt.any() else distribution


def _gap(own: Any, other: Any) -> Floats:
    """The squared distance between two predictions, with a column for each target."""
    if isinstance(own, ClassDistribution):
        squares = np.square(own.proba - other.proba)
        return squares.sum(axis=1, keepdims=True) / (1 - 1 / squares.shape[1])
    return np.square(own._mean() - other._mean())


def _share(own: Any, shares: tuple[float, float]) -> Floats | float:
    if isinstance(own, ClassDistribution):
        return shares[0]
    return shares[1] * np.square(own.std).reshape(len(own), -1)


def _scattered(values: Floats, rows: Positions, n_rows: int) -> Floats:
    everywhere = np.zeros((n_rows, values.shape[1]))
    everywhere[rows] = values
    return everywhere
