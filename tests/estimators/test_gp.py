"""What is particular to the Gaussian process."""

import pickle

import gpytorch
import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import cho_factor, cho_solve
from scipy.stats import multivariate_normal
from sklearn.gaussian_process import kernels

from skprior import GPRegressor
from skprior.gp import Observations, _likelihood
from skprior.gp._kernels import named_kernel
from skprior.metrics import nll_scorer
from tests.support import answers, assert_refused, coverage, make_problem


def problem(n_rows, seed=0):
    return make_problem(GPRegressor, n_rows, seed)


def in_scikit_learn(kernel, name):
    lengths = kernel.base_kernel.lengthscale[0].numpy()
    shape = kernels.Matern(lengths, nu=2.5) if name == "matern" else kernels.RBF(lengths)
    return kernel.outputscale.item() * shape


@pytest.mark.parametrize(("name", "n_rows"), [("matern", 2000), ("rbf", 300)])
def test_it_matches_a_dense_cholesky_solve_whatever_gpytorchs_settings(name, n_rows):
    (X, y), (X_new, _) = problem(n_rows), problem(200, seed=1)
    X_new = np.vstack([X_new, 1.5 * X_new])
    with gpytorch.settings.fast_pred_var(), gpytorch.settings.max_cholesky_size(10):
        model = GPRegressor(kernel=name, ood_guard=False, random_state=0).fit(X, y)
        mean, u = model.predict(X_new), model.predict_uncertainty(X_new)

    kernel, seen, new = (
        in_scikit_learn(model.kernels_[0], name),
        *map(model.kernel_input, (X, X_new)),
    )
    factor, between = cho_factor(kernel(seen) + model.noise_ * np.eye(n_rows)), kernel(seen, new)
    assert model.n_inducing_ is None
    assert_allclose(mean, y.mean() + between.T @ cho_solve(factor, y - y.mean()), atol=1e-6)
    latent = kernel.diag(new) - (between * cho_solve(factor, between)).sum(axis=0)
    assert_allclose(u.knowledge, latent, rtol=1e-6)
    assert_allclose(u.data, model.noise_[0], rtol=1e-6)


def test_the_likelihood_and_its_gradient_are_right(monkeypatch):
    monkeypatch.setattr(_likelihood, "_STRIP_ROWS", 7)
    rng = np.random.default_rng(0)
    points, unknowns, weights = (rng.uniform(0.2, 2, shape) for shape in [(20, 2), (20, 1), 20])
    y, groups = rng.normal(size=20), np.arange(20) // 3
    rows = Observations(*map(torch.tensor, (points, unknowns, y, weights, groups)))

    def by_scipy(values):
        amplitude, noise, group_noise, label_variance, *log_lengths = values
        covariance = amplitude * kernels.Matern(np.exp(log_lengths), nu=2.5)(points)
        own = noise + label_variance * unknowns[:, 0]
        covariance += np.diag(own / weights) + group_noise * (groups[:, None] == groups)
        log_density = multivariate_normal(cov=covariance).logpdf(y) + 10 * np.log(2 * np.pi)
        return (weights - 1) @ np.log(own) / 2 - log_density

    at = np.array([1.5, 0.2, 0.3, 0.4, -0.5, 0.6])
    scales, kernel = (
        torch.tensor(at[:4], requires_grad=True),
        named_kernel("matern", torch.tensor(at[4:]).exp()),
    )
    value = _likelihood.negative_log_likelihood(
        kernel, _likelihood.Variances(*scales[:3], scales[3:]), rows
    )
    value.backward()
    slopes = [(by_scipy(at + step) - by_scipy(at - step)) / 2e-6 for step in 1e-6 * np.eye(6)]
    assert value.item() == pytest.approx(by_scipy(at))
    assert_allclose(np.append(scales.grad, kernel.raw_lengthscale.grad), slopes, rtol=1e-5)


def test_each_feature_and_each_target_has_its_own_length_scale():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    model = GPRegressor(random_state=0).fit(X, np.sin(2 * X) + rng.normal(0, [0.05, 0.3], X.shape))
    first, second = (kernel.base_kernel.lengthscale[0] for kernel in model.kernels_)
    assert first[1] > 10 * first[0]
    assert second[0] > 10 * second[1]
    assert_allclose(np.sqrt(model.noise_), [0.05, 0.3], rtol=0.2)


@pytest.mark.parametrize("n_inducing", ["auto", 60])
@pytest.mark.parametrize("jitter", [0, 1e-4], ids=["exact repeats", "near repeats in groups"])
def test_repeated_rows_do_not_collapse_the_noise(jitter, n_inducing):
    (X, y), rng = problem(200), np.random.default_rng(0)
    copies = np.append(np.arange(200), rng.integers(200, size=300))
    repeated = X[copies] * (1 + jitter * rng.normal(size=(500, 4)))
    model = GPRegressor(n_inducing=n_inducing, random_state=0)
    model.fit(repeated, y[copies], groups=copies if jitter else None)
    assert np.sqrt(model.noise_) == pytest.approx(3, rel=0.2)
    assert coverage(model, *problem(1000, seed=1)) == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize(
    "arguments",
    [
        {"sample_weight": np.where(np.arange(300) < 15, 100, 1)},
        {"sample_weight": 0.95 ** np.arange(300)},
        {"groups": np.arange(300) % 2},
        {"groups": np.zeros(300)},
    ],
)
def test_uneven_weights_and_few_groups_leave_the_intervals_about_right(arguments):
    model = GPRegressor(random_state=0).fit(*problem(300), **arguments)
    assert coverage(model, *problem(1000, seed=1)) > 0.85
    assert np.sqrt(model.noise_) < 6


