"""Whether things happen as often as they were predicted to."""

from __future__ import annotations

from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from skprior._checks import check_choice, check_count, check_weights
from skprior._types import Floats, Mask
from skprior.metrics._arrays import (
    as_labels,
    as_numbers,
    as_targets,
    as_vector,
    check_meets_classes,
    check_probabilities,
    find_mistakes,
    find_positives,
)

Strategy = Literal["uniform", "quantile"]
_LEVELS = np.arange(1, 20) / 20


def class_calibration_curve(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Any = None,
    n_bins: int = 10,
    strategy: Strategy = "uniform",
    sample_weight: ArrayLike | None = None,
) -> tuple[Floats, Floats, Floats]:
    """How often predictions come true, in bins of their probability.

    It extends scikit-learn's ``calibration_curve`` to many classes, weights and the bins' sizes.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
    y_proba : array-like of shape (n_rows, n_classes) or (n_rows,)
        From ``predict_proba``; or the probability of ``pos_label`` alone.
    labels : array-like of shape (n_classes,), default=None
        The class of each column. None means the classes of y_true, in order.
    pos_label : class, default=None
        The class whose probability is judged. None means the second of two classes, and else each
        row's likeliest class.
    n_bins : int, default=10
    strategy : {"uniform", "quantile"}, default="uniform"
        Bins of equal width, or of equally many rows.
    sample_weight : array-like of shape (n_rows,), default=None

    Returns
    -------
    observed, predicted, counts : ndarray of shape (n_filled_bins,)
        The share that came true, the mean probability, and the number or weight of the rows.

    Examples
    --------
    >>> from skprior.metrics import class_calibration_curve
    >>> class_calibration_curve([0, 1, 1, 1], [0.2, 0.4, 0.7, 0.9], n_bins=2)
    (array([0.5, 1. ]), array([0.3, 0.8]), array([2., 2.]))
    """
    check_count("n_bins", n_bins)
    check_choice("strategy", strategy, get_args(Strategy))
    came_true, proba = _judged_events(y_true, y_proba, labels, pos_label)
    weights = check_weights(sample_weight, len(proba))
    edges = np.linspace(0, 1, n_bins + 1)[1:-1]
    if strategy == "quantile":
        edges = np.quantile(proba, edges, weights=weights, method="inverted_cdf")
    bins = np.searchsorted(edges, proba)
    counts = np.bincount(bins, weights).astype(np.float64)
    filled = counts > 0
    observed, predicted = (np.bincount(bins, weights * own)[filled] for own in (came_true, proba))
    return observed / counts[filled], predicted / counts[filled], counts[filled]


def class_calibration_error(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Any = None,
    n_bins: int = 10,
    strategy: Strategy = "uniform",
    sample_weight: ArrayLike | None = None,
) -> float:
    """The expected calibration error: `class_calibration_curve`'s mean gap, over the rows.

    Takes that function's parameters. Chance alone gives a gap of up to about
    ``0.4 * sqrt(n_bins / n_rows)``, so compare only sets of like size.

    Examples
    --------
    >>> from skprior.metrics import class_calibration_error
    >>> round(class_calibration_error(["a", "b"], [[0.9, 0.1], [0.9, 0.1]]), 3)
    0.4
    """
    curve = class_calibration_curve(
        y_true,
        y_proba,
        labels=labels,
        pos_label=pos_label,
        n_bins=n_bins,
        strategy=strategy,
        sample_weight=sample_weight,
    )
    return mean_gap(*curve)


def interval_calibration_curve(
    y_cdf: ArrayLike,
    *,
    confidence_levels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> tuple[Floats, Floats]:
    """How often central intervals hold the outcome, at each confidence level.

    Parameters
    ----------
    y_cdf : array-like of shape (n_rows,) or (n_rows, n_outputs)
        Each row's predicted distribution function at its outcome: ``distribution.cdf(y)``, or
        ``scipy.stats.norm.cdf(y, mean, std)``. Several targets are pooled.
    confidence_levels : array-like of shape (n_levels,), default=None
        None means 0.05, 0.1, ..., 0.95.
    sample_weight : array-like of shape (n_rows,), default=None

    Returns
    -------
    observed, predicted : ndarray of shape (n_levels,)
        The coverage, and the confidence levels.

    Examples
    --------
    >>> from skprior.metrics import interval_calibration_curve
    >>> interval_calibration_curve([0.01, 0.2, 0.5, 0.7], confidence_levels=[0.5, 0.9])
    (array([0.5 , 0.75]), array([0.5, 0.9]))
    """
    check_probabilities(cdf := as_targets(y_cdf, "y_cdf"), "y_cdf")
    asked = _LEVELS.copy() if confidence_levels is None else confidence_levels
    check_probabilities(levels := as_vector(asked, "confidence_levels"), "confidence_levels")
    narrowest_that_holds = np.abs(2 * cdf - 1).clip(max=1).ravel()
    order = narrowest_that_holds.argsort()
    weights = check_weights(sample_weight, len(cdf)).repeat(cdf.shape[1])
    held = np.append(0.0, weights[order].cumsum())
    return held[np.searchsorted(narrowest_that_holds[order], levels, "right")] / held[-1], levels


def interval_calibration_error(
    y_cdf: ArrayLike,
    *,
    confidence_levels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The mean gap of `interval_calibration_curve`, whose parameters it takes.

    Several targets are judged one by one and averaged, so that their faults cannot cancel.

    Examples
    --------
    >>> from skprior.metrics import interval_calibration_error
    >>> round(interval_calibration_error([0.01, 0.2, 0.5, 0.7], confidence_levels=[0.5, 0.9]), 3)
    0.075
    """
    curves = [
        interval_calibration_curve(
            cdf, confidence_levels=confidence_levels, sample_weight=sample_weight
        )
        for cdf in as_targets(y_cdf, "y_cdf").T
    ]
    return float(np.mean([mean_gap(*curve) for curve in curves]))


def mean_gap(observed: Floats, predicted: Floats, counts: Floats | None = None) -> float:
    """Between a calibration curve and the diagonal."""
    return float(np.average(np.abs(observed - predicted), weights=counts))


def _judged_events(
    y_true: ArrayLike, y_proba: ArrayLike, labels: ArrayLike | None, pos_label: Any
) -> tuple[Mask, Floats]:
    """For each row, whether the class to be judged came true, and its probability."""
    check_probabilities(proba := as_targets(y_proba, "y_proba"), "y_proba")
    if proba.shape[1] == 1 and (labels is None or np.size(labels) > 1):
        if pos_label is None and labels is not None:
            pos_label = np.asarray(labels)[-1]
        is_positive = find_positives(y_true, pos_label)
        return is_positive, as_numbers(proba, "y_proba", is_positive.shape)
    _, present = as_labels(y_true, "y_true")
    classes = np.asarray(present if labels is None else labels)
    if classes.shape != proba.shape[1:]:
        raise ValueError(
            f"y_proba has {proba.shape[1]} columns, for {classes.size} classes. Give the class of "
            "each column as labels, such as the estimator's classes_."
        )
    check_meets_classes(present, classes.tolist(), "y_true")
    if pos_label is None and len(classes) == 2:  # confidence alone would hide a bias toward one
        pos_label = classes.tolist()[1]
    if pos_label is None:
        columns = proba.argmax(axis=1)
    elif pos_label in classes.tolist():
        columns = np.full(len(proba), classes.tolist().index(pos_label))
    else:
        raise ValueError(f"pos_label={pos_label!r} is not among the classes, {classes}.")
    return ~find_mistakes(y_true, classes[columns]), proba[np.arange(len(proba)), columns]
