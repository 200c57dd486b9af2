"""Reaching an estimator's distributions through scikit-learn's wrappers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted

from skprior._types import Floats
from skprior.distributions import Measure, RegressionDistribution, TransformedDistribution
from skprior.distributions._blocks import Blocks
from skprior.distributions._monotone_map import MonotoneMap, linear_coefficients


def predict_distribution(estimator: Any, X: Any) -> Any:
    """Call ``predict_distribution`` on the estimator inside any wrappers.

    Parameters
    ----------
    estimator : fitted estimator
        A skprior estimator, alone or inside ``Pipeline``, a search such as ``GridSearchCV``,
        ``FrozenEstimator`` and ``TransformedTargetRegressor``, nested in any order.
    X : array-like
        What ``estimator.predict`` takes.

    Returns
    -------
    skprior.distributions.Distribution
        In the units of the original target. A non-linear target transform gives a
        `~skprior.distributions.TransformedDistribution`, which has no moments.

    Examples
    --------
    >>> from sklearn.decomposition import PCA
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.pipeline import make_pipeline
    >>> from skprior import NIWPriorNetworkRegressor, predict_distribution
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = make_pipeline(PCA(4), NIWPriorNetworkRegressor(random_state=0)).fit(X, y)
    >>> predict_distribution(model, X[:5]).interval(0.9).shape
    (5, 2)
    """
    estimator, X = unwrap(estimator, X)
    if isinstance(estimator, TransformedTargetRegressor):
        inner = predict_distribution(estimator.regressor_, X)
        return _to_original_units(estimator, inner)(inner)
    return estimator.predict_distribution(X)


def predict_uncertainty(estimator: Any, X: Any, measure: Measure | None = None) -> Bunch:
    """Call ``predict_uncertainty`` on the estimator inside any wrappers.

    Parameters
    ----------
    estimator : fitted estimator
        As for `predict_distribution`.
    X : array-like
        What ``estimator.predict`` takes.
    measure : {"entropy", "variance", "epkl"}, default=None
        None means ``"variance"`` for regressors, and ``"entropy"`` for classifiers and behind a
        non-linear target transform.

    Returns
    -------
    sklearn.utils.Bunch
        Arrays ``total``, ``data`` and ``knowledge``.
    """
    return blocks_of(estimator, X).uncertainty(measure)


def predict_interval(estimator: Any, X: Any, confidence_level: float = 0.9) -> Floats:
    """Call ``predict_interval`` on the regressor inside any wrappers.

    Parameters
    ----------
    estimator : fitted estimator
        As for `predict_distribution`.
    X : array-like
        What ``estimator.predict`` takes.
    confidence_level : float, default=0.9
        The share of outcomes that should fall inside.

    Returns
    -------
    ndarray of shape (n_rows, 2) or (n_rows, n_outputs, 2)
        In the units of the original target.
    """
    first, blocks = blocks_of(estimator, X).peek()
    if not isinstance(first, RegressionDistribution):
        raise TypeError("Intervals are for regressors; use predict_uncertainty for a classifier.")
    return blocks.answer(lambda rows: rows.interval(confidence_level))


def blocks_of(estimator: Any, X: Any) -> Blocks:
    """`predict_distribution` for a few consecutive rows at a time, which bounds its memory."""
    estimator, X = unwrap(estimator, X)
    if isinstance(estimator, TransformedTargetRegressor):
        first, (n_rows, distributions) = blocks_of(estimator.regressor_, X).peek()
        return Blocks(n_rows, map(_to_original_units(estimator, first), distributions))
    if hasattr(estimator, "_blocks"):
        return estimator._blocks(X)
    whole = estimator.predict_distribution(X)  # the user's own estimator
    return Blocks(len(whole), iter([whole]))


def unwrap(estimator: Any, X: Any) -> tuple[Any, Any]:
    """The innermost estimator or the outermost target transformer, and X as it reaches that."""
    check_is_fitted(estimator)
    if isinstance(estimator, FrozenEstimator):
        return unwrap(estimator.estimator, X)
    if isinstance(estimator, Pipeline):
        for _, step in estimator.steps[:-1]:
            if hasattr(step, "transform"):  # unlike "passthrough", or a resampler
                X = step.transform(X)
        return unwrap(estimator[-1], X)
    if hasattr(estimator, "best_estimator_"):
        return unwrap(estimator.best_estimator_, X)
    if isinstance(estimator, TransformedTargetRegressor):
        return estimator, X
    if hasattr(estimator, "predict_distribution"):
        return estimator, X
    if hasattr(estimator, "cv_results_") and hasattr(estimator, "refit"):
        raise ValueError("The search kept no estimator to predict with, because refit=False.")
    raise TypeError(
        "Expected a skprior estimator, alone or in a Pipeline, search, FrozenEstimator or "
        f"TransformedTargetRegressor; got {type(estimator).__name__}."
    )


def _to_original_units(
    wrapper: TransformedTargetRegressor, example: RegressionDistribution
) -> Callable[[RegressionDistribution], RegressionDistribution]:
    transformer = wrapper.transformer_
    medians = example[:100].ppf(0.5)
    typical = np.median(medians.reshape(len(medians), -1), axis=0)
    if (linear := linear_coefficients(transformer.inverse_transform, len(typical))) is not None:
        return lambda inner: inner.rescaled(*linear)
    mapping = MonotoneMap.discover(transformer.transform, transformer.inverse_transform, typical)
    return lambda inner: TransformedDistribution(inner, mapping)
