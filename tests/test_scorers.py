"""nll_scorer and crps_scorer."""

import numpy as np
import pytest
import scoringrules
import sklearn
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.compose import TransformedTargetRegressor
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skprior import DeepEnsembleRegressor, NIWPriorNetworkRegressor
from skprior.metrics import crps_scorer, nll_scorer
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
