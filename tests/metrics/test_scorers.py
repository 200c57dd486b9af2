"""The scorers."""

import pickle

import numpy as np
import pytest
import scoringrules
import sklearn
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skprior import (
    DeepEnsembleRegressor,
    DirichletPriorNetworkClassifier,
    NIWPriorNetworkRegressor,
    metrics,
)
from skprior.metrics import crps_scorer, make_uncertainty_scorer, nll_scorer
from tests.support import (
    NETWORKS,
    REGRESSORS,
    each,
    each_classifier,
    each_regressor,
    make_problem,
    quick,
)

WEIGHTS = np.arange(300) % 3


@each_classifier
def test_nll_is_scikit_learns_log_loss(cls):
    X, codes = make_problem(cls)
    y = np.array(["z", "a", "m"])[codes]
    model = make_pipeline(StandardScaler(), quick(cls)).fit(X, y)
    expected = log_loss(y, model.predict_proba(X), sample_weight=WEIGHTS)
    assert nll_scorer(model, X, y, WEIGHTS) == pytest.approx(-expected)
    assert nll_scorer(model, X[:1], ["unseen"]) == pytest.approx(np.log(np.finfo(float).eps))
    with pytest.raises(TypeError, match="for regressors"):
        crps_scorer(model, X, y)


def test_scores_of_a_gaussian_match_other_libraries():
    X, y = make_problem(DeepEnsembleRegressor)
    model = quick(DeepEnsembleRegressor, n_members=1, n_components=1, ood_guard=False).fit(X, y)
    mean, std = model.predict(X, return_std=True)
    assert nll_scorer(model, X, y) == pytest.approx(stats.norm.logpdf(y, mean, std).mean())
    assert crps_scorer(model, X, y) == pytest.approx(-scoringrules.crps_normal(y, mean, std).mean())


@each_regressor
def test_no_target_dominates_crps(cls):
    X, y = make_problem(cls)
    y = np.column_stack([y, X[:, 0]])
    plain, stretched = (crps_scorer(quick(cls).fit(X, t), X, t) for t in (y, y * [1, 1e9]))
    assert stretched == pytest.approx(plain, rel=1e-3)
    model, rows = quick(cls).fit(X, y), np.arange(300).repeat(WEIGHTS)
    assert crps_scorer(model, X, y, WEIGHTS) == pytest.approx(crps_scorer(model, X[rows], y[rows]))
    with pytest.warns(UndefinedMetricWarning, match="no target varies"):
        assert np.isnan(crps_scorer(model, X[:1], y[:1]))


@each(NETWORKS)
def test_a_search_by_nll_finds_the_better_candidate(cls):
    grid = {"learning_rate": [1e-6, 0.02]}
    search = GridSearchCV(quick(cls), grid, scoring=nll_scorer, cv=2, error_score="raise")
    assert search.fit(*make_problem(cls)).best_params_ == {"learning_rate": 0.02}


@each(NETWORKS, REGRESSORS)
def test_a_weighted_search_by_both_works_behind_a_log_transform(cls):
    X, y = make_problem(cls)
    search = GridSearchCV(
        TransformedTargetRegressor(quick(cls), func=np.log, inverse_func=np.exp),
        {"regressor__learning_rate": [1e-6, 0.02]},
        scoring={"nll": nll_scorer, "crps": crps_scorer},
        refit="crps",
        cv=2,
        error_score="raise",
    ).fit(X, np.exp(y / 10), sample_weight=WEIGHTS)
    for name in ["nll", "crps"]:
        assert list(search.cv_results_[f"rank_test_{name}"]) == [2, 1]


def test_weights_can_be_routed_to_a_scorer():
    X, y = make_problem(NIWPriorNetworkRegressor)
    model = quick(NIWPriorNetworkRegressor)
    expected = [
        crps_scorer(model.fit(X[train], y[train]), X[test], y[test], WEIGHTS[test])
        for train, test in KFold(2).split(X)
    ]
    with sklearn.config_context(enable_metadata_routing=True):
        scores = cross_val_score(
            model.set_fit_request(sample_weight=False),
            X,
            y,
            scoring=crps_scorer.set_score_request(sample_weight=True),
            params={"sample_weight": WEIGHTS},
            cv=2,
        )
    assert_allclose(scores, expected)


