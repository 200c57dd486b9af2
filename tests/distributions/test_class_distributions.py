"""Every measure on class probabilities, against SciPy or seeded sampling."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy import special, stats

from skprior.distributions import CategoricalEnsemble, Dirichlet
from skprior.distributions._classification import PRIOR_CONCENTRATION
from skprior.distributions.formulas import dirichlet

ALPHAS = [[1.0, 1.0, 1.0], [40.0, 2.0, 1.5], [0.6, 0.8, 3.0], [300.0, 280.0, 310.0]]
N_DRAWS = 400_000


def draw_log_proba(alpha, rng):
    """Dirichlet draws in logs, since those of a sparse one underflow."""
    alpha = np.broadcast_to(alpha, (N_DRAWS, len(alpha)))
    log_gamma = np.log(rng.gamma(alpha + 1)) + np.log(rng.random(alpha.shape)) / alpha
    return special.log_softmax(log_gamma, axis=1)


def sampled_split(log_draws, measure):
    """Data and knowledge uncertainty by their definitions."""
    draws = np.exp(log_draws)
    if measure == "variance":
        return (draws * (1 - draws)).sum(1).mean(), draws.var(0).sum()
    data = stats.entropy(draws, axis=1).mean()
    if measure == "entropy":
        return data, stats.entropy(draws.mean(0)) - data
    return data, (draws * (log_draws - np.roll(log_draws, 1, axis=0))).sum(1).mean()


@pytest.mark.parametrize("measure", ["entropy", "variance", "epkl"])
@pytest.mark.parametrize("alpha", ALPHAS)
def test_dirichlet_measures_match_sampling(alpha, measure):
    u = Dirichlet([alpha]).uncertainty(measure)
    expected = sampled_split(draw_log_proba(alpha, np.random.default_rng(0)), measure)
    assert_allclose([u.data[0], u.knowledge[0]], expected, rtol=0.01)


def test_dirichlet_mean_and_entropy_match_scipy():
    distribution, frozen = Dirichlet(ALPHAS), [stats.dirichlet(alpha) for alpha in ALPHAS]
    assert_allclose(distribution.proba, [one.mean() for one in frozen])
    assert_allclose(distribution.log_proba, np.log([one.mean() for one in frozen]))
    assert_allclose(distribution.confidence, [one.mean().max() for one in frozen])
    assert_allclose(distribution.differential_entropy, [one.entropy() for one in frozen])
    assert_allclose(distribution.precision, [3, 43.5, 4.4, 890])


def test_dirichlet_kl_matches_torch():
    first = torch.tensor(ALPHAS, dtype=torch.float64)
    second = first.roll(1, 0)
    expected = torch.distributions.kl_divergence(
        torch.distributions.Dirichlet(first), torch.distributions.Dirichlet(second)
    )
    assert_allclose(dirichlet.kl_divergence(first, second), expected)


def test_dirichlet_with_prior_has_the_mixtures_mean_and_less_precision():
    rng = np.random.default_rng(0)
    from_prior = rng.random((N_DRAWS, 1)) < 0.3
    prior = draw_log_proba([PRIOR_CONCENTRATION] * 3, rng)
    draws = np.exp(np.where(from_prior, prior, draw_log_proba(ALPHAS[1], rng)))

    mixed = Dirichlet([ALPHAS[1]] * 3).with_prior([0, 0.3, 1])
    assert_allclose(mixed.concentration[0], ALPHAS[1])
    assert_allclose(mixed.proba[1], draws.mean(0), rtol=0.01)
    u = mixed.uncertainty("variance")
    assert_allclose((u.knowledge / u.total)[1], 0.7 / 44.5 + 0.3 / (1 + 3 * PRIOR_CONCENTRATION))
    assert_allclose(mixed.concentration[2], PRIOR_CONCENTRATION)


@pytest.mark.parametrize("measure", ["entropy", "variance", "epkl"])
@pytest.mark.parametrize("prior_weight", [0, 0.3, 1])
def test_ensemble_measures_match_sampling(prior_weight, measure):
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(4, 3))
    members = special.log_softmax(logits, axis=1)[rng.integers(4, size=N_DRAWS)]
    prior = draw_log_proba([PRIOR_CONCENTRATION] * 3, rng)
    log_draws = np.where(rng.random((N_DRAWS, 1)) < prior_weight, prior, members)

    ensemble = CategoricalEnsemble([logits], prior_weight)
    u = ensemble.uncertainty(measure)
    assert_allclose([u.data[0], u.knowledge[0]], sampled_split(log_draws, measure), rtol=0.02)
    assert_allclose(ensemble.proba[0], np.exp(log_draws).mean(0), rtol=0.01)


def test_members_leave_out_the_prior():
    logits = np.random.default_rng(0).normal(size=(5, 4, 3))
    members = CategoricalEnsemble(logits, prior_weight=0.5).members
    assert_allclose(np.stack([m.proba for m in members], axis=1), special.softmax(logits, axis=2))


def test_certain_members_give_finite_answers():
    ensemble = CategoricalEnsemble([[[0, -2000], [0, -3000]]])
    assert np.isfinite(ensemble.log_proba).all()
    for measure in ["entropy", "variance", "epkl"]:
        assert ensemble.uncertainty(measure).total == 0
