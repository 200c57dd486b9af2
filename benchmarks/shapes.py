"""Synthetic tables of many shapes, on which no default was tuned."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_N_FACTORS, _N_HIDDEN = 6, 24


class Shape(NamedTuple):
    """A messy table is a frame, half of whose columns are labels, with gaps, a date and an id."""

    n_rows: int
    n_columns: int = 20
    n_classes: int = 2
    n_targets: int = 1
    is_messy: bool = False

    def draw(self, has_classes: bool, n_rows: int | None = None, seed: int = 0) -> tuple[Any, Any]:
        """The columns are noisy views of a few factors, and y is a curved function of those."""
        law, rng = np.random.default_rng(12345), np.random.default_rng(seed)
        factors = rng.standard_normal((n_rows or self.n_rows, _N_FACTORS))
        X = factors @ law.normal(size=(_N_FACTORS, self.n_columns))
        X += 0.5 * rng.standard_normal(X.shape, np.float32)

        hidden = np.tanh(factors @ law.normal(0, 0.6, (_N_FACTORS, _N_HIDDEN)))
        y = hidden @ law.normal(size=(_N_HIDDEN, self.n_classes if has_classes else self.n_targets))
        if has_classes:
            y = (y + rng.gumbel(size=y.shape)).argmax(axis=1)
        else:
            y += (1 + hidden[:, :1] / 2) * rng.standard_normal(y.shape)
            y = y[:, 0] if self.n_targets == 1 else y
        return _messy(X, rng) if self.is_messy else X, y


SHAPES = {
    "10 rows of 2 columns": Shape(10, n_columns=2),
    "2,000 rows": Shape(2000),
    "100,000 rows": Shape(100_000),
    "1,000,000 rows": Shape(1_000_000),
    "2,000 columns": Shape(2000, n_columns=2000),
    "200 classes or 20 targets": Shape(2000, n_classes=200, n_targets=20),
    "a messy frame of 62 columns": Shape(2000, n_columns=60, is_messy=True),
}


def as_frame(X: NDArray) -> pd.DataFrame:
    return pd.DataFrame(X).add_prefix("x")


def _messy(X: NDArray, rng: np.random.Generator) -> pd.DataFrame:
    frame = as_frame(X)
    for number, name in enumerate(frame.columns[::2]):
        bands = (frame[name] * (0.5 if number % 3 else 5)).round().clip(-40, 40).astype(int)
        frame[name] = np.array([f"band {band}" for band in range(-40, 41)], object)[bands + 40]
    frame = frame.mask(rng.random(frame.shape, np.float32) < 0.03)
    days = pd.to_timedelta(rng.integers(1000, size=len(frame)), "D")
    return frame.assign(day=pd.Timestamp("2022-01-01") + days, id=rng.integers(10**9, size=len(X)))
