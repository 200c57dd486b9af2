"""What a row might have been, where training gives no grounds to read one of its cells."""

from collections.abc import Iterator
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


def with_surprises_guessed(encoder: TableEncoder, block: Table) -> Iterator[Table]:
    """Copies with a likely number in each first gap, and a common label for each new one."""
    scaler = cast(FeatureScaler, encoder.scaler)  # images have no gaps
    scaled = scaler.transform(block.numbers)
    is_missing = np.isnan(scaled)
    columns = [(place, encoder.categories[place]) for place in encoder.closed_categories]
    is_new = [own.codes(block.labels[:, place]) < 0 for place, own in columns]
    for turn, noise in enumerate(_noise(encoder.n_numbers)):
        drawn, labels = scaled.copy(), block.labels.copy()
        if encoder.filler is not None:
            encoder.filler.fill(drawn, is_missing, noise)
        else:
            drawn[:] = cast(Floats, encoder.departures)[turn]
        numbers = np.where(is_missing & encoder.never_missing, scaler.inverse(drawn), block.numbers)
        for (place, own), rows in zip(columns, is_new, strict=True):
            labels[rows, place] = own.labels[(turn + place) % min(len(own.labels), N_GUESSES)]
        yield Table(numbers.astype(block.numbers.dtype), labels)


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
