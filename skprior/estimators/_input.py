"""Checking the arguments of ``fit`` and ``predict``."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import assert_all_finite, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

FLOATS = [np.float64, np.float32]
# Prediction converts these a block at a time, so that a large table is never copied.
_NUMBERS = [*FLOATS, np.int64, np.int32, np.int16, np.int8, np.uint8, np.bool_]
_FEW_CELLS = 10_000
_FEWEST_ROWS = 3


@dataclass(frozen=True)
class FitInput:
    """The arguments of ``fit`` as arrays, without the rows that have no weight."""

    X: NDArray
    y: NDArray
    weights: NDArray[np.float64]
    groups: NDArray | None
    X_val: NDArray | None
    y_val: NDArray | None
    X_ood: NDArray | None


def check_fit_input(
    estimator: BaseEstimator,
    X: ArrayLike,
    y: ArrayLike,
    sample_weight: ArrayLike | None,
    groups: ArrayLike | None,
    X_val: ArrayLike | None,
    y_val: ArrayLike | None,
    X_ood: ArrayLike | None,
) -> FitInput:
    """Check everything before training starts, and record X's columns on ``estimator``."""
    rows, targets = _labelled(estimator, X, y, reset=True)
    weights = _weights(sample_weight, len(rows))
    kept: Any = slice(None) if weights.all() else weights > 0
    if (n_rows := np.count_nonzero(weights)) < _FEWEST_ROWS:
        raise ValueError(
            f"Fitting needs at least {_FEWEST_ROWS} rows with weight; got n_samples={n_rows}."
        )

    group_labels = val_rows = val_targets = outliers = None
    if groups is not None:
        with _blaming("groups"):
            group_labels = column_or_1d(check_array(groups, ensure_2d=False, dtype=None))
            check_consistent_length(rows, group_labels)
            group_labels = group_labels[kept]
    if (X_val is None) != (y_val is None):
        raise ValueError("X_val and y_val must be given together.")
    if X_val is not None:
        with _blaming("X_val or y_val"):
            val_rows, val_targets = _labelled(estimator, X_val, y_val, reset=False)
            if val_targets[:1].size != targets[:1].size:
                raise ValueError(f"y has shape {targets.shape} and y_val {val_targets.shape}.")
    if X_ood is not None:
        with _blaming("X_ood"):
            outliers = validate_data(estimator, X_ood, reset=False, dtype=FLOATS)
    return FitInput(
        rows[kept], targets[kept], weights[kept], group_labels, val_rows, val_targets, outliers
    )


def check_predict_input(estimator: BaseEstimator, X: ArrayLike) -> NDArray:
    """X as a finite array with the columns that ``estimator`` was fitted on."""
    # scikit-learn's checks take as long as predicting a few rows, and a plain array needs few.
    if (
        type(X) is np.ndarray
        and X.dtype in FLOATS
        and X.shape[1:] == (getattr(estimator, "n_features_in_", None),)
        and not hasattr(estimator, "feature_names_in_")
        and 0 < X.size < _FEW_CELLS
        and np.isfinite(X).all()
    ):
        return X
    check_is_fitted(estimator)
    return validate_data(estimator, X, reset=False, dtype=_NUMBERS)


def _labelled(estimator: BaseEstimator, X: Any, y: Any, reset: bool) -> tuple[NDArray, NDArray]:
    has_labels = is_classifier(estimator)
    X, y = validate_data(estimator, X, y, reset=reset, dtype=FLOATS, multi_output=not has_labels)
    if has_labels:
        check_classification_targets(y)
        return X, y
    return X, check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")


def _weights(sample_weight: ArrayLike | None, n_rows: int) -> NDArray[np.float64]:
    if sample_weight is None:
        return np.ones(n_rows)
    with _blaming("sample_weight"):
        weights = np.asarray(sample_weight, dtype=np.float64)
        assert_all_finite(weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight must have shape ({n_rows},); got {weights.shape}.")
    if (weights < 0).any():
        raise ValueError(f"sample_weight must not be negative; row {weights.argmin()} is.")
    if not weights.any():
        raise ValueError("sample_weight must not be all zero.")
    return weights / weights.max()


@contextmanager
def _blaming(argument: str) -> Iterator[None]:
    """scikit-learn's messages call every table X."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"Invalid {argument}: {error}") from error
