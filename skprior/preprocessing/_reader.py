"""Arrays, sparse matrices and data frames to a `Table`, by what each column held in training."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array

from skprior.nn import ImageShape
from skprior.preprocessing._kinds import CATEGORY, EMPTY, LABELS, NUMBER, PLAIN_NUMBERS, Column
from skprior.preprocessing._table import Table, block_positions

_PART_ROWS = 2**16


@dataclass(frozen=True)
class TableReader:
    """Each column's kind, and its name, or None if X had no names.

    With an ``image_shape``, the columns are the pixels of such images.
    """

    kinds: tuple[str, ...]
    names: tuple[str, ...] | None
    image_shape: ImageShape | None = None

    @classmethod
    def fit(cls, X: Any, names: Sequence[str] | None, finds_identifiers: bool) -> TableReader:
        """Decide what each column of `checked` X holds."""
        reader = cls((NUMBER,) * X.shape[1], None if names is None else tuple(names))
        if _is_numeric_array(X):
            return reader
        kinds = []
        for position, column in enumerate(_columns(X)):
            name = names[position] if names is not None and finds_identifiers else None
            try:
                kinds.append(column.kind(name))
            except (TypeError, ValueError) as error:
                fault = TypeError if isinstance(error, TypeError) else ValueError
                raise fault(f"{reader._title(position)} {error}.") from error
        return replace(reader, kinds=tuple(kinds))

    def columns_of(self, *kinds: str) -> NDArray[np.bool_]:
        """A mask of the columns of these kinds."""
        return np.isin(self.kinds, kinds)

    def check_can_learn_from(self, X: Any) -> None:
        """Refuse more training rows if an empty column now has values that it cannot hold."""
        if EMPTY in self.kinds and not _is_numeric_array(X):
            now = self.fit(X, self.names, finds_identifiers=False).columns_of(*PLAIN_NUMBERS)
            if (changed := self.columns_of(EMPTY) & ~now).any():
                raise ValueError(
                    f"{self._title(changed.argmax())} was empty when training began, so it can "
                    "only take numbers. Give it a categorical or date type from the start."
                )

    def read_in_parts(self, X: Any) -> Iterator[Table]:
        """`read`, for consecutive rows, so that a long frame is never converted all at once."""
        if not isinstance(X, nw.DataFrame) or len(X) <= _PART_ROWS:
            return iter([self.read(X)])
        starts = range(0, len(X), _PART_ROWS)
        return (self.read(X[start : start + _PART_ROWS], start) for start in starts)

    def read(self, X: Any, first_row: int = 0) -> Table:
        """The cells of `checked` X. Where all are numbers already, they are not copied."""
        if self._is_all_numbers and _is_numeric_array(X):
            table = Table.of_numbers(X)
        elif self._is_all_numbers and _is_numeric_frame(X):
            floats = [np.float64, np.float32]
            numbers = check_array(X.to_native(), dtype=floats, ensure_all_finite=False)
            table = Table.of_numbers(numbers)
        else:
            table = self._read_columns(X)
        if (place := _first_infinity(table.numbers)) is not None:
            title = self._title(np.flatnonzero(~self.columns_of(*LABELS))[place[1]])
            row = first_row + place[0]
            raise ValueError(f"{title} has infinity in row {row}. A missing cell is NaN.")
        return table

    def precision_for(self, block: Table) -> type[np.floating]:
        """float32 sums depend on the batch, so only input that is that coarse takes their speed."""
        dtype = block.numbers.dtype
        is_coarse = dtype == np.float32 if self.image_shape is None else dtype != np.float64
        return np.float32 if is_coarse else np.float64

    @cached_property
    def _is_all_numbers(self) -> bool:
        return bool(self.columns_of(*PLAIN_NUMBERS).all())

    def _read_columns(self, X: Any) -> Table:
        numbers: list[NDArray] = []
        labels: list[NDArray] = []
        for position, (kind, column) in enumerate(zip(self.kinds, _columns(X), strict=True)):
            try:
                if _is_numeric_array(X):  # it has no way to give a date, say, but as a number
                    kind = CATEGORY if kind in LABELS else NUMBER
                (labels if kind in LABELS else numbers).append(column.read(kind))
            except (TypeError, ValueError) as error:
                raise ValueError(
                    f"{self._title(position)} has a cell that is not a {kind}, unlike those in "
                    f"training ({error})."
                ) from error
        shape = (-1, X.shape[0])
        return Table(
            np.array(numbers, np.float64).reshape(shape).T,
            np.array(labels, object).reshape(shape).T,
        )

    def _title(self, position: Any) -> str:
        return f"Column {position if self.names is None else repr(self.names[position])}"


def checked(X: Any) -> Any:
    """X as a two-dimensional array, a CSR matrix, or a narwhals frame."""
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy frame. Collect or compute it first, or work by partition.")
    if isinstance(frame, nw.DataFrame) and 0 not in frame.shape:
        return frame
    if type(X[0] if isinstance(X, list) and X else X) is dict:  # a sparse matrix may subclass it
        raise TypeError(
            "X holds dicts. Make a frame of them first. To predict, that is "
            "pandas.DataFrame(records, columns=model.feature_names_in_)."
        )
    return as_array(X, accept_sparse="csr")


def as_array(values: Any, **settings: Any) -> Any:
    """scikit-learn's ``check_array``, keeping the types of the cells and which are missing."""
    if np.ma.isMaskedArray(values):
        values = np.where(values.mask, np.nan, values.data)
    array = check_array(values, dtype=None, ensure_all_finite=False, **settings)
    # NumPy turns all the cells of a list into text if one is.
    return np.array(values, dtype=object) if array.dtype.kind == "U" else array


def _is_numeric_array(X: Any) -> bool:
    return not isinstance(X, nw.DataFrame) and X.dtype.kind in "biuf"


def _is_numeric_frame(X: Any) -> bool:
    return isinstance(X, nw.DataFrame) and all(
        (dtype.is_integer() or dtype.is_float()) and dtype not in (nw.Int128, nw.UInt128)
        for dtype in set(X.schema.values())
    )


def _columns(X: Any) -> Iterator[Column]:
    if isinstance(X, nw.DataFrame):
        return map(Column, X.iter_columns())
    return map(Column, (X.toarray() if sparse.issparse(X) else X).T)


def _first_infinity(numbers: Any) -> tuple[Any, Any] | None:
    """Its row and column."""
    if not isinstance(numbers, np.ndarray):
        if len(entries := np.flatnonzero(np.isinf(numbers.data))):
            row = np.searchsorted(numbers.indptr, entries[0], "right") - 1
            return row, numbers.indices[entries[0]]
    elif numbers.dtype.kind == "f":
        for rows in block_positions(*numbers.shape):
            if (is_infinite := np.isinf(numbers[rows])).any():
                row, column = np.argwhere(is_infinite)[0]
                return rows.start + row, column
    return None
