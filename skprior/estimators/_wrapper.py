"""A meta-estimator that answers as the estimator inside it does."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike, NDArray
from sklearn.base import MetaEstimatorMixin, is_classifier, is_regressor
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skprior.distributions._blocks import Blocks
from skprior.estimators._contract import (
    UncertaintyClassifier,
    UncertaintyEstimator,
    UncertaintyRegressor,
)
from skprior.inspection import blocks_of, predict_distribution, unwrap


def _only_if(is_kind: Callable[[Any], bool], method: Callable) -> Any:
    return available_if(lambda wrapper: is_kind(wrapper.estimator))(method)


class Wrapper(MetaEstimatorMixin, UncertaintyEstimator):
    """It has the whole contract, even where ``estimator_`` is a pipeline that hides some of it."""

    estimator: Any
    estimator_: Any

    predict_proba = _only_if(is_classifier, UncertaintyClassifier.predict_proba)
    predict_log_proba = _only_if(is_classifier, UncertaintyClassifier.predict_log_proba)
    predict_quantiles = _only_if(is_regressor, UncertaintyRegressor.predict_quantiles)
    predict_interval = _only_if(is_regressor, UncertaintyRegressor.predict_interval)

    def predict(self: Any, X: ArrayLike, return_std: bool = False) -> Any:
        """The fitted estimator's prediction for every row; and a regressor's spread, if asked."""
        check_is_fitted(self)
        if not return_std:
            return self.estimator_.predict(X)
        if not is_regressor(self):
            raise TypeError("return_std is for regressors; use predict_uncertainty.")
        return UncertaintyRegressor.predict(self, X, return_std=True)

    def predict_distribution(self, X: ArrayLike) -> Any:
        """The fitted estimator's distribution for every row."""
        check_is_fitted(self)
        return predict_distribution(self.estimator_, X)

    def score(
        self, X: ArrayLike, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """Accuracy or R squared, over every row. With no y, the fitted estimator's own score."""
        if y is None:
            check_is_fitted(self)
            estimator, X = unwrap(self.estimator_, X)
            return estimator.score(X, None, sample_weight)
        kind = UncertaintyClassifier if is_classifier(self) else UncertaintyRegressor
        return kind.score(self, X, y, sample_weight)

    @property
    def classes_(self) -> NDArray:
        """Those of the fitted classifier."""
        return self.estimator_.classes_

    @property
    def n_features_in_(self) -> int:
        """That of the fitted estimator."""
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> NDArray:
        """Those of the fitted estimator."""
        return self.estimator_.feature_names_in_

    def _blocks(self, X: ArrayLike) -> Blocks:
        check_is_fitted(self)
        return blocks_of(self.estimator_, X)

    def __sklearn_tags__(self) -> Tags:
        return replace(get_tags(self.estimator), requires_fit=True, _skip_test=False)
