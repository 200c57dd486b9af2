"""The meta-estimator that says which rows a person should decide."""

from __future__ import annotations

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import get_config
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import check_is_fitted

from skprior._checks import check_choice, check_number, check_seed
from skprior._types import Seed
from skprior.estimators._calibration_rows import FitRows
from skprior.estimators._nesting import argument_name, check_has_distributions, needs_targets
from skprior.estimators._risks import Risk
from skprior.estimators._thresholds import threshold_for_rate
from skprior.estimators._wrapper import Wrapper
from skprior.metrics._answers import Answers, Settings, predict_ranking
from skprior.metrics._ranking import Ranking, check_ranking
from skprior.persistence import Storable


@dataclass(eq=False, repr=False)
class Deferrer(Storable, Wrapper):
    """Say which rows a person should decide: a set share, or enough to bound the risk.

    It answers for every row as ``estimator`` does, and `defer` marks the least certain. The
    threshold is set on rows that the estimator was not fitted on, and holds for new rows from the
    same source. Put a pipeline or a search inside it, since those do not forward `defer`.

    Parameters
    ----------
    estimator : estimator
        A skprior estimator, alone or in the wrappers that `skprior.predict_distribution` takes. A
        ``FrozenEstimator`` is not fitted again, and all the rows then serve to set the threshold.
    rate : float, default=None
        The share of ordinary rows to defer. Give this or ``max_risk``.
    max_risk : float, default=None
        Keep as many rows as can be while ``risk`` is at most this. If no threshold can promise
        that, every row is deferred, with a warning that says why.
    confidence_level : float, default=0.9
        The chance, over the draw of the calibration rows, that the promise of ``max_risk`` holds.
    risk : {"error_rate", "miss_rate"}, default="error_rate"
        The share of kept rows that are wrong; or the share of all rows of the class ``pos_label``
        that are kept and missed, which is the one to bound for a rare class.
    pos_label : class, default=None
        Needed for ``"miss_rate"``.
    tolerance : float or array-like of shape (n_outputs,), default=None
        Needed for a regressor's ``max_risk``. A row is wrong if any target is missed by more.
    uncertainty : {"auto", "total", "data", "knowledge"} or callable, default="auto"
        What rows are ranked by.

        - ``"auto"``: 1 - confidence for a classifier, and ``"total"`` for a regressor.
        - ``"total"``, ``"data"``: that part of ``predict_uncertainty``. Several targets' variances
          are joined by their geometric mean, so that units do not matter.
        - ``"knowledge"``: mutual information, which has no units and does not follow the noise.
          With ``rate`` it makes a novelty alarm with that rate of false alarms.
        - A function from a predicted distribution to a number for each of its rows.
    calibration_fraction : float, default=0.25
        The share of rows, or of groups, that is held out to set the threshold.
    random_state : int, RandomState or Generator, default=None
        Picks those rows, and where the search for ``max_risk`` starts.

    Attributes
    ----------
    estimator_ : estimator
        Fitted on the rows that were not held out. With ``max_risk`` they may lack a rare class.
    threshold_ : float
        Rows whose `defer_score` is above it are deferred. It is ``-inf`` if all are.
    uncertainty_ : str or callable
        The ranking that the threshold belongs to.
    deferred_share_ : float
        Of the calibration rows.
    reason_ : str or None
        Why ``rate`` or ``max_risk`` could not be met, if so.

    Examples
    --------
    >>> from skprior import Deferrer, DirichletPriorNetworkClassifier
    >>> from skprior.datasets import make_three_classes
    >>> classifier = DirichletPriorNetworkClassifier(random_state=0)
    >>> model = Deferrer(classifier, max_risk=0.1, random_state=0)
    >>> model = model.fit(*make_three_classes(1200, sigma=2, random_state=0))
    >>> model.defer([[0, 6], [80, 80]])  # a clear case, and an unfamiliar one
    array([False,  True])
    >>> model.defer_reason([[0, 6], [0, 0], [80, 80]]).tolist()
    ['', 'ambiguous', 'unfamiliar']
    """

    estimator: Any
    _: KW_ONLY
    rate: float | None = None
    max_risk: float | None = None
    confidence_level: float = 0.9
    risk: Literal["error_rate", "miss_rate"] = "error_rate"
    pos_label: Any = None
    tolerance: ArrayLike | None = None
    uncertainty: Ranking = "auto"
    calibration_fraction: float = 0.25
    random_state: Seed = None

    __metadata_request__fit: ClassVar = {"groups": True}

    def fit(
        self,
        X: Any,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        **fit_params: Any,
    ) -> Self:
        """Fit the estimator on some of the rows, and set the threshold on the others.

        Parameters
        ----------
        X : array-like
            What the estimator takes.
        y : array-like, default=None
            Not needed for the ``rate`` of an estimator that is frozen, or fits without it.
        sample_weight : array-like of shape (n_rows,), default=None
            For the estimator. Rates and risks count rows, except that those of zero weight are
            left out.
        groups : array-like of shape (n_rows,), default=None
            Rows that belong together, as exact copies do. They are held out together, and as
            evidence for ``max_risk`` a group counts once at most. They also go to the estimator,
            or to the splitter if that is a search.
        **fit_params
            For the estimator's ``fit``, such as ``X_ood``.

        Returns
        -------
        self
        """
        self._check_parameters()
        is_frozen = isinstance(self.estimator, FrozenEstimator)
        if y is None and (self.max_risk is not None or needs_targets(self.estimator)):
            raise ValueError("Deferrer requires y to be passed, but the target y is None.")
        if is_frozen and fit_params:
            raise TypeError(f"A frozen estimator is not fitted, so it cannot use {[*fit_params]}.")
        if groups is None:  # those meant for a pipeline's step bind the hold-out too
            groups = next((v for name, v in fit_params.items() if name.endswith("__groups")), None)
        rows = FitRows.check(self, X, y, sample_weight, groups)
        risk = None if self.max_risk is None else Risk.of(self, rows.outcomes)
        rng = np.random.default_rng(self.random_state)

        estimator, held = self.estimator, rows.counted
        if not is_frozen:
            # Rows of a class that training lacks are errors, and a risk has to count them.
            trained, held = rows.split(self.calibration_fraction, rng, trains_every_class=not risk)
            arguments = self._arguments(fit_params, sample_weight=sample_weight, groups=groups)
            estimator = rows.fit(clone(estimator), trained, arguments)
        X_held = rows.inputs(held)
        scores = predict_ranking(estimator, X_held, self.uncertainty)
        if risk:
            outcomes, predicted = rows.outcomes[held], estimator.predict(X_held)
            threshold = risk.threshold(outcomes, predicted, scores, rows.groups[held], rng)
        else:
            threshold = threshold_for_rate(scores, cast(float, self.rate))

        if threshold.reason:
            warnings.warn(threshold.reason, stacklevel=2)
        self.estimator_, self.uncertainty_ = estimator, self.uncertainty
        self.threshold_, self.reason_ = threshold
        self.deferred_share_ = float(np.mean(scores > self.threshold_))
        return self

    def defer_score(self, X: Any) -> NDArray[np.float64]:
        """Each row's ``uncertainty``, of shape (n_rows,). Larger means less sure."""
        check_is_fitted(self)
        return predict_ranking(self.estimator_, X, self.uncertainty_)

    def defer(self, X: Any) -> NDArray[np.bool_]:
        """True for each row that a person should decide, of shape (n_rows,)."""
        return self.defer_score(X) > self.threshold_

    def defer_reason(self, X: Any) -> NDArray[np.str_]:
        """Say why each row is deferred.

        Parameters
        ----------
        X : array-like
            What the estimator takes.

        Returns
        -------
        ndarray of str, of shape (n_rows,)
            ``""`` for a row that is kept. A deferred one is ``"unfamiliar"`` if most of its
            uncertainty is lack of knowledge, or if that is what it was ranked by; and otherwise
            ``"ambiguous"``.
        """
        check_is_fitted(self)
        answers = Answers(self, X, None, Settings())
        is_deferred, share = answers.columns(["is_deferred", "knowledge_share"]).values()
        is_unfamiliar = (share > 0.5) | (self.uncertainty_ == "knowledge")
        return np.select([~is_deferred, is_unfamiliar], ["", "unfamiliar"], "ambiguous")

    def get_metadata_routing(self) -> MetadataRouter:
        """It uses ``groups`` and ``sample_weight`` itself, and passes on what is asked for."""
        fitting = MethodMapping().add(caller="fit", callee="fit")
        router = MetadataRouter(owner=self).add_self_request(self)
        return router.add(estimator=self.estimator, method_mapping=fitting)

    def _arguments(self, fit_params: dict[str, Any], **own: Any) -> dict[str, Any]:
        """For the estimator's ``fit``."""
        given = {name: value for name, value in own.items() if value is not None}
        if get_config()["enable_metadata_routing"]:
            return dict(process_routing(self, "fit", **given, **fit_params).estimator.fit)
        names = {name: argument_name(self.estimator, name) for name in given}
        return {inner: given[name] for name, inner in names.items() if inner} | fit_params

    def _check_parameters(self) -> None:
        check_has_distributions(self.estimator)
        if (self.rate is None) == (self.max_risk is None):
            raise ValueError(
                f"Give one of rate and max_risk; got rate={self.rate}, max_risk={self.max_risk}."
            )
        aim = "rate" if self.max_risk is None else "max_risk"
        for name in (aim, "confidence_level", "calibration_fraction"):
            check_number(name, getattr(self, name), below=1)
        check_choice("risk", self.risk, ["error_rate", "miss_rate"])
        names_a_fault = self.pos_label is not None or self.tolerance is not None
        if aim == "rate" and (names_a_fault or self.risk != "error_rate"):
            raise ValueError(
                "risk, pos_label and tolerance are for max_risk; rate has no use for them."
            )
        check_ranking(self.uncertainty)
        check_seed(self.random_state)
