"""Deciding what a column holds."""

import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skprior.preprocessing import _cells as cells
from skprior.preprocessing._categories import keeps_meeting_new

# An "empty" column had no values in training. A "serial" one had a different whole number in every
# row, as text.
NUMBER, DATE, CATEGORY, EMPTY, SERIAL = "number", "date", "category", "empty", "serial"

# Text with more different numbers than this, and few other values, is a numeric column gone wrong.
_MOST_NUMERIC_LABELS = 20
_NUMERIC_SHARE = 0.9
# "id", "Id", "customer_id", "Order ID", "userId"; not "humid" or "VALID".
_IDENTIFIER_NAME = re.compile(r"(^|[^A-Za-z])(id|Id|ID)$|[a-z](Id|ID)$")


class Column(NamedTuple):
    """``is_categorical`` is whether the frame gave it a categorical type."""

    values: NDArray
    is_categorical: bool = False


def kind_of(column: Column, title: str) -> str:
    """One of the kinds above. ``title`` names the column in an error."""
    values = column.values
    if column.is_categorical:
        return CATEGORY
    if values.dtype.kind == "M":
        return DATE
    if values.dtype.kind in "biufm":
        return EMPTY if np.isnan(values).all() else NUMBER
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {title} has complex numbers.")
    try:
        distinct = [cell for cell in dict.fromkeys(values.tolist()) if not cells.is_missing(cell)]
    except TypeError as error:
        raise TypeError(
            f"{title} has a cell that cannot be used ({error}). Each cell of the X argument must "
            "be a string, a date or a number."
        ) from error
    return _kind_of_objects(distinct, len(values), title) if distinct else EMPTY


def is_named_as_identifier(name: str) -> bool:
    return bool(_IDENTIFIER_NAME.search(name))


def are_identifiers(numbers: NDArray) -> bool:
    """Whole numbers, of which new ones keep coming."""
    numbers = numbers[np.isfinite(numbers)]
    return not (numbers % 1).any() and keeps_meeting_new(numbers)


def _kind_of_objects(distinct: list[Any], n_rows: int, title: str) -> str:
    if all(isinstance(cell, str) and cell.strip().isdecimal() for cell in distinct):
        digits = [cell.strip() for cell in distinct]
        # Leading zeros mark codes, such as "02139". Two digits may be an hour or a month.
        if any(len(own) > 2 and own.startswith("0") for own in digits):
            return CATEGORY
        return SERIAL if len(distinct) == n_rows else NUMBER
    if all(cells.is_readable(cells.as_number, cell) for cell in distinct):
        return NUMBER
    if all(cells.is_readable(cells.as_timestamp, cell) for cell in distinct):
        return DATE
    n_numeric = sum(map(cells.looks_like_a_number, distinct))
    if n_numeric > max(_MOST_NUMERIC_LABELS, _NUMERIC_SHARE * len(distinct)):
        odd = next(cell for cell in distinct if not cells.is_readable(cells.as_number, cell))
        raise ValueError(
            f"{title} seems to hold numbers as text, but {odd!r} is not a plain number. Convert "
            "the column to numbers, with NaN for a missing cell, or give it a categorical type."
        )
    return CATEGORY
