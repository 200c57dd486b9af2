"""Evenly spread rows around a table of one or two columns, to ask an estimator about."""

from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from skprior._checks import blaming, check_count, check_number
from skprior._types import Floats


class Grid(NamedTuple):
    """Each column's values, their combinations in the form of X, X as numbers, and its names."""

    ticks: list[Floats]
    rows: Any
    points: Floats
    names: list[str] | None


def grid_around(X: Any, n_columns: int, resolution: int, margin: float) -> Grid:
    """It reaches past X by ``margin`` times its range. The first column varies fastest."""
    check_count("grid_resolution", resolution)
    check_number("margin", margin, zero=True)
    if np.shape(X)[1:] != (n_columns,):
        raise ValueError(f"X must have shape (n_rows, {n_columns}) to be drawn; got {np.shape(X)}.")
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    is_frame = isinstance(frame, nw.DataFrame)
    if is_frame and not all(dtype.is_numeric() for dtype in frame.schema.values()):
        raise ValueError(f"X must have numeric columns to be drawn; got {dict(frame.schema)}.")
    with blaming("X"):
        points = np.asarray(frame.select(nw.all().cast(nw.Float64)) if is_frame else X, np.float64)
    if np.isinf(points).any() or np.isnan(points).all(axis=0).any():
        raise ValueError("To be drawn, each column of X must have some numbers, and no infinity.")
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    reach = np.where(high > low, margin * (high - low), 1.0)
    ticks = list(np.linspace(low - reach, high + reach, resolution).T)
    rows = np.column_stack([own.ravel() for own in np.meshgrid(*ticks)])
    if not is_frame:
        return Grid(ticks, rows, points, None)
    columns = dict(zip(frame.columns, rows.T, strict=True))
    rows = nw.from_dict(columns, backend=frame.implementation).to_native()
    return Grid(ticks, rows, points, frame.columns)
