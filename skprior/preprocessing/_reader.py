"""Arrays, sparse matrices and data frames to a `Table`, by what each column held in training."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array

from skprior.preprocessing import _cells as cells
from skprior.preprocessing._kinds import (
    CATEGORY,
    DATE,
    EMPTY,
    NUMBER,
    SERIAL,
    Column,
    are_identifiers,
    is_named_as_identifier,
    kind_of,
)
from skprior.preprocessing._table import Table, block_positions

_PART_ROWS = 2**16


@dataclass(frozen=True)
class TableReader:
    """Each column's kind, and its name, or None if X had no names."""

    kinds: tuple[str, ...]
    names: tuple[str, ...] | None

    @classmethod
    def fit(cls, X: Any, names: Sequence[str] | None, finds_identifiers: bool) -> TableReader:
        """Decide what each column of `checked` X holds. An identifier is a category."""
        reader = cls((NUMBER,) * X.shape[1], None if names is None else tuple(names))
        if names is None and _is_numeric(X):
            return reader
        kinds = []
        for position, column in enumerate(_columns(X)):
            kind = kind_of(column, reader.title(position))
            name = "" if names is None else names[position]
            if finds_identifiers and kind in (NUMBER, SERIAL) and is_named_as_identifier(name):
                kind = CATEGORY if are_identifiers(_read(column.values, kind)) else kind
            kinds.append(kind)
        return cls(tuple(kinds), reader.names)

    def positions(self, *kinds: str) -> NDArray[np.intp]:
        """Where the columns of these kinds are in X."""
        return np.flatnonzero(np.isin(self.kinds, kinds))

    def title(self, position: int) -> str:
        """How messages name a column."""
        return f"Column {position if self.names is None else repr(self.names[position])}"

    def read_in_parts(self, X: Any) -> Iterator[Table]:
        """`read`, for consecutive rows, so that a long frame is never converted all at once."""
        if not isinstance(X, nw.DataFrame) or len(X) <= _PART_ROWS:
            return iter([self.read(X)])
        starts = range(0, len(X), _PART_ROWS)
        return (self.read(X[start : start + _PART_ROWS], start) for start in starts)

    def read(self, X: Any, first_row: int = 0) -> Table:
        """The cells of `checked` X. Where all are numbers already, they are not copied."""
        kinds, is_frame = self.kinds, isinstance(X, nw.DataFrame)
        if DATE in kinds and not is_frame and _is_numeric(X):  # it can only hold them as seconds
            kinds = tuple(NUMBER if kind == DATE else kind for kind in kinds)
        if CATEGORY in kinds or DATE in kinds or not _is_numeric(X):
            table = self._read_columns(X, kinds)
        elif is_frame:
            floats = [np.float64, np.float32]
            table = Table.of_numbers(
                check_array(X.to_native(), dtype=floats, ensure_all_finite=False)
            )
        else:
            table = Table.of_numbers(X)
        if (place := _first_infinity(table.numbers)) is not None:
            title = self.title(self.positions(NUMBER, DATE, EMPTY, SERIAL)[place[1]])
            row = first_row + place[0]
            raise ValueError(f"{title} has infinity in row {row}. A missing cell is NaN.")
        return table

    def _read_columns(self, X: Any, kinds: tuple[str, ...]) -> Table:
        n_rows, n_categories = X.shape[0], kinds.count(CATEGORY)
        numbers = np.empty((len(kinds) - n_categories, n_rows))
        labels = np.empty((n_categories, n_rows), object)
        free_numbers, free_labels = iter(numbers), iter(labels)
        for position, (kind, column) in enumerate(zip(kinds, _columns(X), strict=True)):
            try:
                next(free_labels if kind == CATEGORY else free_numbers)[:] = _read(
                    column.values, kind
                )
            except (TypeError, ValueError) as error:
                raise ValueError(
                    f"{self.title(position)} has a cell that is not a {kind}, unlike those in "
                    f"training ({error})."
                ) from error
        return Table(numbers.T, labels.T)


def checked(X: Any) -> Any:
    """X as a two-dimensional array, a CSR matrix, or a narwhals frame."""
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame) and 0 not in frame.shape:
        return frame
    if np.ma.isMaskedArray(X):
        X = np.where(X.mask, np.nan, X.data)
    array = check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False)
    # NumPy turns all the cells of a list into text if one is.
    return np.array(X, dtype=object) if array.dtype.kind == "U" else array


def _is_numeric(X: Any) -> bool:
    if isinstance(X, nw.DataFrame):
        return all(dtype.is_integer() or dtype.is_float() for dtype in X.schema.values())
    return X.dtype.kind in "biuf"


def _columns(X: Any) -> Iterator[Column]:
    if isinstance(X, nw.DataFrame):
        categorical = (nw.Categorical, nw.Enum)
        return (Column(own.to_numpy(), own.dtype in categorical) for own in X.iter_columns())
    return map(Column, (X.toarray() if sparse.issparse(X) else X).T)


def _read(values: NDArray, kind: str) -> NDArray:
    if values.dtype.kind == "M" and kind in (DATE, EMPTY):
        return (values - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    if kind == CATEGORY:
        return _each(
            cells.as_label, values.astype(str) if values.dtype.kind == "M" else values, object
        )
    if kind == DATE:
        return _each(cells.as_timestamp, values, float)
    if values.dtype.kind in "biufm":
        return values / np.timedelta64(1, "s") if values.dtype.kind == "m" else values
    if values.dtype.kind == "M":
        raise TypeError("it holds dates")
    return _each(_number_or_presence if kind == EMPTY else cells.as_number, values, float)


def _each(read: Callable[[Any], Any], values: NDArray, dtype: type) -> NDArray:
    """``read`` of every cell, called once for each different one."""
    return np.fromiter(map(cache(read), values.tolist()), dtype, len(values))


def _number_or_presence(cell: Any) -> float:
    return cells.as_number(cell) if cells.is_readable(cells.as_number, cell) else 1.0


def _first_infinity(numbers: Any) -> tuple[Any, Any] | None:
    """Its row and column."""
    if sparse.issparse(numbers):
        for entry in np.flatnonzero(np.isinf(numbers.data)):
            return np.searchsorted(numbers.indptr, entry, "right") - 1, numbers.indices[entry]
    elif numbers.dtype.kind == "f":
        for rows in block_positions(*numbers.shape):
            if (is_infinite := np.isinf(numbers[rows])).any():
                row, column = np.argwhere(is_infinite)[0]
                return rows.start + row, column
    return None
