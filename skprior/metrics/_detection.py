"""How well a score tells one kind of row from another."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import average_precision_score, d2_log_loss_score, roc_auc_score, roc_curve
from sklearn.utils import Bunch

from skprior._checks import check_number, check_weights
from skprior._types import Floats, Mask
from skprior.metrics._arrays import (
    as_numbers,
    as_vector,
    check_probabilities,
    find_mistakes,
    find_positives,
    undefined,
)


def misclassification_detection(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    uncertainty: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
) -> Bunch:
    """How well uncertainty picks out the wrong predictions, which are the positive class.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,)
        True and predicted classes.
    uncertainty : array-like of shape (n_rows,)
        Larger means less sure.
    sample_weight : array-like of shape (n_rows,), default=None

    Returns
    -------
    sklearn.utils.Bunch
        ``auroc``; ``aupr``, the average precision, which by chance is the error rate; and
        ``fpr95``, the share of right predictions flagged in catching 95% of the wrong ones. They
        are NaN, with a warning, if no prediction is wrong or none is right.

    Examples
    --------
    >>> from skprior.metrics import misclassification_detection
    >>> misclassification_detection([0, 1, 1], [0, 0, 1], [0.1, 0.3, 0.4])
    {'auroc': 0.5, 'aupr': 0.5, 'fpr95': 0.5}
    """
    is_wrong = find_mistakes(y_true, y_pred)
    return _detect_by_all(
        is_wrong, as_numbers(uncertainty, "uncertainty", is_wrong.shape), sample_weight
    )


def outlier_detection(familiar: ArrayLike, unfamiliar: ArrayLike) -> Bunch:
    """How well uncertainty picks out the unfamiliar rows, which are the positive class.

    Parameters
    ----------
    familiar : array-like of shape (n_familiar,)
        The uncertainty of ordinary rows that the model was not fitted on.
    unfamiliar : array-like of shape (n_unfamiliar,)
        The uncertainty of outliers.

    Returns
    -------
    sklearn.utils.Bunch
        ``auroc``; ``aupr``, the average precision, which by chance is the share of outliers; and
        ``fpr95``, the share of familiar rows flagged in catching 95% of the outliers.

    Examples
    --------
    >>> from skprior.metrics import outlier_detection
    >>> outlier_detection([0.0, 0.1, 0.2, 0.6], [0.5, 0.9]).auroc
    0.875
    """
    return _detect_by_all(*pool(familiar, unfamiliar), sample_weight=None)


def false_positive_rate_at_recall(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    recall: float = 0.95,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The share of negative rows flagged by the strictest threshold that reaches a recall.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
    y_score : array-like of shape (n_rows,)
        Larger for ``pos_label``.
    recall : float, default=0.95
        Above 0, and at most 1.
    pos_label : class, default=None
        None means the greater of two classes.
    sample_weight : array-like of shape (n_rows,), default=None

    Examples
    --------
    >>> from skprior.metrics import false_positive_rate_at_recall
    >>> false_positive_rate_at_recall([0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4])
    0.5
    """
    if recall != 1:
        check_number("recall", recall, below=1)

    def rate(*arrays: Any, **weights: Any) -> float:
        false_positives, recalls, _ = roc_curve(*arrays, **weights, drop_intermediate=False)
        return false_positives[np.searchsorted(recalls, recall * (1 - 1e-12))]

    return detect(rate, find_positives(y_true, pos_label), y_score, sample_weight)


def equal_error_rate(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The error rate where false positives and false negatives are equally likely.

    It is read from the ROC curve, with straight lines between its points.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
    y_score : array-like of shape (n_rows,)
        Larger for ``pos_label``.
    pos_label : class, default=None
        None means the greater of two classes.
    sample_weight : array-like of shape (n_rows,), default=None

    Examples
    --------
    >>> from skprior.metrics import equal_error_rate
    >>> equal_error_rate([0, 0, 0, 1, 0, 1, 1, 1], range(8))
    0.25
    """

    def rate(*arrays: Any, **weights: Any) -> float:
        false_positives, recalls, _ = roc_curve(*arrays, **weights)
        return np.interp(1.0, false_positives + recalls, false_positives)

    return detect(rate, find_positives(y_true, pos_label), y_score, sample_weight)


def normalized_cross_entropy(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The share of the labels' entropy that the probabilities explain. Higher is better.

    This is NIST's measure of word confidences, and scikit-learn's ``d2_log_loss_score``: 1 for
    certainty in the right answers, 0 for always giving the base rate, and negative for worse.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        For word confidences, whether each word is right.
    y_proba : array-like of shape (n_rows,)
        The probability of ``pos_label``.
    pos_label : class, default=None
        None means the greater of two classes.
    sample_weight : array-like of shape (n_rows,), default=None

    Examples
    --------
    >>> from skprior.metrics import normalized_cross_entropy
    >>> round(normalized_cross_entropy([False, True], [0.1, 0.9]), 3)
    0.848
    """
    is_positive = find_positives(y_true, pos_label)
    check_probabilities(proba := as_numbers(y_proba, "y_proba", is_positive.shape), "y_proba")
    return detect(d2_log_loss_score, is_positive, proba.clip(max=1), sample_weight)


DETECTION_MEASURES: dict[str, Callable[..., float]] = {
    "auroc": roc_auc_score,
    "aupr": average_precision_score,
    "fpr95": false_positive_rate_at_recall,
}


def pool(familiar: ArrayLike, unfamiliar: ArrayLike) -> tuple[Mask, Floats]:
    """Which rows are the unfamiliar ones, and the uncertainty of all."""
    scores = [as_vector(familiar, "familiar"), as_vector(unfamiliar, "unfamiliar")]
    return np.repeat([False, True], list(map(len, scores))), np.concatenate(scores)


def detect(
    measure: Callable[..., float],
    is_positive: Mask,
    y_score: ArrayLike,
    sample_weight: ArrayLike | None = None,
) -> float:
    """A measure that needs rows of both kinds."""
    scores = as_numbers(y_score, "y_score", is_positive.shape)
    weights = check_weights(sample_weight, len(scores))
    if not (weights[is_positive].any() and weights[~is_positive].any()):
        return undefined("Detection", "the rows are all of one kind")
    return float(measure(is_positive, scores, sample_weight=sample_weight))


def _detect_by_all(is_positive: Mask, scores: Floats, sample_weight: ArrayLike | None) -> Bunch:
    measures = DETECTION_MEASURES.items()
    return Bunch(
        **{name: detect(own, is_positive, scores, sample_weight) for name, own in measures}
    )