def test_rows_with_a_gap_get_their_own_width():
    X, y = problem(1400)
    has_gap = np.arange(1400) % 15 == 0
    X[has_gap, 1] = np.nan
    model = GPRegressor(random_state=0).fit(X[:400], y[:400])
    assert coverage(model, X[400:][has_gap[400:]], y[400:][has_gap[400:]]) > 0.8
    assert np.sqrt(model.noise_) == pytest.approx(3, rel=0.15)


def test_mean_targets_are_not_taken_for_a_labels_fingerprint():
    rng = np.random.default_rng(0)
    codes, x = rng.integers(17, size=1000), rng.normal(size=1000)
    X = pd.DataFrame({"x": x, "shop": pd.Categorical(codes)})
    y = rng.normal(size=17)[codes] * x + rng.normal(0, 0.2, 1000)
    model = GPRegressor(random_state=0).fit(X[:500], y[:500])
    assert model.score(X[500:], y[500:]) > -0.05
    assert coverage(model, X[500:], y[500:]) > 0.8


def test_a_rare_event_as_target_works():
    X, _ = problem(300)
    assert np.isfinite(answers(GPRegressor().fit(X, np.arange(300) < 2), X)).all()


def test_a_users_kernel_need_not_start_on_the_right_scale_or_be_deterministic():
    X = np.random.default_rng(0).normal(size=(400, 30))
    y, state = X[:, :5].sum(axis=1), torch.get_rng_state()
    for kernel in (gpytorch.kernels.RBFKernel(), gpytorch.kernels.RFFKernel(40)):
        model = GPRegressor(kernel=kernel, random_state=0).fit(X[:200], y[:200])
        assert model.score(X[200:], y[200:]) > 0.9
    assert torch.equal(torch.get_rng_state(), state)


def test_inducing_points_follow_the_fitc_formula():
    (X, y), (X_new, _) = problem(600), problem(50, seed=1)
    model = GPRegressor(n_inducing=15, ood_guard=False, random_state=0).fit(X, y)
    kernel, points = in_scikit_learn(model.kernels_[0], "matern"), model._process.points.numpy()
    both = model.kernel_input(np.vstack([X, X_new]))
    prior = kernel(both, points) @ np.linalg.solve(kernel(points), kernel(points, both))
    np.fill_diagonal(prior, kernel.diag(both))
    gain = np.linalg.solve(prior[:600, :600] + model.noise_ * np.eye(600), prior[:600, 600:])
    latent = prior.diagonal()[600:] - (gain * prior[:600, 600:]).sum(axis=0)
    assert_allclose(model.predict(X_new), y.mean() + gain.T @ (y - y.mean()), atol=0.01)
    assert_allclose(model.predict_uncertainty(X_new).knowledge, latent, rtol=0.01)


def test_a_long_table_gets_inducing_points_by_itself_and_learns_from_every_row(monkeypatch):
    monkeypatch.setattr("skprior.estimators._gp_fitting._USUAL_INDUCING", 200)
    monkeypatch.setattr("skprior.gp._process._LEARNING_ROW_BOUNDS", (200, 200))
    (X, y), test = problem(4001), problem(2000, seed=1)
    model, on_a_few = (GPRegressor(random_state=0).fit(X[:n], y[:n]) for n in (4001, 200))
    assert model.n_inducing_ == 200
    assert nll_scorer(model, *test) > nll_scorer(on_a_few, *test) + 0.01
    assert coverage(model, *test) == pytest.approx(0.9, abs=0.04)


def test_a_users_kernel_is_learned_stored_and_left_unchanged():
    rng = np.random.default_rng(0)
    x = np.append(rng.uniform(0, 20, 100), rng.uniform(40, 60, 100))
    X, between = np.column_stack([x, rng.normal(size=200)]), np.linspace([25, 0], [35, 0])
    kernel = gpytorch.kernels.PeriodicKernel(active_dims=[0]) + gpytorch.kernels.LinearKernel()
    unit = np.ptp(GPRegressor().fit(X, x).kernel_input(X)[:, 0]) / np.ptp(x)
    kernel.kernels[0].period_length = 1.02 * 2 * np.pi * unit
    before = pickle.dumps(kernel)

    model = GPRegressor(kernel=kernel, ood_guard=False, random_state=0)
    first = answers(model.fit(X, np.sin(x) + rng.normal(0, 0.1, 200)), between)
    assert_allclose(first[:, 0], np.sin(between[:, 0]), atol=0.1)
    assert all(map(torch.equal, kernel.parameters(), pickle.loads(before).parameters()))
    assert_array_equal(answers(pickle.loads(pickle.dumps(model)), between), first)


def test_a_users_frozen_parameters_and_priors_are_respected():
    frozen = gpytorch.kernels.RBFKernel().requires_grad_(False)
    held = gpytorch.kernels.RBFKernel(lengthscale_prior=gpytorch.priors.NormalPrior(0.7, 1e-3))
    for kernel in (frozen, held):
        fitted = GPRegressor(kernel=kernel, random_state=0).fit(*problem(100)).kernels_[0]
        assert fitted.base_kernel.lengthscale.item() == pytest.approx(0.7, abs=0.01)


@pytest.mark.parametrize(
    "settings", [{"ard_num_dims": 3}, {"active_dims": [7]}, {"batch_shape": torch.Size([2])}]
)
def test_a_kernel_that_does_not_suit_the_features_is_refused(settings):
    model = GPRegressor(kernel=gpytorch.kernels.RBFKernel(**settings))
    assert_refused(model, *problem(30), "kernel must give one number for two rows of 4 features")


def test_too_many_points_for_memory_are_refused():
    message = "at most 11,585 points.*Use n_inducing='auto', or DeepEnsembleRegressor"
    assert_refused(GPRegressor(n_inducing=10**6), *problem(12_000), message)
