"""Outlier samplers, and the model of what is familiar."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from skprior import DirichletPriorNetworkClassifier
from skprior.metrics import nll_scorer
from skprior.ood import CorruptionSampler, FactorAnalysisSampler
from skprior.ood._familiarity import Familiarity
from skprior.ood._guard import Guard
from skprior.ood._synthesis import synthesise_outliers
from skprior.preprocessing import RowFeatures
from tests.support import (
    CLASSIFIERS,
    STUDENTS,
    answers,
    detection_auroc,
    every,
    fit_scaler,
    make_problem,
    quick,
)


def correlated(n_rows=4000):
    rng = np.random.default_rng(0)
    return 5 + rng.normal(size=(n_rows, 1)) * [1, -2, 1, 1] + 0.5 * rng.normal(size=(n_rows, 4))


def fit_familiarity(X, strata=None):
    scaler = fit_scaler(X)
    strata = np.zeros(len(X), dtype=int) if strata is None else strata
    features = RowFeatures.of(torch.from_numpy(scaler.transform(X, np.float32)))
    every, rng = np.ones(X.shape[1], dtype=bool), np.random.default_rng(0)
    return scaler, features, Familiarity.fit(features, every, strata, np.arange(len(X)), rng)


def prior_weight(X, X_new, strata=None):
    scaler, _, familiarity = fit_familiarity(X, strata)
    features = torch.from_numpy(scaler.transform(X_new))
    return Guard(familiarity).prior_weight(features)


def test_factor_analysis_inflates_the_covariance():
    X = correlated()
    sample = FactorAnalysisSampler(inflation=3).fit(X).sample(50_000, random_state=0)
    assert_allclose(sample.mean(axis=0), X.mean(axis=0), atol=0.05)
    assert_allclose(np.cov(sample.T), 3 * np.cov(X.T), rtol=0.1)


def test_swapping_cells_keeps_values_and_weakens_relations():
    X = correlated()
    sample = CorruptionSampler(swap_rate=0.5, noise=0).fit(X).sample(5000, random_state=0)
    assert np.isin(sample[:, 0], X[:, 0]).all()
    assert abs(np.corrcoef(sample.T)[0, 1]) < 0.75 * abs(np.corrcoef(X.T)[0, 1])


@pytest.mark.parametrize("sampler", [FactorAnalysisSampler(), CorruptionSampler()])
def test_a_seed_fixes_the_sample(sampler):
    sampler.fit(correlated())
    assert_array_equal(sampler.sample(5, random_state=1), sampler.sample(5, random_state=1))


def test_synthetic_outliers_that_land_on_the_data_are_dropped():
    X = np.random.default_rng(0).uniform(-1, 1, (2000, 2))
    (_, features, familiarity), rng = fit_familiarity(X), np.random.default_rng(0)
    outliers = synthesise_outliers([FactorAnalysisSampler()], features, familiarity, rng).source
    is_inside = (outliers.abs() < 0.95 * features.source.abs().max()).all(1)
    assert len(outliers) > 1000
    assert is_inside.float().mean() < 0.02


def test_a_users_sampler_is_used_and_left_unfitted():
    X, y = make_problem(DirichletPriorNetworkClassifier)
    near, far = FactorAnalysisSampler(), FactorAnalysisSampler(inflation=100)
    models = [quick(DirichletPriorNetworkClassifier, ood_sampler=s).fit(X, y) for s in (near, far)]
    assert not np.allclose(*(model.predict_proba(X) for model in models))
    assert not hasattr(near, "model_")


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.lognormal(0, 2, (4000, 10)),
        lambda rng: rng.normal(size=(600, 500)),
        lambda rng: (rng.random((1000, 300)) < 0.002).astype(float),
        lambda rng: rng.integers(3, size=(4000, 2)).astype(float),
    ],
    ids=["heavy tails", "wide", "rare words", "few values"],
)
def test_ordinary_new_rows_are_familiar_and_a_wild_cell_is_not(draw):
    X, X_new = np.split(draw(np.random.default_rng(0)), 2)
    assert prior_weight(X, X_new).mean() < 0.005
    X_new[np.arange(len(X_new)), np.arange(len(X_new)) % X.shape[1]] = 1e30
    assert_array_equal(prior_weight(X, X_new), 1)


@pytest.mark.parametrize("n_rows", [300, 5000])
@pytest.mark.parametrize("sentinel", [-999, 999_999])
def test_a_stray_training_row_does_not_blind_the_guard(n_rows, sentinel):
    X = np.random.default_rng(0).normal(size=(n_rows, 4))
    X[0] = sentinel
    assert_array_equal(prior_weight(X, 100 * np.vstack([np.eye(4), -np.eye(4)])), 1)


@pytest.mark.parametrize("distance", [10, 1000])
def test_a_rare_class_far_from_the_rest_is_familiar(distance):
    rng = np.random.default_rng(0)
    labels = (np.arange(40_000) % 1000 == 0).astype(int)
    X, X_new = rng.normal(size=(2, 40_000, 5)) + distance * labels[:, None]
    assert prior_weight(X, X_new[labels == 1], labels).mean() < 0.05


def ring_and_its_middle(rng):
    """Six classes on a ring in two of ten columns, the rest noise, and a new class within it."""
    labels = np.arange(2100) % 7
    centres = 6 * (labels < 6) * np.exp(2j * np.pi * labels / 6)
    X = rng.normal(size=(2100, 10))
    X[:, :2] += np.column_stack([centres.real, centres.imag])
    return X[labels < 6], labels[labels < 6], X[labels == 6]


@every(CLASSIFIERS, slow=STUDENTS)
def test_a_new_class_among_the_old_ones_is_noticed_at_little_cost(cls):
    X, y, new = ring_and_its_middle(np.random.default_rng(0))
    X_test, y_test, _ = ring_and_its_middle(np.random.default_rng(1))
    guarded, plain = (cls(random_state=0, ood_guard=on).fit(X, y) for on in (True, False))
    assert detection_auroc(guarded, X_test, new) > 0.97
    assert nll_scorer(guarded, X_test, y_test) > nll_scorer(plain, X_test, y_test) - 0.01


@pytest.mark.parametrize("n_branches", [1, 3])
def test_a_rows_answer_does_not_depend_on_its_block_or_tile(n_branches):
    X, y = make_problem(DirichletPriorNetworkClassifier)
    model = quick(DirichletPriorNetworkClassifier, n_branches=n_branches).fit(X, y)
    picks = np.random.default_rng(0).integers(len(X), size=100_008)
    assert_allclose(answers(model, X[picks]), answers(model, X)[picks], atol=1e-7)
