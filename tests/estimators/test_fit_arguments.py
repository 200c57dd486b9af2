"""sample_weight, groups, X_val, X_ood, and the parameters about outliers."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from skprior.metrics import nll_scorer
from skprior.ood import FactorAnalysisSampler
from tests.support import (
    CLASSIFIERS,
    INCREMENTAL,
    NETWORKS,
    REGRESSORS,
    answers,
    assert_refused,
    coverage,
    detection_auroc,
    each,
    each_classifier,
    each_estimator,
    each_regressor,
    every,
    make_problem,
    quick,
)


@each_estimator
def test_weights_tilt_the_answer(cls):
    X = np.random.default_rng(0).normal(size=(1000, 2))
    y = np.arange(1000) % 2
    model = quick(cls, max_epochs=20).fit(X, y, sample_weight=np.where(y, 4, 1))
    expected_y = model.predict_proba(X)[:, 1] if cls in CLASSIFIERS else model.predict(X)
    assert expected_y.mean() == pytest.approx(0.8, abs=0.05)


@each_estimator
def test_rows_of_zero_weight_have_no_effect(cls):
    X, y = make_problem(cls)
    junk = np.arange(len(X)) % 5 == 0
    X[junk], y[junk] = 1e6, 77
    weighted = quick(cls).fit(X, y, sample_weight=np.where(junk, 0, 1e-8))
    assert_array_equal(answers(weighted, X), answers(quick(cls).fit(X[~junk], y[~junk]), X))


@each_estimator
@pytest.mark.parametrize("jitter", [0, 1e-3], ids=["exact repeats", "near repeats in groups"])
def test_repeated_rows_do_not_make_the_model_overconfident(cls, jitter):
    rng = np.random.default_rng(0)
    X, y = make_problem(cls, 80)
    y = rng.permutation(y)  # so that all there is to do is memorise
    copies = np.repeat(np.arange(80), 8)
    X_train = X[copies] * (1 + jitter * rng.normal(size=(len(copies), 4)))
    model = quick(cls, hidden_layer_sizes=(64, 64), max_epochs=60)
    model.fit(X_train, y[copies], groups=copies.astype(str) if jitter else None)

    X_test, y_test = make_problem(cls, 1000, seed=1)
    ignorance = (
        np.log(3) if cls in CLASSIFIERS else np.log(y_test.std() * np.sqrt(2 * np.pi * np.e))
    )
    assert -nll_scorer(model, X_test, rng.permutation(y_test)) < ignorance + 0.25


@each_regressor
def test_a_few_groups_with_their_own_offsets_give_wide_enough_intervals(cls):
    def draw(n_groups, rng):
        groups = np.repeat(np.arange(n_groups), 50)
        X = rng.normal(size=(n_groups, 3))[groups] + 0.3 * rng.normal(size=(len(groups), 3))
        return X, X[:, 0] + rng.normal(size=n_groups)[groups] + rng.normal(0, 0.3, len(X)), groups

    X_new, y_new, _ = draw(100, np.random.default_rng(99))
    fits = (draw(8, np.random.default_rng(seed)) for seed in range(10))
    models = (quick(cls, max_epochs=30).fit(X, y, groups=groups) for X, y, groups in fits)
    assert np.mean([coverage(model, X_new, y_new) for model in models]) > 0.85


@each(NETWORKS, REGRESSORS)
def test_validation_rows_set_the_calibration(cls):
    X, y = make_problem(cls, 600)
    X_val, y_val = make_problem(cls, 600, seed=1)
    y_val += np.random.default_rng(2).normal(0, 8, 600)
    model = quick(cls, max_epochs=20).fit(X, y, X_val=X_val, y_val=y_val)
    assert np.median(model.predict(X, return_std=True)[1]) == pytest.approx(np.hypot(3, 8), rel=0.2)


@each_classifier
def test_validation_labels_set_the_calibration(cls):
    X, y = make_problem(cls, 600)
    X_val, y_val = make_problem(cls, 600, seed=1)
    y_val[::2] = np.random.default_rng(2).integers(3, size=300)
    plain, validated = (
        quick(cls, max_epochs=20).fit(X, y, **extra)
        for extra in ({}, {"X_val": X_val, "y_val": y_val})
    )
    assert nll_scorer(plain, X_val, y_val) < -np.log(3) < nll_scorer(validated, X_val, y_val) - 0.05


@every(NETWORKS)
@pytest.mark.parametrize(
    "sampler", ["auto", pytest.param(FactorAnalysisSampler(), marks=pytest.mark.exhaustive)]
)
def test_rows_like_the_real_outliers_become_unfamiliar(cls, sampler):
    X, y = make_problem(cls, 1600)
    in_gap, in_middle = np.abs(X[:, 0]) < 0.3, np.abs(X[:, 0]) < 0.2
    outliers, unseen = np.array_split(X[in_middle], 2)
    model = quick(cls, hidden_layer_sizes=(64,), max_epochs=40, ood_sampler=sampler)

    def auroc(**extra):
        model.fit(X[~in_gap], y[~in_gap], **extra)
        return detection_auroc(model, X[~in_gap], unseen, "entropy")

    assert auroc() < 0.9
    assert auroc(X_ood=outliers) > 0.95


@each(NETWORKS)
def test_a_pipeline_can_transform_validation_rows_and_outliers(cls):
    (X, y), (X_val, y_val) = make_problem(cls), make_problem(cls, 50, seed=1)
    X_ood = 3 * X_val
    with sklearn.config_context(enable_metadata_routing=True):
        model = quick(cls).set_fit_request(X_val=True, y_val=True, X_ood=True)
        steps = [("scale", StandardScaler()), ("model", model)]
        pipeline = Pipeline(steps, transform_input=["X_val", "X_ood"])
        pipeline.fit(X, y, X_val=X_val, y_val=y_val, X_ood=X_ood)
    scale = pipeline[0].transform
    by_hand = quick(cls).fit(scale(X), y, X_val=scale(X_val), y_val=y_val, X_ood=scale(X_ood))
    assert_array_equal(answers(pipeline[-1], scale(X)), answers(by_hand, scale(X)))


@each_estimator
@pytest.mark.parametrize(
    ("name", "ood_ignore", "is_ignored"),
    [
        ("order_id", "auto", True),
        ("order_id", None, False),
        ("day", "auto", False),
        ("day", ["day"], True),
        ("day", [4], True),
    ],
)
def test_ignored_columns_do_not_make_rows_unfamiliar(cls, name, ood_ignore, is_ignored):
    X, y = make_problem(cls)
    frame = pd.DataFrame(X, columns=list("abcd")).assign(**{name: np.arange(len(X))})
    model = quick(cls, ood_ignore=ood_ignore).fit(frame, y)
    later, latest = frame.assign(**{name: 10_000}), frame.assign(**{name: len(X) - 1})
    if is_ignored:
        assert_allclose(answers(model, later), answers(model, latest))
    else:
        assert detection_auroc(model, frame, later) > 0.99
    assert detection_auroc(model, frame, frame.assign(a=1e3)) > 0.99


@each_estimator
def test_every_column_may_be_ignored(cls):
    X, y = make_problem(cls)
    assert np.isfinite(answers(quick(cls, ood_ignore=[0, 1, 2, 3]).fit(X, y), 1e9 * X)).all()


@each_estimator
@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ({}, {"sample_weight": [1, -1] * 10}, "sample_weight must not be negative; row 1"),
        ({}, {"sample_weight": [0] * 20}, "all zero"),
        ({}, {"sample_weight": [1, 1] + [0] * 18}, "at least 3 rows"),
        ({}, {"sample_weight": [np.nan] * 20}, "sample_weight.*NaN"),
        ({}, {"sample_weight": 2.0}, "sample_weight must have shape"),
        ({}, {"groups": [1, 2]}, "groups"),
        ({"ood_ignore": ["age"]}, {}, "'age'"),
        ({"ood_ignore": [4]}, {}, "4 columns"),
    ],
)
def test_bad_arguments_are_refused_and_leave_it_unfitted(cls, parameters, arguments, message):
    assert_refused(quick(cls, **parameters), *make_problem(cls, 20), message, **arguments)


@each(NETWORKS)
@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ({}, {"X_val": np.ones((2, 4))}, "together"),
        ({}, {"X_val": np.ones((2, 3)), "y_val": [0, 1]}, "X_val.*3 features"),
        ({}, {"X_val": np.ones((2, 4)), "y_val": [[0, 1], [1, 0]]}, "y_val"),
        ({}, {"X_ood": np.ones((2, 3))}, "X_ood.*3 features"),
        ({"device": "cuda:99"}, {}, "cuda:99"),
    ],
)
def test_so_are_those_that_only_networks_take(cls, parameters, arguments, message):
    assert_refused(quick(cls, **parameters), *make_problem(cls, 20), message, **arguments)


@each(INCREMENTAL)
@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ({}, {"groups": [1] * 20}, "at least 2 groups"),
        ({"ood_weight": 0}, {"X_ood": np.ones((2, 4))}, "ood_weight is 0"),
    ],
)
def test_so_are_those_that_rule_out_a_hold_out_or_outliers(cls, parameters, arguments, message):
    assert_refused(quick(cls, **parameters), *make_problem(cls, 20), message, **arguments)


@each_classifier
def test_a_validation_label_must_be_a_known_class(cls):
    X, y = make_problem(cls)
    with pytest.raises(ValueError, match="y_val has a class that y lacks: 9"):
        quick(cls).fit(X, y, X_val=X[:2], y_val=[0, 9])
