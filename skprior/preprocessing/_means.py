"""The mean targets of the rows that share a value, as features."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import TargetEncoder

# A value's means are drawn toward the overall ones, as if by this many rows.
PRIOR_ROWS = 5.0


def target_means(codes: NDArray[np.intp], n_codes: int, targets: NDArray) -> NDArray[np.float64]:
    """For each code, how far its rows' targets lie from the mean. A code of -1 is left out."""
    means, known = np.zeros((n_codes, targets.shape[1])), codes >= 0
    if known.any():
        for column, target in zip(means.T, targets[known].T, strict=True):
            encoder = TargetEncoder(target_type="continuous", smooth=PRIOR_ROWS)
            encoder.fit(codes[known, None], target)
            column[encoder.categories_[0]] = encoder.encodings_[0] - encoder.target_mean_
    return means


def out_of_fold(
    folds: NDArray[np.intp], width: int, encode: Callable[[NDArray, NDArray], NDArray]
) -> NDArray[np.float32]:
    """Each fold's ``encode(other_rows, own_rows)``, where both are masks.

    A row whose own target was in its means would teach the network to trust them too far.
    """
    features = np.zeros((len(folds), width), np.float32)
    for fold in np.unique(folds) if width else ():
        own = folds == fold
        features[own] = encode(~own, own)
    return features
