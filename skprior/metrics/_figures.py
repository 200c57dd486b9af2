"""The figures that judge an estimator. A report has all that apply, and a scorer has one."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score, root_mean_squared_error

from skprior._types import Floats
from skprior.metrics._answers import Answers, Columns
from skprior.metrics._arrays import undefined
from skprior.metrics._calibration import class_calibration_error, interval_calibration_error
from skprior.metrics._detection import (
    DETECTION_MEASURES,
    detect,
    equal_error_rate,
    normalized_cross_entropy,
    pool,
)
from skprior.metrics._intervals import interval_coverage, interval_score, interval_width
from skprior.metrics._rejection import rejection_ratio

HIGHER, LOWER = 1, -1
_RATIO = "0 is random deferral, 1 an oracle's"


class Figure(NamedTuple):
    """``measure`` takes the ``columns`` of `Answers`, and ``sample_weight``.

    A figure with no ``better`` direction only describes. ``per_target`` ones are measured on each
    target alone, and are in its units unless they are a ``share``.
    """

    measure: Callable[..., Any]
    columns: tuple[str, ...]
    meaning: str
    better: int | None = None
    per_target: bool = False
    share: bool = False

    def of(self, columns: Columns, weights: Floats) -> Floats:
        """One value, or one for each target."""
        arrays = [columns[name] for name in self.columns]
        parts = [arrays]
        if self.per_target:
            parts = [
                [array[:, target] if array.ndim > 1 else array for array in arrays]
                for target in range(arrays[-1].shape[1])
            ]
        return np.array([self.measure(*part, sample_weight=weights) for part in parts], np.float64)


def columns_for(figures: Iterable[Figure]) -> set[str]:
    """All that these figures read."""
    return {name for figure in figures for name in figure.columns}


def descriptions(answers: Answers) -> dict[str, Figure]:
    """How unsure the estimator is. These need no outcomes."""
    entropies = {
        "total_entropy": Figure(_mean, ("total_entropy",), "all the uncertainty, in nats"),
        "data_entropy": Figure(_mean, ("data_entropy",), "the part that is noise"),
    }
    if answers.classes is not None:
        confidence = Figure(_mean, ("confidence",), "mean probability of the predicted class")
        figures = {"confidence": confidence} | entropies
    else:
        of_target = partial(Figure, per_target=True)
        figures = {
            "mean_prediction": of_target(_mean, ("predicted",), "in the target's units"),
            "interval_width": of_target(interval_width, ("interval",), "mean, of the intervals"),
        }
        stds = {
            "total_std": of_target(_root_mean, ("total_variance",), "the error to expect"),
            "data_std": of_target(_root_mean, ("data_variance",), "from noise"),
            "knowledge_std": of_target(_root_mean, ("knowledge_variance",), "from ignorance"),
        }
        figures |= stds if answers.has_moments else entropies
    information = ("mutual_information",)
    return figures | {
        "mutual_information": Figure(_mean, information, "lack of knowledge, in nats"),
        "mutual_information_p95": Figure(_high_end, information, "5% of rows have more"),
    }


def class_figures(is_binary: bool) -> dict[str, Figure]:
    """How a classifier's answers fare against the labels."""
    ranked = ("y", "predicted", "ranking")
    figures = {
        "error_rate": Figure(_error_rate, ("is_right",), "share of wrong predictions", LOWER),
        "nll": Figure(_mean, ("nll",), "log loss, in nats", LOWER),
        "calibration_error": Figure(
            class_calibration_error,
            ("is_right", "confidence"),
            "confidence against accuracy",
            LOWER,
        ),
        "rejection_ratio": Figure(rejection_ratio, ranked, _RATIO, HIGHER),
    }
    figures |= _detection("misclassification", _of_mistakes, ("is_right", "ranking"), "mistakes")
    if not is_binary:
        return figures
    scored, by_auroc = ("is_positive", "positive_proba"), partial(rejection_ratio, metric="auroc")
    return figures | {
        "calibration_error": Figure(
            class_calibration_error, scored, "probability against frequency", LOWER
        ),
        "auroc": Figure(partial(detect, roc_auc_score), scored, "of the probabilities", HIGHER),
        "equal_error_rate": Figure(equal_error_rate, scored, "where both errors match", LOWER),
        "normalized_cross_entropy": Figure(
            normalized_cross_entropy, scored, "0 is the base rate, 1 perfect", HIGHER
        ),
        "auroc_rejection_ratio": Figure(by_auroc, (*scored, "ranking"), _RATIO, HIGHER),
    }


