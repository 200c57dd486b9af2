"""Scorers for ``scoring=``. ``make_scorer`` cannot make them, as it knows no custom methods."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metadata_routing import MetadataRequest

from skprior._checks import blaming, check_choice, check_weights, count_rows
from skprior.metrics._answers import Answers, Settings, predict_ranking
from skprior.metrics._arrays import spread_of, undefined
from skprior.metrics._detection import DETECTION_MEASURES
from skprior.metrics._figures import (
    LOWER,
    Figure,
    class_figures,
    outcome_figures,
    outlier_figures,
    target_figures,
)
from skprior.metrics._ranking import Ranking

_OF_OUTLIERS = [f"outlier_{name}" for name in DETECTION_MEASURES]
_OF_TARGETS = target_figures(Settings().confidence_level)
_OF_OUTCOMES = class_figures(is_binary=True) | _OF_TARGETS
_TUNABLE = [name for name, figure in _OF_OUTCOMES.items() if figure.better] + _OF_OUTLIERS


def make_uncertainty_scorer(
    figure: str,
    *,
    uncertainty: Ranking | None = None,
    confidence_level: float = 0.9,
    X_ood: Any = None,
) -> UncertaintyScorer:
    """A scorer for one figure of `uncertainty_report`, negated if need be so that higher is better.

    It reaches through the wrappers that `skprior.predict_distribution` does. A figure that is in
    the target's units is, for several targets, divided by each one's standard deviation in ``y``
    and then averaged, so that none dominates. One that is constant there is left out.

    Parameters
    ----------
    figure : str
        - For any estimator: ``"nll"``, ``"calibration_error"``, ``"rejection_ratio"``; and with
          ``X_ood``, ``"outlier_auroc"``, ``"outlier_aupr"``, ``"outlier_fpr95"``.
        - For regressors: ``"crps"``, ``"interval_score"``, ``"rmse"``.
        - For classifiers: ``"misclassification_auroc"``, ``"misclassification_aupr"``,
          ``"misclassification_fpr95"``, ``"error_rate"``.
        - For two classes: ``"equal_error_rate"``, ``"normalized_cross_entropy"``,
          ``"auroc_rejection_ratio"``, ``"auroc"``.
    uncertainty : {"auto", "total", "data", "knowledge"} or callable, default=None
        Ranks the rows, as in `skprior.Deferrer`. None means ``"knowledge"`` for outliers; and for
        rejection and misclassification a Deferrer's own, or else ``"auto"``.
    confidence_level : float, default=0.9
        For ``"interval_score"``.
    X_ood : array-like, default=None
        Outliers, in the form of X, to be told from the test rows.

    Returns
    -------
    callable
        Pass it as ``scoring=``, or call it as ``scorer(estimator, X, y, sample_weight=None)``.

    Examples
    --------
    >>> from skprior.metrics import make_uncertainty_scorer
    >>> make_uncertainty_scorer("interval_score", confidence_level=0.8)
    make_uncertainty_scorer('interval_score', confidence_level=0.8)
    """
    check_choice("figure", figure, _TUNABLE)
    if (figure in _OF_OUTLIERS) != (X_ood is not None):
        raise ValueError(f"X_ood is needed for {_OF_OUTLIERS}, and only for those; got {figure!r}.")
    if X_ood is not None and uncertainty is None:
        uncertainty = "knowledge"
    return UncertaintyScorer(figure, uncertainty, confidence_level, X_ood)


@dataclass(frozen=True, eq=False)
class UncertaintyScorer:
    """What `make_uncertainty_scorer` returns. A search that is stored with skops names it."""

    figure: str
    uncertainty: Ranking | None
    confidence_level: float
    X_ood: Any
    weight_request: bool | str | None = None

    def __post_init__(self) -> None:
        _ = self._settings  # which checks them

    @property
    def _settings(self) -> Settings:
        return Settings(self.uncertainty, self.confidence_level)

    def __call__(
        self,
        estimator: Any,
        X: Any,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> float:
        if y is None and self.X_ood is None:
            raise TypeError(f"{self.figure} needs y, the outcomes to judge by.")
        weights = check_weights(sample_weight, count_rows(X))
        answers, counted = Answers(estimator, X, y, self._settings), weights > 0
        figure = self._figure(estimator, answers)
        values = figure.of(answers.columns(figure.columns, counted), weights[counted])
        if figure.per_target and not figure.share:
            spread = spread_of(np.asarray(answers.y)[counted], weights[counted])
            if np.isinf(spread).all():
                return undefined(self.figure, "no target varies, so their units cannot be compared")
            values = (values / spread)[np.isfinite(spread)]
        return float(values.mean() * (figure.better or 1))

    @property
    def __name__(self) -> str:
        """scikit-learn's learning and validation curves label their axis with it."""
        figure = _OF_OUTCOMES.get(self.figure)
        is_negated = figure.better == LOWER if figure else self.figure.endswith("fpr95")
        return "neg_" * is_negated + self.figure

    def _figure(self, estimator: Any, answers: Answers) -> Figure:
        if self.X_ood is not None:
            with blaming("X_ood"):
                unfamiliar = predict_ranking(estimator, self.X_ood, answers.uncertainty)
            return outlier_figures(unfamiliar, "ranking")[self.figure]
        if figure := outcome_figures(answers).get(self.figure):
            return figure
        if self.figure in _OF_TARGETS:
            raise TypeError(f"{self.figure} is for regressors; use nll_scorer for a classifier.")
        kind = "classifiers" if answers.classes is None else "two classes"
        raise TypeError(f"{self.figure} is for {kind}; nll_scorer suits any estimator.")

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """A copy that does or does not ask for ``sample_weight`` under metadata routing."""
        return replace(self, weight_request=sample_weight)

    def get_metadata_routing(self) -> MetadataRequest:
        """What scikit-learn should pass to this scorer."""
        request = MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=self.weight_request)
        return request

    def _accept_sample_weight(self) -> bool:
        # A search with several metrics asks this of each one, when routing is off.
        return True

    def __repr__(self) -> str:
        changed = vars(self._settings).items() - vars(Settings()).items()
        arguments = [repr(self.figure), *(f"{name}={value!r}" for name, value in sorted(changed))]
        return f"make_uncertainty_scorer({', '.join(arguments)})"


nll_scorer = make_uncertainty_scorer("nll")
crps_scorer = make_uncertainty_scorer("crps")
interval_scorer = make_uncertainty_scorer("interval_score")
calibration_scorer = make_uncertainty_scorer("calibration_error")
rejection_scorer = make_uncertainty_scorer("rejection_ratio")
misclassification_scorer = make_uncertainty_scorer("misclassification_auroc")
