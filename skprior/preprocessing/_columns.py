"""Which columns do not count toward familiarity."""

import re
from collections.abc import Iterable
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

# "id", "Id", "customer_id", "Order ID", "userId"; not "humid" or "VALID".
_IDENTIFIER_NAME = re.compile(r"(^|[^A-Za-z])(id|Id|ID)$|[a-z](Id|ID)$")


def resolve_ignored_columns(
    ood_ignore: str | Iterable[int | str] | None, X: NDArray, names: Iterable[str]
) -> NDArray[np.bool_]:
    """A mask of the columns that ``ood_ignore`` picks. ``names`` is empty for a plain array."""
    names = list(names)
    ignored = np.zeros(X.shape[1], dtype=bool)
    if isinstance(ood_ignore, str) and ood_ignore == "auto":
        for position, name in enumerate(names):
            ignored[position] = _is_identifier(name, X[:, position])
    elif isinstance(ood_ignore, Iterable) and not isinstance(ood_ignore, str):
        ignored[[_position(column, names, X.shape[1]) for column in ood_ignore]] = True
    elif ood_ignore is not None:
        raise ValueError(
            "ood_ignore must be 'auto', None or a list of column names or positions; "
            f"got {ood_ignore!r}."
        )
    return ignored


def _position(column: int | str, names: list[str], n_columns: int) -> int:
    if isinstance(column, str) and column in names:
        return names.index(column)
    is_position = isinstance(column, Integral) and not isinstance(column, bool)
    if is_position and -n_columns <= int(column) < n_columns:
        return int(column)
    raise ValueError(f"ood_ignore names {column!r}, which is not one of X's {n_columns} columns.")


def _is_identifier(name: str, column: NDArray) -> bool:
    """Named like one, whole numbers, and new in most rows."""
    if not _IDENTIFIER_NAME.search(name) or (column % 1).any():
        return False
    return len(np.unique(column)) > len(column) / 2
