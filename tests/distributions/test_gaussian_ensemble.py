"""Every measure of a Gaussian ensemble, against torch, SciPy, scoringrules or seeded sampling."""

from dataclasses import replace

import numpy as np
import pytest
import scoringrules
import torch
from numpy.testing import assert_allclose
from scipy import special, stats
from torch.distributions import Categorical, MixtureSameFamily, MultivariateNormal

from skprior.distributions import GaussianEnsemble
from skprior.distributions._regression import PRIOR_MEAN_SPREAD, PRIOR_NOISE, PRIOR_STD

N_DRAWS = 300_000


def one_row(n_outputs, prior_weight):
    rng = np.random.default_rng(n_outputs)
    shape = (1, 3, 2, n_outputs)
    return GaussianEnsemble(
        loc=rng.normal(size=shape),
        scale=rng.uniform(0.6, 1.5, shape),
        logits=rng.normal(size=shape[:3]),
        correlation=0.5 + 0.5 * np.eye(n_outputs),
        prior_weight=prior_weight,
        target_mean=0.5,
        target_std=1.5,
    )


def member_covariances(ensemble):
    scale = ensemble.scale[0]
    return scale[..., :, None] * ensemble.correlation * scale[..., None, :]


def torch_mixture(logits, loc, covariance):
    gaussians = MultivariateNormal(torch.tensor(loc), torch.tensor(covariance))
    return MixtureSameFamily(Categorical(logits=torch.tensor(logits)), gaussians)


def draw_densities(ensemble, rng):
    """Independent draws from the distribution over distributions, as one torch batch."""
    k = ensemble.loc.shape[-1]
    member = rng.integers(3, size=N_DRAWS)
    loc, covariance = ensemble.loc[0, member], member_covariances(ensemble)[member]
    from_prior = rng.random(N_DRAWS) < ensemble.prior_weight[0]
    loc[from_prior] = rng.normal(0.5, 1.5 * PRIOR_MEAN_SPREAD, (from_prior.sum(), 1, k))
    covariance[from_prior] = (1.5 * PRIOR_NOISE) ** 2 * np.eye(k)
    return torch_mixture(ensemble.logits[0, member], loc, covariance)


def predictive_log_density(ensemble, y):
    share, k = ensemble.prior_weight[0], ensemble.loc.shape[-1]
    members = torch_mixture(ensemble.logits[0], ensemble.loc[0], member_covariances(ensemble))
    density = members.log_prob(torch.tensor(y)[:, None]).exp().mean(1).numpy()
    prior = stats.multivariate_normal([0.5] * k, (1.5 * PRIOR_STD) ** 2).pdf(y)
    return np.log((1 - share) * density + share * prior)


@pytest.mark.parametrize("prior_weight", [0, 0.3, 1])
@pytest.mark.parametrize("n_outputs", [1, 3])
def test_measures_match_sampling(n_outputs, prior_weight):
    ensemble, rng = one_row(n_outputs, prior_weight), np.random.default_rng(0)
    densities, others = draw_densities(ensemble, rng), draw_densities(ensemble, rng)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        y = densities.sample()
    own = densities.log_prob(y).numpy()

    u = ensemble.uncertainty("variance")
    assert_allclose(u.data[0], densities.variance.mean(0), rtol=0.01)
    assert_allclose(u.knowledge[0], densities.mean.var(0), rtol=0.02)
    assert_allclose(ensemble.mean[0], y.mean(0), atol=0.02)
    assert_allclose(ensemble.covariance[0], np.cov(y.T), rtol=0.02, atol=0.05)

    u = ensemble.uncertainty("entropy")
    assert_allclose(u.data, -own.mean(), atol=0.02)
    assert_allclose(
        u.knowledge, (own - predictive_log_density(ensemble, y.numpy())).mean(), atol=0.02
    )
    pairwise_kl = (own - others.log_prob(y).numpy()).mean()
    assert_allclose(ensemble.uncertainty("epkl").knowledge, pairwise_kl, rtol=0.02)


@pytest.mark.parametrize("n_outputs", [1, 3])
def test_logpdf_matches_torch(n_outputs):
    ensemble = one_row(n_outputs, prior_weight=0.2)
    y = np.random.default_rng(0).normal(size=(6, n_outputs))
    assert_allclose(ensemble[[0] * 6].logpdf(y), predictive_log_density(ensemble, y))


def test_cdf_quantiles_and_crps_match_other_libraries():
    ensemble = one_row(1, prior_weight=0.2)
    weights = np.append(0.8 / 3 * special.softmax(ensemble.logits, axis=2), 0.2)
    loc, scale = np.append(ensemble.loc, 0.5), np.append(ensemble.scale, 1.5 * PRIOR_STD)
    components = [stats.Normal(mu=m, sigma=s) for m, s in zip(loc, scale, strict=True)]
    mixture = stats.Mixture(components, weights=weights)

    levels = np.array([1e-6, 0.05, 0.5, 0.9, 1 - 1e-6])
    assert_allclose(ensemble.ppf(levels)[0, 0], mixture.icdf(levels))
    assert_allclose(ensemble.cdf(0.7), mixture.cdf(0.7))
    assert_allclose(ensemble.crps(0.7), scoringrules.crps_mixnorm(0.7, loc, scale, weights))


