"""Where a date lies in its day, week and year."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from skprior.preprocessing._table import Table

_DAY = 86_400.0
_PERIODS = (_DAY, 7 * _DAY, 365.2425 * _DAY)
# With fewer turns in the training dates, a cycle cannot be told from a trend.
_FEWEST_TURNS = 1.5


@dataclass(frozen=True)
class Calendar:
    """Where the ``dates`` are among the numeric columns, and each cycle's column and seconds."""

    dates: NDArray[np.intp]
    columns: NDArray[np.intp]
    periods: NDArray[np.float64]

    @classmethod
    def fit(cls, table: Table, date_columns: NDArray[np.intp]) -> Calendar:
        """Keep the cycles that the dates go round, and vary in."""
        cycles = []
        for column in date_columns:
            dates = table.number_column(column)
            if len(dates := dates[~np.isnan(dates)]):
                periods = (p for p in _PERIODS if np.ptp(dates) >= _FEWEST_TURNS * p)
                cycles += [(column, period) for period in periods if np.ptp(dates % period)]
        columns, periods = np.reshape(cycles, (-1, 2)).T
        return cls(date_columns, columns.astype(np.intp), periods.copy())

    def transform(self, numbers: NDArray) -> NDArray[np.float64]:
        """A point on a circle for each cycle. A missing date is at the centre."""
        angle = 2 * np.pi * (numbers[:, self.columns] / self.periods % 1)
        return np.nan_to_num(np.hstack([np.cos(angle), np.sin(angle)]))
