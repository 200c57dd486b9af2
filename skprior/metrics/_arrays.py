"""Checking the arrays that the metrics take."""

import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import UndefinedMetricWarning

from skprior._checks import check_choice, check_spellings, check_weights
from skprior._types import Floats, Mask
from skprior.preprocessing._cells import is_missing


def as_numbers(
    values: ArrayLike, name: str, shape: tuple[int, ...] | None = None, *, finite: bool = True
) -> Floats:
    """At least one row, with no NaN. Given a ``shape``, one column may stand for a vector."""
    try:
        numbers = np.ma.filled(np.asanyarray(values, dtype=np.float64), np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be numbers, none of them missing: {error}.") from error
    if not numbers.ndim or not numbers.size:
        raise ValueError(f"{name} must be an array with at least one row; got {numbers.shape}.")
    if (is_bad := ~np.isfinite(numbers) if finite else np.isnan(numbers)).any():
        place = tuple(np.argwhere(is_bad)[0])
        raise ValueError(f"{name} must be finite; row {place[0]} has {numbers[place]}.")
    if shape is None:
        return numbers
    if numbers.shape not in (shape, (*shape, 1)) and (*numbers.shape, 1) != shape:
        raise ValueError(f"{name} must have shape {shape}; got {numbers.shape}.")
    return numbers.reshape(shape)


def as_vector(values: ArrayLike, name: str) -> Floats:
    """One number for each row."""
    numbers = as_numbers(values, name)
    return as_numbers(numbers, name, numbers.shape[:1])


def as_targets(values: ArrayLike, name: str) -> Floats:
    """Of shape (n_rows, n_outputs)."""
    numbers = as_numbers(values, name)
    if numbers.ndim > 2:
        raise ValueError(f"{name} must have one or two axes; got shape {numbers.shape}.")
    return numbers.reshape(len(numbers), -1)


def check_probabilities(numbers: Floats, name: str) -> None:
    """Require numbers from 0 to 1."""
    if (is_outside := (numbers < 0) | (numbers > 1 + 1e-6)).any():
        raise ValueError(f"{name} must lie between 0 and 1; got {numbers[is_outside][0]:g}.")


def as_labels(values: ArrayLike, name: str) -> tuple[NDArray, list]:
    """A class for each row, and the different classes in order."""
    labels = np.asarray(values, dtype=object if isinstance(values, list) else None)
    if not labels.ndim or not len(labels) or labels.size != len(labels):
        raise ValueError(f"{name} must have one label for each row; got shape {labels.shape}.")
    labels = labels.ravel()
    classes = set(labels.tolist())
    for label in classes:
        if is_missing(label):
            raise ValueError(f"{name} must not have missing labels; got {label!r}.")
        if isinstance(label, float | np.floating) and not label.is_integer():
            raise ValueError(f"{name} must hold classes, and not real numbers such as {label}.")
    check_comparable(list(classes), name)
    return labels, sorted(classes)


def check_comparable(classes: list, name: str) -> None:
    """The text "1" never equals the number 1, so every prediction would count as wrong."""
    if len(examples := {isinstance(label, str): label for label in classes}) > 1:
        raise ValueError(
            f"{name} must not mix text and numbers; got {examples[True]!r} and {examples[False]!r}."
        )


def check_meets_classes(labels: list, classes: list, name: str) -> None:
    """Some labels may be new to a model. If all of several are, they are spelt another way."""
    check_comparable(labels + classes, f"{name} and the model's classes")
    check_spellings(f"{name} and the model's classes", labels + classes)
    if len(labels) > 1 and not {*labels} & {*classes}:
        raise ValueError(
            f"{name} has none of the model's classes, {classes[:5]}; got {labels[:5]}."
        )


def find_mistakes(y_true: ArrayLike, y_pred: ArrayLike) -> Mask:
    """True where the classes differ."""
    (true, known), (predicted, named) = as_labels(y_true, "y_true"), as_labels(y_pred, "y_pred")
    if len(true) != len(predicted):
        raise ValueError(f"y_true has {len(true)} rows, and y_pred has {len(predicted)}.")
    check_comparable(known + named, "y_true and y_pred")
    return true != predicted


def find_positives(y_true: ArrayLike, pos_label: Any) -> Mask:
    """True for ``pos_label``, which by default is 1, or else the greater of two classes."""
    labels, classes = as_labels(y_true, "y_true")
    if pos_label is None:
        if len(classes) != 2 and not {*classes} <= {0, 1}:
            raise ValueError(
                f"Give pos_label, since y_true has {len(classes)} classes and not 2: {classes[:5]}."
            )
        pos_label = classes[1] if len(classes) == 2 else 1
    check_comparable([*classes, pos_label], "y_true and pos_label")
    if len(classes) > 1 and pos_label not in classes:
        raise ValueError(f"pos_label={pos_label!r} is not among y_true's classes, {classes[:5]}.")
    return labels == pos_label


def spread_of(targets: Floats, weights: Floats) -> Floats:
    """What to divide by so that none of several targets dominates. One keeps its units.

    Where one of several is constant this is infinite, which leaves it out.
    """
    if targets.shape[1] == 1:
        return np.ones(1)
    offsets = targets - np.average(targets, axis=0, weights=weights)
    std = np.sqrt(np.average(offsets**2, axis=0, weights=weights))
    return np.where(np.ptp(targets, axis=0) > 0, std, np.inf)


def mean_by_output(values: Floats, sample_weight: ArrayLike | None, multioutput: str) -> Any:
    """The mean over rows of an array of shape (n_rows, n_outputs), and over outputs if asked."""
    check_choice("multioutput", multioutput, ["uniform_average", "raw_values"])
    if sample_weight is None:
        means = values.mean(axis=0)
    else:  # a row of no weight may be infinite
        weights = check_weights(sample_weight, len(values))
        means = np.average(values[weights > 0], axis=0, weights=weights[weights > 0])
    return means if multioutput == "raw_values" else float(means.mean())


def undefined(metric: str, reason: str) -> float:
    """NaN and a warning, as scikit-learn gives, so that one fold does not end a search."""
    warnings.warn(f"{metric} is undefined, because {reason}.", UndefinedMetricWarning, stacklevel=3)
    return math.nan
