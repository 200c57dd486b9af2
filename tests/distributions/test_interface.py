"""What all distributions promise, whatever their family."""

import pickle
from dataclasses import FrozenInstanceError, fields

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from skprior.distributions import (
    CategoricalEnsemble,
    Dirichlet,
    GaussianEnsemble,
    NormalInverseWishart,
)

N_ROWS = 5
MEASURES = ["entropy", "variance", "epkl"]
TARGET_SHAPES = [(), (1,), (2,)]


def make_dirichlet(rng, target_shape=()):
    return Dirichlet(rng.lognormal(0, 3, (N_ROWS, 3)))


def make_categorical(rng, target_shape=()):
    return CategoricalEnsemble(rng.normal(0, 5, (N_ROWS, 4, 3)), rng.random(N_ROWS))


def make_niw(rng, target_shape=()):
    k = int(np.prod(target_shape))
    tril = np.tril(rng.lognormal(size=(N_ROWS, k, k)))
    loc, (kappa, surplus) = (
        rng.normal(size=(N_ROWS, *target_shape)),
        rng.lognormal(size=(2, N_ROWS)),
    )
    return NormalInverseWishart(loc, tril, kappa, k + 8 + surplus)


def make_gaussian(rng, target_shape=()):
    shape, k = (N_ROWS, 3, 2, *target_shape), int(np.prod(target_shape))
    return GaussianEnsemble(
        rng.normal(size=shape),
        rng.lognormal(0, 0.5, shape),
        rng.normal(size=shape[:3]),
        correlation=0.6 + 0.4 * np.eye(k),
        prior_weight=rng.random(N_ROWS) / 2,
    )


FAMILIES = [make_dirichlet, make_categorical, make_niw, make_gaussian]


@pytest.fixture(params=FAMILIES)
def distribution(request):
    return request.param(np.random.default_rng(0))


@pytest.fixture(params=TARGET_SHAPES)
def target_shape(request):
    return request.param


@pytest.fixture(params=[make_niw, make_gaussian])
def regression(request, target_shape):
    return request.param(np.random.default_rng(0), target_shape)


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(
    st.sampled_from(FAMILIES),
    st.sampled_from(TARGET_SHAPES),
    st.sampled_from(MEASURES),
    st.integers(0, 2**32),
)
def test_total_is_data_plus_non_negative_knowledge(make, shape, measure, seed):
    u = make(np.random.default_rng(seed), shape).uncertainty(measure)
    assert u.total.dtype == np.float64
    assert np.isfinite(u.total).all()
    assert (u.knowledge >= 0).all()
    assert_array_equal(u.total, u.data + u.knowledge)


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize(
    "rows", [2, -1, slice(1, 4), slice(0), [4, 0, 0], np.arange(N_ROWS) % 2 == 0]
)
def test_indexing_picks_rows(distribution, rows, measure):
    expected = np.atleast_1d(distribution.uncertainty(measure).total[rows])
    assert len(distribution[rows]) == len(expected)
    assert_allclose(distribution[rows].uncertainty(measure).total, expected)


def test_stays_equal_and_immutable_through_pickle(distribution):
    restored = pickle.loads(pickle.dumps(distribution))
    assert_array_equal(restored.uncertainty().total, distribution.uncertainty().total)
    name = fields(restored)[0].name
    with pytest.raises(FrozenInstanceError):
        setattr(restored, name, None)
    with pytest.raises(ValueError, match="read-only"):
        getattr(restored, name)[0] = 1


def test_does_not_share_the_callers_array():
    concentration = np.ones((1, 2))
    distribution = Dirichlet(concentration)
    concentration[0, 0] = 9
    assert_array_equal(distribution.proba, [[0.5, 0.5]])


def test_answers_are_shaped_like_y(regression, target_shape):
    y = np.zeros((N_ROWS, *target_shape))
    for answer in [regression.mean, regression.std, regression.cdf(y), regression.crps(y)]:
        assert answer.shape == y.shape
    assert regression.uncertainty().total.shape == regression.ppf(0.5).shape == y.shape
    assert regression.logpdf(y).shape == regression.uncertainty("entropy").total.shape == (N_ROWS,)
    assert regression.covariance.shape == (N_ROWS, y[0].size, y[0].size)
    assert regression.ppf([0.1, 0.5, 0.9]).shape == (*y.shape, 3)
    assert regression.interval().shape == (*y.shape, 2)
    assert regression.sample(7, random_state=0).shape == (7, *y.shape)


def test_quantiles_invert_the_cdf(regression):
    for level in [0.001, 0.3, 0.95]:
        assert_allclose(regression.cdf(regression.ppf(level)), level, rtol=1e-7)


def test_samples_follow_the_distribution_and_rows_are_independent(regression):
    draws = regression.sample(300_000, random_state=0).reshape(300_000, N_ROWS, -1)
    levels = regression[[0] * 20_000].cdf(draws[:20_000, 0]).reshape(20_000, -1)
    assert stats.kstest(levels[:, -1], "uniform").pvalue > 0.01
    assert_allclose(np.atleast_2d(np.cov(draws[:, 0].T)), regression.covariance[0], rtol=0.06)
    assert abs(np.corrcoef(np.abs(draws[:, 0, 0]), np.abs(draws[:, 1, 0]))[0, 1]) < 0.02
    assert_array_equal(regression.sample(3, random_state=1), regression.sample(3, random_state=1))


def test_rescaling_changes_only_the_units(regression, target_shape):
    scale = np.array([-1e3, 0.01])[: int(np.prod(target_shape))]
    rescaled, y = regression.rescaled(scale, 7.0), regression.sample(1, random_state=0)[0]
    assert_allclose(rescaled.mean, scale * regression.mean + 7)
    assert_allclose(rescaled.covariance, regression.covariance * np.outer(scale, scale))
    assert_allclose(rescaled.logpdf(scale * y + 7), regression.logpdf(y) - np.log(abs(scale)).sum())


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda d: d.uncertainty("mutual"), "measure must be one of"),
        (lambda d: d.ppf([0.5, 1.0]), "strictly between 0 and 1"),
        (lambda d: d.interval(90), "confidence_level"),
        (lambda d: d.logpdf(np.zeros(N_ROWS + 1)), "y must be one number or have shape"),
        (lambda d: d.cdf(np.nan), "finite"),
        (lambda d: d.sample(-1), "size"),
    ],
)
def test_bad_questions_are_refused(regression, ask, message):
    with pytest.raises(ValueError, match=message):
        ask(regression)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Dirichlet([1, 2]), "shape"),
        (lambda: Dirichlet([[0, 2]]), "positive"),
        (lambda: Dirichlet([[np.nan, 2]]), "finite"),
        (lambda: CategoricalEnsemble([[[0, 0]]], prior_weight=2), "between 0 and 1"),
        (lambda: NormalInverseWishart([0], [[[1]]], kappa=1, nu=2), "nu must exceed"),
        (lambda: NormalInverseWishart([[0, 0]], [[[2, 1], [1, 2]]], 1, 5), "lower triangular"),
        (lambda: GaussianEnsemble([[[0]]], scale=0), "positive"),
        (lambda: GaussianEnsemble([[[0]]], scale=[1, 2]), "scale must have shape"),
        (lambda: GaussianEnsemble([[[[0, 0]]]], 1, correlation=[[1, 2], [2, 1]]), "definite"),
    ],
)
def test_impossible_parameters_are_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build()
