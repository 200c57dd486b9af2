"""Which columns do not count toward familiarity."""

from collections.abc import Iterable, Sequence
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from skprior.preprocessing._kinds import DATES, SERIAL
from skprior.preprocessing._reader import TableReader


def resolve_ignored_columns(
    ood_ignore: str | Iterable[int | str] | None, reader: TableReader
) -> NDArray[np.bool_]:
    """A mask of the columns of X that ``ood_ignore`` picks."""
    names, n_columns = reader.names or (), len(reader.kinds)
    ignored = np.zeros(n_columns, dtype=bool)
    if isinstance(ood_ignore, str) and ood_ignore == "auto":
        ignored = reader.columns_of(*DATES, SERIAL)
    elif isinstance(ood_ignore, Iterable) and not isinstance(ood_ignore, str):
        ignored[[_position(column, names, n_columns) for column in ood_ignore]] = True
    elif ood_ignore is not None:
        raise ValueError(
            "ood_ignore must be 'auto', None or a list of column names or positions; "
            f"got {ood_ignore!r}."
        )
    return ignored


def _position(column: int | str, names: Sequence[str], n_columns: int) -> int:
    if isinstance(column, str) and column in names:
        return names.index(column)
    is_position = isinstance(column, Integral) and not isinstance(column, bool)
    if is_position and -n_columns <= int(column) < n_columns:
        return int(column)
    raise ValueError(f"ood_ignore names {column!r}, which is not one of X's {n_columns} columns.")
