"""What a column can hold: deciding that, and reading it so."""

import re
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from skprior.preprocessing import _cells as cells
from skprior.preprocessing._categories import keeps_meeting_new
from skprior.preprocessing._distinct import numbered

NUMBER = "number"
SERIAL = "serial number"  # a different whole number in every row, as text
EMPTY = "empty"  # it had no values in training
DURATION = "duration"
DATE = "date"
ZONED_DATE = "date with a time zone"
CATEGORY = "category"
CODE = "code"  # digits with leading zeros, such as "02139"

DATES = (DATE, ZONED_DATE)
LABELS = (CATEGORY, CODE)
PLAIN_NUMBERS = (NUMBER, SERIAL, EMPTY)

_READERS: dict[str, Callable[[Any], Any]] = {
    NUMBER: cells.as_number,
    SERIAL: cells.as_number,
    EMPTY: cells.as_number_or_presence,
    DURATION: cells.as_seconds,
    DATE: partial(cells.as_timestamp, has_zone=False),
    ZONED_DATE: partial(cells.as_timestamp, has_zone=True),
    CATEGORY: cells.as_label,
    CODE: cells.as_code,
}
# Text with more different numbers or dates than this, and few other values, has gone wrong.
_MOST_AS_LABELS = 20
_SHARE_GONE_WRONG = 0.9
# "id", "Id", "customer_id", "Order ID", "userId"; not "humid" or "VALID".
_IDENTIFIER_NAME = re.compile(r"(^|[^A-Za-z])(id|Id|ID)$|[a-z](Id|ID)$")


class Column:
    """A narwhals series, or a one-dimensional array."""

    def __init__(self, source: Any) -> None:
        self.source = source
        self.dtype = source.dtype if isinstance(source, nw.Series) else None

    @cached_property
    def values(self) -> NDArray:
        return self.source if self.dtype is None else self.source.to_numpy()

    def cells(self) -> list[Any]:
        """As Python objects, which unlike `values` keep large integers exact beside a gap."""
        if self.dtype is not None and self.dtype != nw.String:
            return self.source.to_list()
        unit = self.values.dtype.kind
        return (self.values.astype(f"{unit}8[us]") if unit in "mM" else self.values).tolist()

    def kind(self, name: str | None) -> str:
        """What it holds. Given its ``name``, an identifier is found to be a category."""
        kind = self._kind_by_type() or _kind_of_cells(self.cells())
        if kind in (NUMBER, SERIAL) and _IDENTIFIER_NAME.search(name or ""):
            numbers = self.read(kind)
            numbers = numbers[np.isfinite(numbers)]
            if not (numbers % 1).any() and keeps_meeting_new(numbers):
                return CATEGORY
        return kind

    def read(self, kind: str) -> NDArray:
        """Text for the `LABELS`, and otherwise numbers."""
        if kind not in LABELS:
            own = self._kind_by_type()
            if own in PLAIN_NUMBERS and kind in PLAIN_NUMBERS:
                return self.values
            if own == kind:
                start = np.datetime64(0, "s") if kind in DATES else np.timedelta64(0, "s")
                return (self.values - start) / np.timedelta64(1, "s")
        distinct, codes = numbered(self.cells())
        values = np.fromiter(map(_READERS[kind], distinct), object if kind in LABELS else float)
        return values[codes]

    def _kind_by_type(self) -> str | None:
        if self.dtype in (nw.Categorical, nw.Enum):
            return CATEGORY
        if self.dtype in (nw.String, nw.Int128, nw.UInt128, nw.Struct, nw.Array):
            return None
        unit = self.values.dtype.kind
        if unit == "c":
            raise ValueError("has complex numbers. Complex data not supported")
        if unit in "biuf":
            return EMPTY if np.isnan(self.values).all() else NUMBER
        if unit == "M":
            return ZONED_DATE if getattr(self.dtype, "time_zone", None) else DATE
        return DURATION if unit == "m" else None


def _kind_of_cells(column: list[Any]) -> str:
    try:
        distinct = [cell for cell in dict.fromkeys(column) if not cells.is_missing(cell)]
    except TypeError as error:
        raise TypeError(
            f"has a cell that cannot be used ({error}). Each cell of the X argument must be a "
            "string, a date or a number"
        ) from error
    if not distinct:
        return EMPTY
    if all(isinstance(cell, str) and cell.strip().isdecimal() for cell in distinct):
        # Two digits with a leading zero may be an hour or a month.
        if any(len(digits) > 2 and digits[0] == "0" for digits in map(str.strip, distinct)):
            return CODE
        return SERIAL if len(distinct) == len(column) else NUMBER
    for kind in (NUMBER, DURATION, *DATES):
        if all(cells.is_readable(_READERS[kind], cell) for cell in distinct):
            return kind
    _refuse_if_gone_wrong(distinct)
    return CATEGORY


def _refuse_if_gone_wrong(distinct: list[Any]) -> None:
    """Text that is nearly all numbers or dates would lose its meaning as labels."""
    sample = distinct[:: len(distinct) // 1000 + 1]

    def is_mostly(resembles: Callable[[Any], bool]) -> bool:
        return sum(map(resembles, sample)) > max(_MOST_AS_LABELS, _SHARE_GONE_WRONG * len(sample))

    if is_mostly(cells.looks_like_a_local_date):
        raise ValueError(
            f"seems to hold dates such as {next(filter(cells.looks_like_a_local_date, sample))!r}, "
            "which are not in ISO 8601 form. Parse them, or give the column a categorical type"
        )
    for kind in (NUMBER, *DATES):
        is_plain = partial(cells.is_readable, _READERS[kind])
        if is_mostly(cells.looks_like_a_number if kind == NUMBER else is_plain):
            odd = next(cell for cell in distinct if not is_plain(cell))
            plural = "numbers" if kind == NUMBER else "dates"
            raise ValueError(
                f"seems to hold {plural} as text, but {odd!r} is not a plain {kind}. Convert the "
                f"column to {plural}, with such cells missing (as read_csv's na_values does), or "
                "give it a categorical type"
            )