def test_each_classifier_scorer_is_its_metric_through_a_pipeline():
    X, codes = make_problem(DirichletPriorNetworkClassifier)
    y = np.where(codes == 1, "yes", "no")
    model = make_pipeline(StandardScaler(), quick(DirichletPriorNetworkClassifier)).fit(X, y)
    proba, predicted, weighted = (
        model.predict_proba(X),
        model.predict(X),
        {"sample_weight": WEIGHTS},
    )
    ranked, scored = (y, predicted, 1 - proba.max(axis=1)), (y, proba[:, 1])
    found = metrics.misclassification_detection(*ranked, **weighted)
    expected = {
        "calibration_error": -metrics.class_calibration_error(y, proba, **weighted),
        "rejection_ratio": metrics.rejection_ratio(*ranked, **weighted),
        "misclassification_auroc": found.auroc,
        "misclassification_aupr": found.aupr,
        "misclassification_fpr95": -found.fpr95,
        "equal_error_rate": -metrics.equal_error_rate(*scored, **weighted),
        "normalized_cross_entropy": metrics.normalized_cross_entropy(*scored, **weighted),
        "auroc_rejection_ratio": metrics.rejection_ratio(
            *scored, ranked[2], metric="auroc", **weighted
        ),
    }
    scores = {name: make_uncertainty_scorer(name)(model, X, y, WEIGHTS) for name in expected}
    assert scores == pytest.approx(expected)


def test_each_regressor_scorer_is_its_metric_and_can_be_pickled():
    X, y = make_problem(NIWPriorNetworkRegressor)
    model = quick(NIWPriorNetworkRegressor).fit(X, y)
    distribution, X_ood = model.predict_distribution(X), 1.5 * X[:50]
    knowledge = [model.predict_uncertainty(own, "entropy").knowledge for own in (X, X_ood)]

    def ratio(uncertainty):
        return metrics.rejection_ratio(y, distribution.mean, uncertainty, metric="squared_error")

    pairs = [
        (metrics.interval_scorer, -metrics.interval_score(y, distribution.interval(0.9))),
        (
            make_uncertainty_scorer("interval_score", confidence_level=0.5),
            -metrics.interval_score(y, distribution.interval(0.5), confidence_level=0.5),
        ),
        (metrics.calibration_scorer, -metrics.interval_calibration_error(distribution.cdf(y))),
        (metrics.rejection_scorer, ratio(distribution.std)),
        (make_uncertainty_scorer("rejection_ratio", uncertainty="knowledge"), ratio(knowledge[0])),
        (
            make_uncertainty_scorer("outlier_fpr95", X_ood=X_ood),
            -metrics.outlier_detection(*knowledge).fpr95,
        ),
    ]
    for scorer, expected in pairs:
        assert pickle.loads(pickle.dumps(scorer))(model, X, y) == pytest.approx(expected)
    by_noise = make_uncertainty_scorer("outlier_auroc", X_ood=X_ood, uncertainty="data")
    noise = (model.predict_uncertainty(own).data for own in (X, X_ood))
    assert by_noise(model, X) == pytest.approx(metrics.outlier_detection(*noise).auroc)
    assert (by_noise.__name__, crps_scorer.__name__) == ("outlier_auroc", "neg_crps")
    with pytest.raises(TypeError, match="for classifiers"):
        metrics.misclassification_scorer(model, X, y)


@pytest.mark.parametrize(
    ("figure", "options", "message"),
    [
        ("coverage", {}, "figure must be one of"),
        ("outlier_auroc", {}, "X_ood is needed"),
        ("nll", {"X_ood": [[0]]}, "only for those"),
        ("rejection_ratio", {"uncertainty": "entropy"}, "uncertainty must be one of"),
        ("interval_score", {"confidence_level": 90}, "confidence_level must be"),
    ],
)
def test_a_scorer_that_cannot_work_is_refused_before_any_search(figure, options, message):
    with pytest.raises(ValueError, match=message):
        make_uncertainty_scorer(figure, **options)
