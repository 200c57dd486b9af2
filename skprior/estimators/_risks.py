"""What a Deferrer's ``max_risk`` counts as a fault."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.frozen import FrozenEstimator

from skprior.estimators._promise import Evidence, Promise
from skprior.estimators._thresholds import Threshold
from skprior.metrics._arrays import as_numbers, as_vector, check_meets_classes, find_mistakes


@dataclass(frozen=True)
class Risk:
    """A miss rate if it has a ``pos_label``; else an error rate, of classes unless it has a
    ``tolerance``."""

    promise: Promise
    pos_label: Any
    tolerance: NDArray[np.float64] | None

    @classmethod
    def of(cls, deferrer: Any, y: NDArray) -> Self:
        """From a Deferrer's parameters, checked against the outcomes before anything is fitted."""
        promise = Promise(deferrer.max_risk, deferrer.confidence_level)
        pos_label, tolerance = deferrer.pos_label, deferrer.tolerance
        if not is_classifier(deferrer):
            if deferrer.risk == "miss_rate" or pos_label is not None:
                raise ValueError("risk='miss_rate' and pos_label are for classifiers.")
            return cls(promise, None, _checked_tolerance(tolerance, y[:1].size))
        if tolerance is not None:
            raise ValueError(f"tolerance is for regressors; got {tolerance!r} for a classifier.")
        if (deferrer.risk == "miss_rate") != (pos_label is not None):
            raise ValueError(
                "risk='miss_rate' and pos_label, the class that must not be missed, go together; "
                f"got risk={deferrer.risk!r} and pos_label={pos_label!r}."
            )
        classes = np.unique(y).tolist()
        if isinstance(deferrer.estimator, FrozenEstimator):
            check_meets_classes(classes, known := deferrer.estimator.classes_.tolist(), "y")
            classes = known
        if pos_label is not None and (np.ndim(pos_label) or pos_label not in classes):
            raise ValueError(f"pos_label={pos_label!r} is not among the classes, {classes[:10]}.")
        return cls(promise, pos_label, None)

    def threshold(
        self,
        y: NDArray,
        predicted: NDArray,
        scores: NDArray[np.float64],
        groups: NDArray[np.intp],
        rng: np.random.Generator,
    ) -> Threshold:
        """The one that keeps the promise, given the calibration rows."""
        if self.tolerance is None:
            is_fault = find_mistakes(y, predicted)
        else:
            misses = np.abs(as_numbers(y, "y", predicted.shape) - predicted).reshape(len(y), -1)
            is_fault = (misses > self.tolerance).any(axis=1)
        rows = Evidence(scores, is_fault, groups)
        if self.pos_label is None:
            return self.promise.for_error_rate(rows, rng)
        return self.promise.for_miss_rate(rows, y == self.pos_label, rng)


def _checked_tolerance(tolerance: Any, n_targets: int) -> NDArray[np.float64]:
    if tolerance is None:
        raise ValueError(
            "A regressor's max_risk needs tolerance, the largest miss that is no error."
        )
    limits = as_vector(np.atleast_1d(tolerance), "tolerance")
    if len(limits) not in (1, n_targets) or (limits <= 0).any():
        raise ValueError(
            f"tolerance must be a number above 0, or one for each of {n_targets} targets; got "
            f"{tolerance!r}."
        )
    return limits