@pytest.mark.parametrize("n_outputs", [1, 3, 20])
def test_one_gaussian_has_its_exact_entropy_and_no_knowledge_uncertainty(n_outputs):
    wide = one_row(n_outputs, prior_weight=0)
    single = replace(wide, loc=wide.loc[:, :1, :1], scale=wide.scale[:, :1, :1], logits=0)
    expected = stats.multivariate_normal(cov=member_covariances(single)[0, 0]).entropy()
    for measure in ["entropy", "epkl"]:
        u = single.uncertainty(measure)
        assert_allclose([u.data[0], u.knowledge[0]], [expected, 0], atol=1e-10)


def test_members_far_apart_give_the_log_of_their_number():
    ensemble = GaussianEnsemble(loc=[[[0.0], [100], [200], [300]]], scale=[[[1], [2], [0.1], [3]]])
    assert_allclose(ensemble.uncertainty("entropy").knowledge, np.log(4))
    assert_allclose(ensemble.ppf([0.125, 0.625]), [[0, 200]], atol=1e-6)


def test_members_leave_out_the_prior():
    ensemble = one_row(3, prior_weight=0.5)
    expected = torch_mixture(ensemble.logits[0], ensemble.loc[0], member_covariances(ensemble))
    assert_allclose([member.mean[0] for member in ensemble.members], expected.mean)
    assert_allclose([member.std[0] for member in ensemble.members], expected.stddev)


@pytest.mark.parametrize("prior_weight", [0, 0.3])
def test_doubt_about_a_gaussians_mean_matches_sampling(prior_weight):
    gaussian = GaussianEnsemble([[[1.0]]], 2.0, prior_weight=prior_weight, knowledge_share=0.36)
    rng = np.random.default_rng(0)
    from_prior = rng.random((2, N_DRAWS)) < prior_weight
    means = rng.normal(np.where(from_prior, 0, 1), np.where(from_prior, PRIOR_MEAN_SPREAD, 1.2))
    noise = np.where(from_prior, PRIOR_NOISE, 1.6)
    y = rng.normal(means[0], noise[0])
    own, other = stats.norm.logpdf(y, means, noise)
    pooled = gaussian[np.zeros(N_DRAWS, int)].logpdf(y)

    for measure, data, knowledge in [
        ("variance", np.mean(noise**2), means.var()),
        ("entropy", -own.mean(), (own - pooled).mean()),
        ("epkl", -own.mean(), (own - other).mean()),
    ]:
        u = gaussian.uncertainty(measure)
        assert_allclose([u.data[0], u.knowledge[0]], [data, knowledge], rtol=0.02)


def test_doubt_about_a_mixtures_means_moves_variance_from_data_to_knowledge():
    sure = GaussianEnsemble([[[-1.0, 1.0]]], [1.0, 3.0])
    doubtful = replace(sure, knowledge_share=0.25)
    assert_allclose(list(doubtful.uncertainty().values()), [[6], [5], [1]])
    assert_allclose(doubtful.interval(0.9), sure.interval(0.9))
    with pytest.raises(ValueError, match="knowledge_share must be at least 0 and below 1"):
        replace(sure, knowledge_share=1)


def test_quantiles_invert_the_cdf_of_spiky_mixtures():
    rng = np.random.default_rng(0)
    shape = (300, 4, 3)
    loc, scale = rng.standard_cauchy(shape), 10 ** rng.uniform(-4, 1, shape)
    ensemble = GaussianEnsemble(
        loc, scale, rng.normal(0, 4, shape), prior_weight=rng.random(300) ** 9
    )
    for level in (1e-9, 0.05, 0.25, 0.5, 0.95):
        assert_allclose(ensemble.cdf(ensemble.ppf(level)), level, rtol=1e-5)


@pytest.mark.parametrize("n_outputs", [1, 4])
def test_a_large_ensembles_few_nodes_give_its_mutual_information(n_outputs):
    rng = np.random.default_rng(0)
    shape = (1, 8, 3, n_outputs)
    ensemble = GaussianEnsemble(rng.normal(0, 0.5, shape), rng.uniform(0.5, 1.5, shape))
    rows = ensemble[np.zeros(5000, int)]
    draws = [(own, own.sample(1, rng)[0]) for own in rows.members]
    expected = np.mean([own.logpdf(y) - rows.logpdf(y) for own, y in draws])
    assert_allclose(ensemble.uncertainty("entropy").knowledge, expected, atol=0.02)


def test_a_quantile_between_members_that_lie_apart_stays_between_them():
    ensemble = GaussianEnsemble([[[0.0], [1.0]]], scale=0.01, prior_weight=1e-7)
    assert ensemble.cdf(ensemble.ppf(0.5)) == pytest.approx(0.5, abs=1e-6)
