"""Reaching distributions through pipelines, searches and target transforms."""

import pickle

import numpy as np
import pytest
import scoringrules
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    PowerTransformer,
    QuantileTransformer,
    StandardScaler,
)

from skprior import (
    DeepEnsembleClassifier,
    NIWPriorNetworkRegressor,
    predict_distribution,
    predict_interval,
    predict_uncertainty,
)
from skprior.distributions import GaussianEnsemble
from tests.support import (
    each_estimator,
    each_regressor,
    make_problem,
    quick,
)


class UnitGaussian(RegressorMixin, BaseEstimator):
    """Predicts a unit Gaussian about X itself, so that the right answers are known."""

    def fit(self, X, y):
        self.target_shape_ = y.shape[1:]
        return self

    def predict(self, X):
        return self.predict_distribution(X).mean

    def predict_distribution(self, X):
        return GaussianEnsemble(np.reshape(X, (len(X), 1, 1, *self.target_shape_)), 1.0)


def through(centres, y=(0.2, 0.5, 0.7), **transform):
    model = TransformedTargetRegressor(UnitGaussian(), **transform).fit(y, y)
    return predict_distribution(model, centres)


@each_estimator
def test_reaches_through_nested_wrappers(cls):
    X, y = make_problem(cls)
    inner = make_pipeline(PCA(3), "passthrough", make_pipeline(quick(cls)))
    search = GridSearchCV(inner, {"pca__n_components": [2, 3]}, cv=2)
    pipeline = make_pipeline(StandardScaler(), search).fit(X, y)
    best = search.best_estimator_
    expected = best[-1][0].predict_uncertainty(best[0].transform(pipeline[0].transform(X)), "epkl")

    frozen = FrozenEstimator(pipeline)
    assert_array_equal(predict_uncertainty(frozen, X, "epkl").total, expected.total)
    assert_allclose(predict_distribution(frozen, X).uncertainty("epkl").total, expected.total)


@each_regressor
@pytest.mark.parametrize("n_outputs", [1, 2])
@pytest.mark.parametrize("transformer", [None, StandardScaler(), MinMaxScaler()])
def test_a_linear_target_transform_changes_nothing(cls, transformer, n_outputs):
    X, y = make_problem(cls)
    y = np.column_stack([1e3 * y + 1e9, X[:, 0]])[:, :n_outputs].squeeze()
    wrapped = TransformedTargetRegressor(quick(cls), transformer=transformer).fit(X, y)
    distribution, plain = predict_distribution(wrapped, X), quick(cls).fit(X, y)

    assert type(distribution) is type(plain.predict_distribution(X))
    assert_allclose(distribution.mean, wrapped.predict(X))
    assert_allclose(
        predict_uncertainty(wrapped, X).data, plain.predict_uncertainty(X).data, rtol=1e-3
    )


def test_a_log_transform_gives_the_log_normal():
    centres, y = np.array([-20.0, 0.0, 3.0]), np.array([1e-9, 0.5, 90.0])
    distribution = through(centres, func=np.log, inverse_func=np.exp)
    expected = stats.lognorm(1, scale=np.exp(centres))

    assert_allclose(distribution.interval(0.9).T, expected.interval(0.9))
    assert_allclose(distribution.cdf(y), expected.cdf(y))
    assert_allclose(distribution.logpdf(y), expected.logpdf(y))
    assert_allclose(distribution.uncertainty().total, expected.entropy())
    assert stats.kstest(distribution.sample(2000, 0)[:, 1], stats.lognorm(1).cdf).pvalue > 0.01
    assert_array_equal(distribution.cdf(-1), 0)
    with pytest.raises(ValueError, match="y = -1 has no finite density"):
        distribution.logpdf(-1)
    restored = pickle.loads(pickle.dumps(distribution[1:]))
    assert_allclose(restored.ppf(0.5), np.exp(centres[1:]))


def test_crps_behind_a_log_transform_is_close_to_the_closed_form():
    y = np.array([0.1, 1.0, 8.0])
    distribution = through(np.zeros(3), func=np.log, inverse_func=np.exp)
    assert_allclose(distribution.crps(y), scoringrules.crps_lognormal(y, 0.0, 1.0), rtol=0.002)


@pytest.mark.parametrize(
    "ask",
    [
        lambda d: d.mean,
        lambda d: d.std,
        lambda d: d.covariance,
        lambda d: d.uncertainty("variance"),
    ],
)
def test_moments_behind_a_non_linear_transform_are_refused(ask):
    with pytest.raises(ValueError, match="may not exist"):
        ask(through([0.0], func=np.log, inverse_func=np.exp))


def test_a_decreasing_transform_keeps_quantiles_in_order():
    distribution = through(
        [0.5], func=lambda y: -special.logit(y), inverse_func=lambda z: special.expit(-z)
    )
    assert_allclose(
        distribution.ppf([0.1, 0.8])[0], special.expit(stats.norm(-0.5).ppf([0.1, 0.8]))
    )
    assert_allclose(distribution.cdf(0.3), stats.norm(-0.5).cdf(special.logit(0.3)))


