"""Checking the arguments of ``fit`` and ``predict``."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import assert_all_finite, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from skprior._checks import blaming, check_spellings, check_weights, is_auto
from skprior.preprocessing import Table, TableReader, as_array, as_images, checked, hash_labels
from skprior.preprocessing._cells import is_missing

_FEW_CELLS = 10_000
_FEWEST_ROWS = 3
# The first layer of a default ensemble, with what training keeps beside it, then takes about 3 GB.
_MOST_COLUMNS = 100_000


class FitArguments(NamedTuple):
    """As the user gave them."""

    X: Any
    y: ArrayLike
    sample_weight: ArrayLike | None
    groups: ArrayLike | None
    X_val: Any = None
    y_val: ArrayLike | None = None
    X_ood: Any = None


@dataclass(frozen=True)
class FitInput:
    """The arguments of ``fit``, read, and without the rows that have no weight.

    ``groups`` holds a hash of each label.
    """

    reader: TableReader
    X: Table
    y: NDArray
    weights: NDArray[np.float64]
    groups: NDArray[np.float64] | None
    X_val: Table | None
    y_val: NDArray | None
    X_ood: Table | None


def check_fit_input(
    estimator: BaseEstimator, given: FitArguments, reader: TableReader | None
) -> FitInput:
    """Check everything before training starts.

    With no ``reader`` of an earlier fit, X's columns are recorded on ``estimator``.
    """
    fewest_rows = _FEWEST_ROWS if reader is None else 1
    if reader is None:
        X, reader = _first_table(estimator, given)
    else:
        X = _with_same_columns(estimator, given.X, reader, given.y)
        reader.check_can_learn_from(X)
    table = reader.read(X)
    y = check_targets(estimator, given.y, len(table))
    weights = check_weights(given.sample_weight, len(table))
    groups = None if given.groups is None else check_groups(given.groups, len(table))
    if not weights.all():
        kept = np.flatnonzero(weights)
        table, y, weights = table.only(kept), y[kept], weights[kept]
        groups = None if groups is None else groups[kept]
    if len(table) < fewest_rows:
        raise ValueError(
            f"Fitting needs at least {fewest_rows} rows with weight; got n_samples={len(table)}."
        )

    X_val = y_val = X_ood = None
    if (given.X_val is None) != (given.y_val is None):
        raise ValueError("X_val and y_val must be given together.")
    if given.X_val is not None:
        with blaming("X_val or y_val"):
            X_val = read_like_training(estimator, given.X_val, reader)
            y_val = check_targets(estimator, given.y_val, len(X_val))
            if y_val[:1].size != y[:1].size:
                raise ValueError(f"y has shape {y.shape} and y_val {y_val.shape}.")
    if given.X_ood is not None:
        with blaming("X_ood"):
            X_ood = read_like_training(estimator, given.X_ood, reader)
    return FitInput(reader, table, y, weights, groups, X_val, y_val, X_ood)


def check_predict_input(estimator: BaseEstimator, X: Any) -> Any:
    """X, `checked`, which must have the columns that ``estimator`` was fitted on."""
    # scikit-learn's checks take as long as predicting a few rows, and a plain array needs few.
    if (
        type(X) is np.ndarray
        and X.dtype.kind == "f"
        and X.shape[1:] == (getattr(estimator, "n_features_in_", None),)
        and not hasattr(estimator, "feature_names_in_")
        and estimator._reader.image_shape is None
        and 0 < X.size < _FEW_CELLS
    ):
        return X
    check_is_fitted(estimator)
    return _with_same_columns(estimator, X, estimator._reader)


def read_like_training(estimator: BaseEstimator, X: Any, reader: TableReader) -> Table:
    """The cells of more rows, which must have the columns that ``estimator`` was given."""
    return reader.read(_with_same_columns(estimator, X, reader))


def _first_table(estimator: BaseEstimator, given: FitArguments) -> tuple[Any, TableReader]:
    """X, `checked`, and a reader of it. Images become a table of their pixels."""
    X, image_shape = given.X, None
    if estimator._expects_images(X):
        images = as_images(X)
        X, image_shape = images.reshape(len(images), -1), images.shape[1:]
    table = checked(X)
    validate_data(estimator, X, given.y, skip_check_array=True)
    if image_shape is None and table.shape[1] > _MOST_COLUMNS:
        raise ValueError(
            f"X may have at most {_MOST_COLUMNS:,} columns; got {table.shape[1]:,}. Reduce them "
            "first, for instance with TruncatedSVD."
        )
    names = getattr(estimator, "feature_names_in_", None)
    reader = TableReader.fit(table, names, finds_identifiers=is_auto(estimator.ood_ignore))
    return table, replace(reader, image_shape=image_shape)


def _with_same_columns(
    estimator: BaseEstimator, X: Any, reader: TableReader, y: Any = "no_validation"
) -> Any:
    if reader.image_shape is not None:
        images = as_images(X, reader.image_shape)
        X = images.reshape(len(images), -1)
    table = checked(X)
    validate_data(estimator, X, y, reset=False, skip_check_array=True)
    return table


def check_targets(estimator: BaseEstimator, y: Any, n_rows: int) -> NDArray:
    """A class for each row, or real targets as float64."""
    y = _complete(y, "y", n_rows)
    if y.dtype.kind in "mM":
        raise TypeError(
            f"y must not hold dates or durations; got {y.dtype}. Convert it to numbers."
        )
    if not is_classifier(estimator):
        with blaming("y"):
            return check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
    y = column_or_1d(y, warn=True)
    assert_all_finite(y, input_name="y")
    check_classification_targets(y)
    if y.dtype.kind in "OU":
        check_spellings("y", set(y.tolist()))
    return y


def _complete(values: Any, name: str, n_rows: int) -> NDArray:
    """One value for each row, none of them missing, as the plainest array that holds them."""
    series = nw.from_native(values, series_only=True, pass_through=True)
    is_text = isinstance(values, np.ndarray) and values.dtype.kind == "U"
    with blaming(name):
        if isinstance(series, nw.Series):
            values = series.to_numpy()  # scikit-learn makes floats of pandas' nullable types
        array = values if is_text else as_array(values, ensure_2d=False)
        check_consistent_length(range(n_rows), array)
    is_gap = np.vectorize(is_missing, [bool])(array) if array.dtype == object else array != array
    if is_gap.any():
        raise ValueError(f"{name} must not be missing or NaN; row {np.argwhere(is_gap)[0, 0]} is.")
    is_boolean = array.dtype == object and all(isinstance(v, bool) for v in array.flat)
    return array.astype(bool) if is_boolean else array


def check_groups(groups: ArrayLike, n_rows: int, name: str = "groups") -> NDArray[np.float64]:
    """A hash of each row's label."""
    labels = _complete(groups, name, n_rows)
    with blaming(name):
        return hash_labels(column_or_1d(labels))
