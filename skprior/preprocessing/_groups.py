"""Which rows must stay on the same side of every hold-out."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.preprocessing import LabelEncoder

# With fewer distinct rows than this, repeats are how the data is, and new rows will repeat too.
_FEWEST_DISTINCT_ROWS = 20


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
    codes = np.zeros(n_rows, dtype=np.intp)
    chance_of_match = 1.0
    for column in [*X.T, *y.reshape(n_rows, -1).T]:
        _, values, counts = np.unique(column, return_inverse=True, return_counts=True)
        chance_of_match *= np.square(counts / n_rows).sum()
        _, first, codes = np.unique(
            codes * len(counts) + values, return_index=True, return_inverse=True
        )
        if len(first) == n_rows:
            break
    # A few discrete columns repeat by chance, and those repeats are independent observations.
    if chance_of_match * n_rows > 1 or len(first) < _FEWEST_DISTINCT_ROWS:
        return np.arange(n_rows)
    return first[codes]