def target_figures(level: float) -> dict[str, Figure]:
    """How a regressor's answers fare against the outcomes, with intervals at ``level``."""
    held = ("y", "interval")
    of_target = partial(Figure, per_target=True)
    share = partial(of_target, share=True)
    by_squares = partial(rejection_ratio, metric="squared_error")
    return {
        "rmse": of_target(root_mean_squared_error, ("y", "predicted"), "the error made", LOWER),
        "nll": Figure(_mean, ("nll",), "negative log likelihood, in nats", LOWER),
        "crps": of_target(_mean, ("crps",), "an absolute error for distributions", LOWER),
        "coverage": share(interval_coverage, held, f"should be near {level:g}"),
        "interval_score": of_target(
            partial(interval_score, confidence_level=level), held, "width plus misses", LOWER
        ),
        "calibration_error": share(
            interval_calibration_error, ("cdf",), "coverage against its level", LOWER
        ),
        "rejection_ratio": Figure(by_squares, ("y", "predicted", "ranking"), _RATIO, HIGHER),
    }


def outcome_figures(answers: Answers) -> dict[str, Figure]:
    """Those of the estimator's kind."""
    if answers.classes is None:
        return target_figures(answers.confidence_level)
    return class_figures(is_binary=len(answers.classes) == 2)


def outlier_figures(unfamiliar: Floats, column: str) -> dict[str, Figure]:
    """How well a column tells the rows from outliers, given theirs."""

    def of_outliers(measure: Callable, familiar: Floats, sample_weight: Floats) -> float:
        weights = np.append(sample_weight / sample_weight.mean(), np.ones(len(unfamiliar)))
        return detect(measure, *pool(familiar, unfamiliar), weights)

    return _detection("outlier", of_outliers, (column,), "X_ood")


def deferral_figures(answers: Answers) -> dict[str, Figure]:
    """What a `skprior.Deferrer` does."""
    figures = {"deferred": Figure(_mean, ("is_deferred",), "share of rows left to a person")}
    if answers.y is None:
        return figures
    columns: tuple[str, ...]
    if answers.classes is None:
        name, error, columns = "kept_rmse", root_mean_squared_error, ("y", "predicted")
    else:
        name, error, columns = "kept_error_rate", _error_rate, ("is_right",)

    def among_kept(is_deferred: NDArray, *arrays: NDArray, sample_weight: Floats) -> float:
        weights = ~is_deferred * sample_weight
        if not weights.any():
            return undefined(name, "every row is deferred")
        return error(*arrays, sample_weight=weights)

    meaning, per_target = "among the other rows", answers.classes is None
    return figures | {
        name: Figure(among_kept, ("is_deferred", *columns), meaning, None, per_target)
    }


def _detection(
    prefix: str, apply: Callable, columns: tuple[str, ...], positives: str
) -> dict[str, Figure]:
    meanings = {
        "auroc": (f"for finding {positives}; 0.5 is chance", HIGHER),
        "aupr": (f"average precision for {positives}", HIGHER),
        "fpr95": (f"false alarms in finding 95% of {positives}", LOWER),
    }
    return {
        f"{prefix}_{name}": Figure(partial(apply, measure), columns, *meanings[name])
        for name, measure in DETECTION_MEASURES.items()
    }


def _of_mistakes(
    measure: Callable, is_right: NDArray, ranking: Floats, sample_weight: Floats
) -> float:
    return detect(measure, ~is_right, ranking, sample_weight)


def _mean(values: NDArray, sample_weight: Floats) -> float:
    return np.average(values, weights=sample_weight)


def _error_rate(is_right: NDArray, sample_weight: Floats) -> float:
    return _mean(~is_right, sample_weight)


def _root_mean(values: Floats, sample_weight: Floats) -> float:
    return np.sqrt(_mean(values, sample_weight))


def _high_end(values: Floats, sample_weight: Floats) -> float:
    return np.quantile(values, 0.95, weights=sample_weight, method="inverted_cdf")
