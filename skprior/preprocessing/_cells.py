"""What one cell of text, or of any other Python object, says."""

import math
import re
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import numpy as np

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
# "1,234.50", "1.234,50", "$12" and "7 %" are numbers, but no one rule reads them all rightly.
_FORMATTED_NUMBER = re.compile(
    r"[-+(]?[$€£¥]?\s?-?(\d+|\d{1,3}([,.'\s]\d{3})+)([.,]\d+)?\s?[%$€£¥)]?"
)


def is_missing(cell: Any) -> bool:
    """None, blank text, and whatever does not equal itself: NaN, NaT and pandas' NA."""
    if isinstance(cell, str):
        return not cell.strip()
    is_itself = cell == cell
    return cell is None or not (isinstance(is_itself, bool | np.bool_) and is_itself)


def as_label(cell: Any) -> str:
    """The same text for 1, 1.0 and " 1", since a missing cell changes a column's type."""
    if is_missing(cell):
        return ""
    if isinstance(cell, float | np.floating) and cell.is_integer():
        return str(int(cell))
    return str(cell).strip()


def as_number(cell: Any) -> float:
    """NaN if missing. Durations and times of day are in seconds."""
    if is_missing(cell):
        return math.nan
    if isinstance(cell, time):
        cell = datetime.combine(date.min, cell, tzinfo=None) - datetime.min
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    if isinstance(cell, str) and "_" in cell:  # Python would read the code "12_34" as 1234
        raise ValueError(f"could not convert string to float: {cell!r}")
    return float(cell)


def as_timestamp(cell: Any) -> float:
    """Seconds since 1970, or NaN if missing. A date with no time zone is taken to be in UTC."""
    if not (text := as_label(cell)):
        return math.nan
    if not _ISO_DATE.match(text):
        raise ValueError(f"not an ISO 8601 date: {cell!r}")
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def is_readable(read: Any, cell: Any) -> bool:
    """Whether `as_number` or `as_timestamp` can read the cell."""
    try:
        read(cell)
    except (TypeError, ValueError):
        return False
    return True


def looks_like_a_number(cell: Any) -> bool:
    """Also if it has a currency, a percent sign or separators."""
    return bool(_FORMATTED_NUMBER.fullmatch(as_label(cell))) or is_readable(as_number, cell)
