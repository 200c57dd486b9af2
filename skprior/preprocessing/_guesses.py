"""What a row might have been, where training gives no grounds to read one of its cells."""

from functools import cache
from typing import cast

import numpy as np
import torch
from scipy.special import ndtri
from torch import Tensor

from skprior._types import Floats, Positions
from skprior.preprocessing._encoder import TableEncoder
from skprior.preprocessing._gaps import N_GUESSES
from skprior.preprocessing._scaler import FeatureScaler
from skprior.preprocessing._table import Table


def with_surprises_guessed(encoder: TableEncoder, block: Table) -> Table:
    """Several copies, with a likely number in each first gap and a common label for a new one."""
    scaler = cast(FeatureScaler, encoder.scaler)  # images have no gaps
    turns, rows = np.divmod(np.arange(N_GUESSES * len(block)), len(block))
    copies = block[rows]
    drawn = scaler.transform(copies.numbers)
    is_missing = np.isnan(drawn)
    if encoder.filler is not None:
        encoder.filler.fill(drawn, is_missing, _noise(encoder.n_numbers)[turns])
    else:
        drawn = cast(Floats, encoder.departures)[turns]
    is_guessed = is_missing & encoder.never_missing
    copies.numbers[is_guessed] = scaler.inverse(drawn)[is_guessed]

    for place in encoder.closed_categories:
        own = encoder.categories[place]
        is_new = own.codes(block.labels[:, place])[rows] < 0
        common = np.array(own.labels[:N_GUESSES], object)
        copies.labels[is_new, place] = common[(turns[is_new] + place) % len(common)]
    return copies


def with_dates_mirrored(
    encoder: TableEncoder, block: Table, features: Tensor
) -> tuple[Positions, Tensor]:
    """The rows that lie beyond the training dates, and their features if they were as far within.

    Only the trend moves. The places in the day, the week and the year stay.
    """
    scaler, columns = cast(FeatureScaler, encoder.scaler), encoder.calendar.dates
    first, last = scaler.inverse(np.stack([scaler.low, scaler.high]))[:, columns]
    dates = block.numbers[:, columns]
    rows = np.flatnonzero(((dates < first) | (dates > last)).any(axis=1))

    numbers, mirrored = block.numbers[rows].astype(np.float64), features[torch.from_numpy(rows)]
    numbers[:, columns] = 2 * dates[rows].clip(first, last) - dates[rows]
    trends = torch.from_numpy(scaler.transform(numbers)[:, columns]).to(features.dtype)
    mirrored[:, columns] = trends.where(trends.isfinite(), mirrored[:, columns])
    return rows, mirrored


@cache
def _noise(n_columns: int) -> Floats:
    """Evenly spread normal scores, in another order for each column."""
    scores = ndtri((np.arange(N_GUESSES) + 0.5) / N_GUESSES)
    return np.random.default_rng(0).permuted(
        np.outer(scores / scores.std(), [1] * n_columns), axis=0
    )
