"""Every closed form of the NIW, against SciPy, scoringrules or seeded sampling."""

import numpy as np
import pytest
import scoringrules
import torch
from numpy.testing import assert_allclose
from scipy import special, stats

from skprior.distributions import NormalInverseWishart
from skprior.distributions._regression import PRIOR_STD
from skprior.distributions.formulas import niw

LOC = np.array([1.0, -2.0])
SCATTER = np.array([[8.0, 3.0], [3.0, 5.0]])
KAPPA, NU = 3.0, 12.0
N_DRAWS = 200_000

DISTRIBUTION = NormalInverseWishart([LOC], [np.linalg.cholesky(SCATTER)], KAPPA, NU)
STUDENT = stats.multivariate_t(LOC, SCATTER * (KAPPA + 1) / (KAPPA * (NU - 1)), df=NU - 1)
MARGINALS = stats.t(NU - 1, LOC, np.sqrt(STUDENT.shape.diagonal()))


@pytest.fixture(scope="module")
def draws():
    """Means and covariances."""
    rng = np.random.default_rng(0)
    covariance = stats.invwishart(NU, SCATTER).rvs(N_DRAWS, random_state=rng)
    noise = np.linalg.cholesky(covariance / KAPPA) @ rng.normal(size=(N_DRAWS, 2, 1))
    return LOC + noise[..., 0], covariance


def as_torch_gaussians(mean, covariance):
    return torch.distributions.MultivariateNormal(torch.tensor(mean), torch.tensor(covariance))


def log_density(draws, loc, scatter, kappa, nu):
    mean, covariance = (values[:20_000] for values in draws)
    of_mean = as_torch_gaussians(loc, covariance / kappa).log_prob(torch.tensor(mean)).numpy()
    return of_mean + stats.invwishart(nu, scatter).logpdf(covariance.T)


def test_variances_match_sampling(draws):
    mean, covariance = draws
    u = DISTRIBUTION.uncertainty("variance")
    assert_allclose(u.data[0], covariance.mean(0).diagonal(), rtol=0.01)
    assert_allclose(u.knowledge[0], mean.var(0), rtol=0.01)
    assert_allclose(DISTRIBUTION.covariance[0], covariance.mean(0) + np.cov(mean.T), rtol=0.01)
    assert_allclose(DISTRIBUTION.std[0], MARGINALS.std())
    assert_allclose(DISTRIBUTION.scatter[0], SCATTER)


def test_entropies_match_scipy_and_sampling(draws):
    u = DISTRIBUTION.uncertainty("entropy")
    assert_allclose(u.total, STUDENT.entropy())
    assert_allclose(u.data, as_torch_gaussians(*draws).entropy().mean(), rtol=0.002)


def test_expected_pairwise_kl_matches_sampling(draws):
    others = (np.roll(values, 1, axis=0) for values in draws)
    kl = torch.distributions.kl_divergence(as_torch_gaussians(*draws), as_torch_gaussians(*others))
    u = DISTRIBUTION.uncertainty("epkl")
    assert_allclose(u.knowledge, kl.mean(), rtol=0.01)
    assert_allclose(u.data, DISTRIBUTION.uncertainty("entropy").data)


def test_differential_entropy_matches_sampling(draws):
    expected = -log_density(draws, LOC, SCATTER, KAPPA, NU).mean()
    assert_allclose(DISTRIBUTION.differential_entropy, expected, atol=0.05)


def test_reverse_kl_matches_sampling_once_the_normaliser_is_added(draws):
    loc, scatter, kappa, nu = np.array([0.5, -1.0]), np.array([[4.0, 1], [1, 6]]), 1.5, 7.0
    log_ratio = log_density(draws, LOC, SCATTER, KAPPA, NU) - log_density(
        draws, loc, scatter, kappa, nu
    )
    log_normaliser = (
        nu * np.log(2)
        + special.multigammaln(nu / 2, 2)
        + np.log(2 * np.pi / kappa)
        - nu / 2 * np.linalg.slogdet(scatter)[1]
    )
    target = niw.Parameters(*map(torch.tensor, (loc, np.linalg.cholesky(scatter), kappa, nu)))
    loss = niw.reverse_kl(DISTRIBUTION._parameters(), target)
    assert_allclose(loss.item() + log_normaliser, log_ratio.mean(), atol=0.05)


def test_predictive_is_scipys_student_t():
    y = np.array([[0.3, 0.5]])
    assert_allclose(DISTRIBUTION.logpdf(y), STUDENT.logpdf(y))
    assert_allclose(DISTRIBUTION.cdf(y), MARGINALS.cdf(y))
    assert_allclose(DISTRIBUTION.interval(0.8)[0].T, MARGINALS.interval(0.8))
    assert_allclose(DISTRIBUTION.crps(y), scoringrules.crps_t(y, *MARGINALS.args))


def test_with_prior_has_the_moments_of_the_mixture():
    mixed = DISTRIBUTION[[0, 0, 0]].with_prior([0, 0.3, 1])
    own, prior = DISTRIBUTION.covariance[0], PRIOR_STD**2 * np.eye(2)
    assert_allclose(mixed.mean, [LOC, 0.7 * LOC, [0, 0]])
    between = 0.7 * own + 0.3 * prior + 0.21 * np.outer(LOC, LOC)
    assert_allclose(mixed.covariance, [own, between, prior], atol=1e-12)
    assert (np.diff(mixed.uncertainty("entropy").knowledge) > 0).all()
