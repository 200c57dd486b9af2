"""A table's cells, sorted into numbers and labels, and read a few rows at a time."""

from __future__ import annotations

import mmap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

_BLOCK_CELLS = 2**18
_SAMPLE_ROWS = 2**16


def block_positions(n_rows: int, row_cells: int) -> Iterator[slice]:
    """Slices that cover the rows, each with a bounded number of cells."""
    size = max(1, _BLOCK_CELLS // max(row_cells, 1))
    return (slice(start, start + size) for start in range(0, n_rows, size))


@dataclass(frozen=True)
class Table:
    """Indexing it by row gives a dense table. Nothing else copies ``numbers``.

    Attributes
    ----------
    numbers : ndarray or CSR matrix of shape (n_stored, n_numeric_columns)
        NaN where missing. Dates are in seconds since 1970.
    labels : ndarray of str, of shape (n_stored, n_category_columns)
        Empty where missing.
    kept : ndarray of shape (n_rows,), or None
        Positions of the stored rows that belong to the table, unless all do.
    """

    numbers: Any
    labels: NDArray[np.object_]
    kept: NDArray[np.intp] | None = None

    @classmethod
    def of_numbers(cls, numbers: Any) -> Table:
        return cls(numbers, np.empty((numbers.shape[0], 0), object))

    def __len__(self) -> int:
        return len(self.labels if self.kept is None else self.kept)

    def __getitem__(self, rows: slice | NDArray) -> Table:
        stored = self._stored(rows)
        return Table(_dense(self.numbers[stored]), self.labels[stored])

    @property
    def width(self) -> int:
        """The number of columns of both kinds."""
        return self.numbers.shape[1] + self.labels.shape[1]

    @property
    def is_compact(self) -> bool:
        """Whether it is sparse or on disk, so that a dense copy may not fit in memory."""
        owner = self.numbers
        while isinstance(owner, np.ndarray):
            owner = owner.base
        return sparse.issparse(owner) or isinstance(owner, mmap.mmap)

    def only(self, rows: NDArray[np.intp]) -> Table:
        """A view of some of the rows."""
        return replace(self, kept=self._stored(rows))

    def followed_by(self, other: Table) -> Table:
        """A new table of the rows of both, which is sparse if either is."""
        parts = [part.copied() for part in (self, other)]
        numbers, labels = [part.numbers for part in parts], [part.labels for part in parts]
        if any(map(sparse.issparse, numbers)):
            return Table(sparse.vstack(list(map(sparse.csr_array, numbers))), np.vstack(labels))
        return Table(np.vstack(numbers), np.vstack(labels))

    def copied(self) -> Table:
        """The same rows, sharing no memory with the caller's."""
        stored = self._stored(np.arange(len(self)))
        return Table(self.numbers[stored], self.labels[stored])

    def blocks(self) -> Iterator[Table]:
        """All the rows, a bounded number at a time."""
        return (self[rows] for rows in block_positions(len(self), self.width))

    def label_columns(self) -> NDArray[np.object_]:
        """Of shape (n_category_columns, n_rows)."""
        return self.labels[self._stored(slice(None))].T

    def number_column(self, position: int) -> NDArray:
        """Every row's value in one numeric column."""
        return _dense(self.numbers[:, position : position + 1])[self._stored(slice(None)), 0]

    def sample(self, most_rows: int) -> NDArray[np.intp]:
        """Positions of a sample of the rows, which is the same for all tables of one length."""
        if len(self) <= most_rows:
            return np.arange(len(self))
        return np.sort(np.random.default_rng(0).choice(len(self), most_rows, replace=False))

    def column_sample(self) -> NDArray[np.intp]:
        """Positions of the rows that a column's statistics come from."""
        return self.sample(_SAMPLE_ROWS)

    def sampled_number_columns(self) -> Iterator[NDArray[np.float64]]:
        """Each numeric column's values, in the rows of `column_sample`."""
        rows, numbers = self._stored(self.column_sample()), self.numbers
        if sparse.issparse(numbers):
            rows, numbers = slice(None), numbers[rows].tocsc()
        for columns in block_positions(numbers.shape[1], min(len(self), _SAMPLE_ROWS) // 4):
            yield from _dense(numbers[rows, columns]).T.astype(np.float64, order="C")

    def _stored(self, rows: Any) -> Any:
        return rows if self.kept is None else self.kept[rows]


def _dense(numbers: Any) -> NDArray:
    return numbers if isinstance(numbers, np.ndarray) else numbers.toarray()
