"""Scorers for ``scoring=``. ``make_scorer`` cannot make them, as it knows no custom methods."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.metadata_routing import MetadataRequest
from sklearn.utils.validation import check_consistent_length, column_or_1d

from skprior.distributions import ClassDistribution
from skprior.inspection import predict_distribution

# What a label that training never met costs: scikit-learn's log loss for a probability of zero.
_UNSEEN_LABEL_LOSS = -np.log(np.finfo(np.float64).eps)


class _Scorer(ABC):
    """The negated mean of a loss on each row."""

    _name: str

    def __init__(self, weight_request: bool | str | None = None) -> None:
        self._weight_request = weight_request

    def __call__(
        self, estimator: Any, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        check_consistent_length(X, y, sample_weight)
        weights = (
            np.ones(len(np.asarray(y))) if sample_weight is None else np.asarray(sample_weight)
        )
        counted = weights != 0
        distribution = predict_distribution(estimator, X)[counted]
        losses = self._losses(estimator, distribution, np.asarray(y)[counted])
        return -float(np.average(losses, weights=weights[counted]))

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """A copy that does or does not ask for ``sample_weight`` under metadata routing."""
        return type(self)(sample_weight)

    def get_metadata_routing(self) -> MetadataRequest:
        """What scikit-learn should pass to this scorer."""
        request = MetadataRequest(owner=self._name)
        request.score.add_request(param="sample_weight", alias=self._weight_request)
        return request

    def _accept_sample_weight(self) -> bool:
        # A search with several metrics asks this of each one, when routing is off.
        return True

    def __repr__(self) -> str:
        return self._name

    @abstractmethod
    def _losses(self, estimator: Any, distribution: Any, y: NDArray) -> NDArray: ...


class _NLLScorer(_Scorer):
    """Mean log likelihood, in nats: the negated log loss or joint NLL, so higher is better.

    Pass it as ``scoring=``, or call it as ``nll_scorer(estimator, X, y, sample_weight=None)``. It
    reaches through the wrappers that `skprior.predict_distribution` does.
    """

    _name = "nll_scorer"

    def _losses(self, estimator: Any, distribution: Any, y: NDArray) -> NDArray:
        if not isinstance(distribution, ClassDistribution):
            return -distribution.logpdf(y)
        is_label = column_or_1d(y)[:, None] == estimator.classes_
        losses = -(distribution.log_proba * is_label).sum(axis=1)
        return np.where(is_label.any(axis=1), losses, _UNSEEN_LABEL_LOSS)


class _CRPSScorer(_Scorer):
    """A regressor's negated mean continuous ranked probability score, so higher is better.

    Pass it as ``scoring=``, or call it as ``crps_scorer(estimator, X, y, sample_weight=None)``. For
    one target it is in that target's units. Several are each divided by their standard deviation
    in ``y`` and then averaged, so that none dominates.
    """

    _name = "crps_scorer"

    def _losses(self, estimator: Any, distribution: Any, y: NDArray) -> NDArray:
        if isinstance(distribution, ClassDistribution):
            raise TypeError("crps_scorer is for regressors; use nll_scorer for a classifier.")
        losses = distribution.crps(y).reshape(len(y), -1)
        if losses.shape[1] > 1:
            targets = y.astype(np.float64)
            losses /= np.where(np.ptp(targets, axis=0) > 0, targets.std(axis=0), 1.0)
        return losses.mean(axis=1)


nll_scorer = _NLLScorer()
crps_scorer = _CRPSScorer()
