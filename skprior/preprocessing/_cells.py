"""What one cell of text, or of any other Python object, says. A missing one is NaN or ""."""

import math
import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import numpy as np

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_ISO_MONTH = re.compile(r"\d{4}-\d\d")
# "1,234.50", "1.234,50", "$12", "7 %" and "70 kg" are numbers, but no one rule reads them rightly.
_DIGITS = r"-?(\d+|\d{1,3}([,.'\s]\d{3})+)"
_FORMATTED_NUMBER = re.compile(
    rf"[-+(]?[$€£¥]?\s?{_DIGITS}([.,]\d+)?(\s?[%$€£¥)]|\s\D{{1,6}})?"
    rf"|([A-Z]{{3}}\s?)?{_DIGITS}[.,]\d+\D{{0,6}}"
)
# "03/01/2024" is in January or in March.
_DAY, _YEAR = r"([0-2]?\d|3[01])", r"(19|20)\d\d"
_LOCAL_DATE = re.compile(
    rf"({_DAY}[-/.]{_DAY}[-/.]{_YEAR}|{_DAY}/{_DAY}/\d\d|{_YEAR}/{_DAY}/{_DAY})(\s.*)?"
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


def as_code(cell: Any) -> str:
    """A label that must be text, because as a number it has lost its leading zeros."""
    if not isinstance(cell, str) and not is_missing(cell):
        raise TypeError(f"{cell!r} is not text")
    return as_label(cell)


def as_number(cell: Any) -> float:
    if is_missing(cell):
        return math.nan
    if isinstance(cell, str) and "_" in cell:  # Python would read the code "12_34" as 1234
        raise ValueError(f"could not convert string to float: {cell!r}")
    return float(cell)


def as_number_or_presence(cell: Any) -> float:
    return as_number(cell) if is_readable(as_number, cell) else 1.0


def as_seconds(cell: Any) -> float:
    """A duration, or a time of day."""
    if is_missing(cell):
        return math.nan
    if isinstance(cell, time):
        cell = datetime.combine(date.min, cell, tzinfo=None) - datetime.min
    if not isinstance(cell, timedelta):
        raise TypeError(f"{cell!r} has no unit of time")
    return cell.total_seconds()


def as_timestamp(cell: Any, has_zone: bool) -> float:
    """Seconds since 1970. A date with no time zone is taken to be in UTC."""
    if not (text := as_label(getattr(cell, "start_time", cell))):  # a pandas Period has one
        return math.nan
    text += "-01" if _ISO_MONTH.fullmatch(text) else ""
    if not _ISO_DATE.match(text):
        raise ValueError(f"{cell!r} is not in ISO 8601 form")
    moment = datetime.fromisoformat(text)
    if (moment.tzinfo is not None) != has_zone:
        raise ValueError(f"{text} has {'no' if has_zone else 'a'} time zone")
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def is_readable(read: Callable[[Any], Any], cell: Any) -> bool:
    try:
        read(cell)
    except (TypeError, ValueError):
        return False
    return True


def looks_like_a_local_date(cell: Any) -> bool:
    return bool(_LOCAL_DATE.fullmatch(as_label(cell)))


def looks_like_a_number(cell: Any) -> bool:
    """Also if it has a currency, a unit or separators."""
    return bool(_FORMATTED_NUMBER.fullmatch(as_label(cell))) or is_readable(as_number, cell)
