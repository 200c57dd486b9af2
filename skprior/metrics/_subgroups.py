"""Which rows a report's ``by`` puts together."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from skprior.preprocessing._cells import is_missing

_MOST_SUBGROUPS = 1000


def find_subgroups(by: Any, X: Any, counted: NDArray[np.bool_]) -> dict[Any, NDArray[np.intp]]:
    """For each label, in order, the positions of its rows among those that are ``counted``."""
    column = _column(by, X)
    labels = np.asarray(column.to_list() if isinstance(column, nw.Series) else column, dtype=object)
    if labels.shape != counted.shape:
        raise ValueError(
            f"by must have a label for each of {len(counted)} rows; got {labels.shape}."
        )
    cells = labels[counted].tolist()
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
    if isinstance(by, np.ndarray) and by.dtype.kind == "M":  # Python has no nanoseconds
        return by.astype("M8[us]") if np.datetime_data(by.dtype)[0] == "ns" else by
    if not isinstance(by, str):
        return nw.from_native(by, series_only=True, pass_through=True)
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame) or by not in frame.columns:
        raise ValueError(f"by={by!r} is not a column of X. Pass the labels themselves instead.")
    return frame[by]


def _in_order(labels: list[Any], column: Any) -> list[Any]:
    """That of an ordered categorical column; else numbers or dates, and then text."""
    if isinstance(column, nw.Series) and nw.is_ordered_categorical(column):
        categories = column.cat.get_categories().to_list()
    elif getattr(column, "ordered", False):  # what pandas' cut makes of an array
        categories = list(column.categories)
    else:
        return sorted(labels, key=lambda label: (isinstance(label, str), label))
    present = set(labels)
    return [label for label in categories if label in present]
