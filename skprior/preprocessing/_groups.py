"""Which rows must stay on the same side of every hold-out."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.preprocessing import LabelEncoder

_FEWEST_ORIGINALS = 5
_ROWS_BEYOND_A_LOOKUP_TABLE = 20
_MOST_CROWDING = 0.4
_MOST_MIXED = 0.25


def encode_groups(X: NDArray, y: NDArray, groups: NDArray | None) -> NDArray[np.intp]:
    """Number the groups from 0, joining the user's ``groups`` with copies of a row.

    A held-out row whose copy was trained on would make the model look better than it is.
    """
    originals = _find_originals(X, y)
    if groups is None:
        return np.unique(originals, return_inverse=True)[1]
    n_rows = len(X)
    rows = np.arange(n_rows)
    # A graph of rows and then groups, linking each row to its original and to its group.
    ends = np.tile(rows, 2), np.append(originals, n_rows + LabelEncoder().fit_transform(groups))
    graph = coo_array((np.ones(2 * n_rows), ends), shape=(2 * n_rows, 2 * n_rows))
    component = connected_components(graph, directed=False)[1][:n_rows]
    return np.unique(component, return_inverse=True)[1]


def _find_originals(X: NDArray, y: NDArray) -> NDArray[np.intp]:
    """For each row, the position of the first row that it is a copy of."""
    n_rows = len(X)
    inputs, chance_of_inputs = _code_rows(X.T)
    if inputs.max() + 1 == n_rows:
        return np.arange(n_rows)
    targets, chance_of_targets = _code_rows(y.reshape(n_rows, -1).T)
    _, first, codes = np.unique(inputs * n_rows + targets, return_index=True, return_inverse=True)

    # Discrete columns repeat by chance, and new rows will repeat them too. Such repeats show
    # themselves by filling the space that the columns allow, or by having differing targets.
    crowding = len(first) * chance_of_inputs
    if len(first) >= _ROWS_BEYOND_A_LOOKUP_TABLE:
        crowding *= chance_of_targets
    share_with_mixed_targets = np.mean(np.bincount(inputs[first]) > 1)
    are_copies = crowding < _MOST_CROWDING and share_with_mixed_targets < _MOST_MIXED
    return first[codes] if are_copies and len(first) >= _FEWEST_ORIGINALS else np.arange(n_rows)


def _code_rows(columns: NDArray) -> tuple[NDArray[np.intp], float]:
    """A code for each distinct row, and the chance that two match if columns are independent."""
    n_rows = columns.shape[1]
    codes, chance = np.zeros(n_rows, dtype=np.intp), 1.0
    for column in columns:
        _, values, counts = np.unique(column, return_inverse=True, return_counts=True)
        chance *= np.square(counts / n_rows).sum()
        distinct, codes = np.unique(codes * len(counts) + values, return_inverse=True)
        if len(distinct) == n_rows:
            break
    return codes, chance
