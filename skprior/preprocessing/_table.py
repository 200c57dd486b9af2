"""Rows."""

from collections.abc import Iterator

_BLOCK_CELLS = 2**18


def block_positions(n_rows: int, row_cells: int) -> Iterator[slice]:
    """Slices that cover the rows, each with a bounded number of cells."""
    size = max(1, _BLOCK_CELLS // max(row_cells, 1))
    return (slice(start, start + size) for start in range(0, n_rows, size))
