"""scikit-learn's tools, with metadata routing on and off, and MAPIE's."""

import numpy as np
import pytest
import sklearn
from mapie.classification import SplitConformalClassifier
from mapie.conformity_scores import StdConformityScore
from mapie.regression import SplitConformalRegressor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.inspection import permutation_importance
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_validate
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from skprior import DeepEnsembleRegressor, DirichletPriorNetworkClassifier, predict_uncertainty
from skprior.datasets import make_heteroscedastic
from skprior.metrics import nll_scorer
from tests.support import (
    NETWORKS,
    REGRESSORS,
    answers,
    each,
    each_classifier,
    each_estimator,
    fitted_on_a_frame,
    make_frame,
    make_problem,
    quick,
)

WEIGHTS = 1.0 + np.arange(600) % 3


@pytest.fixture(params=[False, True], ids=["routing off", "routing on"])
def routing(request):
    with sklearn.config_context(enable_metadata_routing=request.param):
        yield request.param


def weighted(cls, routing, **parameters):
    model = quick(cls, **parameters)
    return model.set_fit_request(sample_weight=True) if routing else model


def scorer(routing):
    return nll_scorer.set_score_request(sample_weight=False) if routing else nll_scorer


@each_estimator
@pytest.mark.parametrize("output", ["default", "pandas", "sparse"])
def test_a_pipeline_with_a_column_transformer(cls, routing, output):
    X, y = make_frame(cls)
    scaler = StandardScaler().set_fit_request(sample_weight=False) if routing else StandardScaler()
    if output == "sparse":
        steps = [("scale", scaler, ["size"]), ("encode", OneHotEncoder(), ["colour", "grade"])]
        columns = ColumnTransformer(steps, sparse_threshold=1)
    else:
        columns = ColumnTransformer([("scale", scaler, ["size"])], remainder="passthrough")
        columns.set_output(transform=output)
        X = X.astype({"count": float})
    pipeline = Pipeline([("columns", columns), ("model", weighted(cls, routing))])
    pipeline.fit(X, y, **{"sample_weight" if routing else "model__sample_weight": WEIGHTS})

    table = columns.transform(X)
    by_hand = quick(cls).fit(table, y, WEIGHTS)
    assert_array_equal(pipeline.predict(X), by_hand.predict(table))
    assert_array_equal(
        predict_uncertainty(pipeline, X).data, by_hand.predict_uncertainty(table).data
    )
    assert pipeline.score(X, y) > 0.4


def test_a_search_in_two_processes():
    for cls in (DirichletPriorNetworkClassifier, DeepEnsembleRegressor):
        (X, y), grid = make_frame(cls), {"learning_rate": [1e-6, 0.03]}
        serial, parallel = (
            GridSearchCV(quick(cls), grid, scoring=nll_scorer, cv=2, n_jobs=n_jobs).fit(X, y)
            for n_jobs in (1, 2)
        )
        assert parallel.best_params_ == {"learning_rate": 0.03}
        assert_allclose(*(search.cv_results_["mean_test_score"] for search in (parallel, serial)))


@each_estimator
def test_cross_validation_passes_on_weights_and_groups(cls, routing):
    (X, y), groups = make_frame(cls), np.arange(600) // 4
    model = weighted(cls, routing).set_fit_request(groups=True) if routing else quick(cls)
    result = cross_validate(
        model,
        X,
        y,
        cv=GroupKFold(2) if routing else KFold(2),
        scoring=scorer(routing),
        params={"sample_weight": WEIGHTS, "groups": groups},
        return_estimator=True,
        return_indices=True,
    )
    train, test = (result["indices"][part][0] for part in ("train", "test"))
    by_hand = quick(cls).fit(X.iloc[train], y[train], WEIGHTS[train], groups=groups[train])
    assert_array_equal(answers(result["estimator"][0], X), answers(by_hand, X))
    assert result["test_score"][0] == nll_scorer(by_hand, X.iloc[test], y[test])


@each(NETWORKS)
def test_outliers_as_many_as_the_rows_are_transformed_in_cross_validation(cls):
    X, y = make_problem(cls)
    with sklearn.config_context(enable_metadata_routing=True):
        steps = [("scale", StandardScaler()), ("model", quick(cls).set_fit_request(X_ood=True))]
        pipeline = Pipeline(steps, transform_input=["X_ood"])
        settings = {"cv": KFold(2), "params": {"X_ood": 3 * X}, "return_estimator": True}
        fitted = cross_validate(pipeline, X, y, **settings)["estimator"][0]
    rows, outliers = (fitted[0].transform(own[150:]) for own in (X, 3 * X))
    by_hand = quick(cls).fit(rows, y[150:], X_ood=outliers)
    assert_array_equal(answers(fitted[-1], rows), answers(by_hand, rows))


@each_classifier
def test_calibrated_classifier_cv(cls, routing):
    (X, y), (X_test, y_test) = make_frame(cls), make_frame(cls, seed=1)
    model = CalibratedClassifierCV(weighted(cls, routing, max_epochs=60), cv=2)
    model.fit(X, y, sample_weight=WEIGHTS)
    assert log_loss(y_test, model.predict_proba(X_test)) < 0.5


@each_estimator
def test_permutation_importance_finds_the_columns_that_matter(cls, routing):
    fit = fitted_on_a_frame(cls)
    result = permutation_importance(
        fit.model, fit.X_test, fit.y_test, scoring=nll_scorer, n_repeats=2, random_state=0
    )
    assert set(fit.X.columns[result.importances_mean.argsort()[-3:]]) == {"size", "colour", "day"}


@each(NETWORKS, REGRESSORS)
def test_mapies_conformal_intervals_follow_our_standard_deviations(cls):
    training, calibration, (X, y) = (make_heteroscedastic(1000, random_state=s) for s in range(3))
    model = quick(cls, max_epochs=30).fit(*training)
    conformal = SplitConformalRegressor(model, 0.8, conformity_score=StdConformityScore())
    _, intervals = conformal.conformalize(*calibration).predict_interval(X)
    low, high = intervals[..., 0].T
    assert np.mean((low <= y) & (y <= high)) == pytest.approx(0.8, abs=0.05)
    assert np.corrcoef(high - low, model.predict(X, return_std=True)[1])[0, 1] > 0.95


@each_classifier
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")  # MAPIE tries an array
def test_mapies_conformal_sets_cover_as_stated(cls):
    fit, calibration = fitted_on_a_frame(cls), make_frame(cls, seed=2)
    conformal = SplitConformalClassifier(fit.model, 0.97).conformalize(*calibration)
    _, sets = conformal.predict_set(fit.X_test)
    assert sets[np.arange(len(sets)), fit.y_test, 0].mean() == pytest.approx(0.97, abs=0.025)
    assert sets.sum(axis=1).mean() < 1.5