@pytest.mark.parametrize("centre", [-0.3, 0.5])
def test_mass_beyond_a_square_roots_range_sits_at_zero(centre):
    distribution = through([centre], func=np.sqrt, inverse_func=np.square)
    levels = [0.01, 0.2, 0.9]
    expected = np.maximum(stats.norm(centre).ppf(levels), 0) ** 2
    assert_allclose(distribution.ppf(levels)[0], expected, atol=1e-20)
    assert_allclose(distribution.cdf(0), stats.norm(centre).cdf(0))
    with pytest.raises(ValueError, match="no finite density"):
        distribution.logpdf(0.0)


def test_a_pole_in_the_inverse_does_not_blow_up_the_answers():
    box_cox = {
        "func": lambda y: special.boxcox(y, -1),
        "inverse_func": lambda z: special.inv_boxcox(z, -1),
    }
    distribution = through([-1.0], **box_cox)  # 2% of its mass lies beyond the pole at 1
    assert_allclose(
        distribution.ppf([0.5, 0.9, 0.999]), [[0.5, 1 / (2 - stats.norm.ppf(0.9)), 1000]]
    )
    assert distribution.crps(0.5) < 1


def test_tied_values_of_a_quantile_transform_have_no_density():
    counts = np.repeat([0.0, 1, 2, 3], 25)
    distribution = through([0.5], counts, transformer=QuantileTransformer(n_quantiles=100))
    with pytest.raises(ValueError, match="flat"):
        distribution.logpdf(1.0)


@each_regressor
@pytest.mark.parametrize(
    "transformer",
    [
        PowerTransformer("box-cox"),
        PowerTransformer(),
        QuantileTransformer(n_quantiles=50, output_distribution="normal"),
        make_pipeline(FunctionTransformer(np.log1p, np.expm1), StandardScaler()),
    ],
)
def test_scikit_learns_transformers_give_ordered_finite_answers(cls, transformer):
    X, y = make_problem(cls)
    y = np.column_stack([(y + 40) ** 2, 1 + X[:, 2]])
    model = TransformedTargetRegressor(quick(cls), transformer=transformer).fit(X, y)
    X_new = np.vstack([X[:20], 100 * X[:2]])
    distribution = predict_distribution(model, X_new)
    quantiles, inner = distribution.ppf([1e-4, 0.5, 1 - 1e-4]), model.regressor_

    assert np.isfinite(quantiles).all()
    assert (np.diff(quantiles) >= 0).all()
    medians = model.transformer_.inverse_transform(inner.predict_quantiles(X_new, [0.5])[..., 0])
    assert_allclose(quantiles[..., 1], medians)
    assert np.isfinite(distribution.logpdf(np.tile(y.mean(axis=0), (len(X_new), 1)))).all()
    u = predict_uncertainty(model, X_new)
    assert np.isfinite(u.data).all()
    assert_allclose(u.knowledge, inner.predict_uncertainty(X_new, "entropy").knowledge)


def test_target_transforms_nest():
    logged = TransformedTargetRegressor(UnitGaussian(), func=np.log, inverse_func=np.exp)
    model = TransformedTargetRegressor(
        make_pipeline(logged), func=lambda y: -y / 10, inverse_func=lambda z: -10 * z
    ).fit([1, 2], [-1.0, -2.0])
    distribution, expected = predict_distribution(model, [0.0]), stats.lognorm(1, scale=10)
    assert_allclose(distribution.ppf(0.1), -expected.ppf(0.9))
    assert_allclose(distribution.logpdf(-4.0), expected.logpdf(4.0))


def test_a_transform_that_mixes_targets_is_refused():
    y = np.random.default_rng(0).normal(size=(20, 2))
    with pytest.raises(ValueError, match="each target separately"):
        through(y, y, transformer=PCA())


def test_other_estimators_are_refused_by_name():
    X, y = make_problem(NIWPriorNetworkRegressor)
    with pytest.raises(TypeError, match="got LinearRegression"):
        predict_uncertainty(make_pipeline(PCA(), LinearRegression()).fit(X, y), X)
    with pytest.raises(ValueError, match="refit=False"):
        predict_uncertainty(GridSearchCV(LinearRegression(), {}, refit=False).fit(X, y), X)
    with pytest.raises(NotFittedError):
        predict_distribution(GridSearchCV(NIWPriorNetworkRegressor(), {}), X)


def test_intervals_come_through_wrappers_and_only_for_regressors():
    X, y = make_problem(NIWPriorNetworkRegressor)
    logged = TransformedTargetRegressor(
        quick(NIWPriorNetworkRegressor), func=np.log, inverse_func=np.exp
    )
    model = make_pipeline(StandardScaler(), logged).fit(X, np.exp(y / 10))
    expected = predict_distribution(model, X).interval(0.8)
    assert_allclose(predict_interval(model, X, confidence_level=0.8), expected)
    with pytest.raises(TypeError, match="Intervals are for regressors"):
        predict_interval(quick(DeepEnsembleClassifier).fit(X, y > 0), X)
