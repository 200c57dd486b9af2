"""Which rows a report's ``by`` puts together."""

from itertools import compress
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from skprior.preprocessing._cells import is_missing

_MOST_SUBGROUPS = 1000


def find_subgroups(by: Any, X: Any, counted: NDArray[np.bool_]) -> dict[Any, NDArray[np.intp]]:
    """For each label, in order, the positions of its rows among those that are ``counted``."""
    column = _column(by, X)
    labels = column.to_list() if isinstance(column, nw.Series) else np.asarray(column, object)
    if getattr(labels, "ndim", 1) != 1 or len(labels) != len(counted):
        raise ValueError(
            f"by must name columns of X, or have a label for each of {len(counted)} rows; got "
            f"{type(by).__name__} of shape {np.shape(labels)}."
        )
    cells = list(compress(labels, counted))
    present = [label for label in set(cells) if not is_missing(label)]
    if len(present) > _MOST_SUBGROUPS:
        raise ValueError(
            f"by may have at most {_MOST_SUBGROUPS:,} different labels; got {len(present):,}. "
            "Round dates to months, or numbers to bands."
        )
    in_order = _in_order(present, column)
    position = {label: code for code, label in enumerate(in_order)}
    codes = np.array([position.get(cell, len(position)) for cell in cells])
    rows = np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum()[:-1])
    return dict(zip([*in_order, None], rows, strict=False))


def _column(by: Any, X: Any) -> Any:
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    names = frame.columns if isinstance(frame, nw.DataFrame) else []
    if isinstance(by, str | int):
        if by not in names:
            raise ValueError(f"by={by!r} is not a column of X. Pass the labels themselves instead.")
        return frame.get_column(by)
    if isinstance(by, list) and 0 < len(by) <= len(names) and all(own in names for own in by):
        rows = zip(*(frame.get_column(own).to_list() for own in by), strict=True)
        joined = (tuple(None if is_missing(cell) else cell for cell in row) for row in rows)
        return np.fromiter(joined, object)
    if isinstance(by, np.ndarray) and by.dtype.str.endswith("[ns]"):  # Python has no nanoseconds
        return by.astype(by.dtype.str.replace("ns", "us"))
    return nw.from_native(by, series_only=True, pass_through=True)


def _in_order(labels: list[Any], column: Any) -> list[Any]:
    """That of an ordered categorical column; else numbers or dates, and then text."""
    if isinstance(column, nw.Series) and nw.is_ordered_categorical(column):
        categories = column.cat.get_categories().to_list()
    elif getattr(column, "ordered", False):  # what pandas' cut makes of an array
        categories = list(column.categories)
    else:
        return sorted(labels, key=_sort_key)
    present = set(labels)
    return [label for label in categories if label in present]


def _sort_key(label: Any) -> tuple:
    if isinstance(label, tuple):
        return tuple(map(_sort_key, label))
    return label is None, isinstance(label, str), label
