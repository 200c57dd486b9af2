"""Cutting rows into pieces that suit the processor's caches."""

import math
from collections.abc import Iterator
from typing import Any

from torch import Tensor

# A block's widest intermediate result has about this many elements.
_BLOCK_ELEMENTS = 2**19
_N_TILES = 16
# So that every tile fills whole vector registers.
_ROW_MULTIPLE = 16 * _N_TILES


def rows_per_block(row_elements: int) -> int:
    """How many rows to work on at a time, if each needs this many elements."""
    return _ROW_MULTIPLE * max(1, _BLOCK_ELEMENTS // (_ROW_MULTIPLE * row_elements))


def in_blocks(rows: Any, size: int) -> Iterator[Any]:
    """Consecutive slices of a table or a tensor. For a few rows, ``Tensor.split`` costs more."""
    return (rows[start : start + size] for start in range(0, len(rows), size))


def tiled(rows: Tensor) -> Tensor:
    """``(n_rows, n_features)`` as ``(n_tiles, n_rows / n_tiles, n_features)``.

    In a batched product over the tiles, each thread keeps the same rows in its own cache from one
    step to the next. That is nearly twice as fast as one large product.
    """
    return rows.view(math.gcd(rows.shape[0], _N_TILES), -1, rows.shape[1])
