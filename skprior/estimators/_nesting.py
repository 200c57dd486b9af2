"""Looking into scikit-learn's wrappers before they are fitted."""

from typing import Any

from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter


def argument_name(estimator: Any, name: str) -> str | None:
    """What ``estimator.fit`` calls its innermost estimator's argument, without metadata routing."""
    if isinstance(estimator, Pipeline):
        inner = argument_name(estimator[-1], name)
        return inner and f"{estimator.steps[-1][0]}__{inner}"
    if name == "groups" and hasattr(estimator, "cv"):  # a search gives them to its splitter
        return name
    if (inner := _wrapped_by(estimator)) is not None:
        return argument_name(inner, name)
    return name if has_fit_parameter(estimator, name) else None


def check_has_distributions(estimator: Any) -> None:
    """Refuse an estimator that `skprior.predict_distribution` would refuse once it is fitted."""
    estimator = _innermost(estimator)
    if isinstance(estimator, type) or not hasattr(estimator, "predict_distribution"):
        raise TypeError(
            "estimator must be a skprior estimator that has predict_uncertainty, alone or in a "
            f"Pipeline, search, FrozenEstimator or TransformedTargetRegressor; got {estimator!r}."
        )


def needs_targets(estimator: Any) -> bool:
    """Whether its ``fit`` must be given y."""
    is_frozen = isinstance(estimator, FrozenEstimator)
    return not is_frozen and get_tags(_innermost(estimator)).target_tags.required


def _innermost(estimator: Any) -> Any:
    while (inner := _wrapped_by(estimator)) is not None:
        estimator = inner
    return estimator


def _wrapped_by(estimator: Any) -> Any:
    if isinstance(estimator, Pipeline):
        return estimator[-1]
    if isinstance(estimator, TransformedTargetRegressor):
        return estimator.regressor
    if isinstance(estimator, FrozenEstimator) or hasattr(estimator, "refit"):
        return estimator.estimator
    return None
