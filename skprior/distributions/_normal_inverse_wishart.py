"""What a Normal-inverse-Wishart Prior Network predicts."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy import special, stats

from skprior._types import Floats
from skprior.distributions._base import Measure, as_tensor
from skprior.distributions._regression import (
    PRIOR_MEAN_SPREAD,
    PRIOR_NOISE,
    RegressionDistribution,
)
from skprior.distributions.formulas import niw

PRIOR_KAPPA = (PRIOR_NOISE / PRIOR_MEAN_SPREAD) ** 2
# Of the predictive Student t: heavy tails, yet a finite variance.
PRIOR_DF = 4.0


def standard_prior(n_targets: int, like: torch.Tensor) -> niw.Parameters:
    """What unfamiliar rows fall back on, for standardised targets, typed and placed as ``like``."""
    return niw.Parameters(
        loc=like.new_zeros(n_targets),
        scatter_tril=like.new_full((n_targets,), PRIOR_NOISE * math.sqrt(PRIOR_DF - 2)).diag(),
        kappa=like.new_full((), PRIOR_KAPPA),
        nu=like.new_full((), PRIOR_DF + n_targets - 1),
    )


@dataclass(frozen=True, eq=False, repr=False)
class NormalInverseWishart(RegressionDistribution):
    """A Normal-inverse-Wishart distribution over Gaussians for each row.

    The targets themselves follow a multivariate Student t.

    Parameters
    ----------
    loc : array-like of shape (n_rows,) or (n_rows, n_outputs)
        Expected targets.
    scatter_tril : array-like of shape (n_rows, n_outputs, n_outputs)
        Lower Cholesky factor of the scatter matrix.
    kappa : float or array-like of shape (n_rows,)
        Strength of belief in the mean. Positive.
    nu : float or array-like of shape (n_rows,)
        Strength of belief in the scatter. Above ``n_outputs + 1``, so that variances exist.

    Examples
    --------
    >>> from skprior.distributions import NormalInverseWishart
    >>> distribution = NormalInverseWishart(loc=[5.0], scatter_tril=[[[6.0]]], kappa=8, nu=11)
    >>> distribution.uncertainty()
    {'total': array([4.5]), 'data': array([4.]), 'knowledge': array([0.5])}
    """

    loc: Floats
    scatter_tril: Floats
    kappa: Floats
    nu: Floats

    _row_fields = ("loc", "scatter_tril", "kappa", "nu")

    def __post_init__(self) -> None:
        if self._freeze("loc").ndim not in (1, 2):
            raise ValueError(f"loc must have one or two axes; got shape {self.loc.shape}.")
        n_rows, k = len(self), self._n_outputs
        tril = self._freeze("scatter_tril", (n_rows, k, k))
        if (tril.diagonal(axis1=1, axis2=2) <= 0).any() or (k > 1 and np.triu(tril, 1).any()):
            raise ValueError("scatter_tril must be lower triangular, with a positive diagonal.")
        if (self._freeze("kappa", (n_rows,)) <= 0).any():
            raise ValueError(f"kappa must be positive; got {self.kappa.min()}.")
        if (self._freeze("nu", (n_rows,)) <= k + 1).any():
            raise ValueError(f"nu must exceed n_outputs + 1 = {k + 1}; got {self.nu.min()}.")

    @property
    def scatter(self) -> Floats:
        """Scatter matrices, of shape (n_rows, n_outputs, n_outputs)."""
        return self.scatter_tril @ self.scatter_tril.mT

    @property
    def differential_entropy(self) -> Floats:
        """Entropy of the distribution over means and covariances, of shape (n_rows,)."""
        return niw.differential_entropy(self._parameters()).numpy()

    def rescaled(self, scale: ArrayLike, shift: ArrayLike) -> NormalInverseWishart:
        """The distribution of ``scale * y + shift``, given one value or one for each target."""
        factor = self._per_target(scale)
        return replace(
            self,
            loc=self._like_y(self._mean() * factor + self._per_target(shift)),
            scatter_tril=self.scatter_tril * np.outer(factor, np.sign(factor)),
        )

    def with_prior(self, weight: ArrayLike) -> NormalInverseWishart:
        """The member of this family that matches a mixture with the prior.

        It has the mixture's mean and total covariance, and on average over the targets the same
        ratio of knowledge to data variance. The prior is that for standardised targets.

        Parameters
        ----------
        weight : array-like of shape (n_rows,)
            The prior's share of each row, from 0 to 1.
        """
        rows = np.flatnonzero(weight)
        if not len(rows):
            return self
        own, k = self[rows]._parameters(), self._n_outputs
        prior = standard_prior(k, like=own.loc)
        share = as_tensor(weight)[rows]
        matrix_share = share[:, None, None]

        own_noise, prior_noise = niw.expected_covariance(own), niw.expected_covariance(prior)
        gap = (own.loc - prior.loc).unsqueeze(-1)
        data = torch.lerp(own_noise, prior_noise, matrix_share)
        knowledge = torch.lerp(
            own_noise / own.kappa[:, None, None], prior_noise / prior.kappa, matrix_share
        ) + matrix_share * (1 - matrix_share) * (gap @ gap.mT)
        kappa = 1 / (knowledge / data).diagonal(dim1=1, dim2=2).mean(1)
        surplus = 1 / torch.lerp(1 / (own.nu - k - 1), 1 / (prior.nu - k - 1), share)
        scatter = (data + knowledge) * (surplus / (1 + 1 / kappa))[:, None, None]

        mixed = self._parameters()
        mixed.loc[rows] = torch.lerp(own.loc, prior.loc, share[:, None])
        mixed.scatter_tril[rows] = torch.linalg.cholesky(scatter)
        mixed.kappa[rows] = kappa
        mixed.nu[rows] = surplus + k + 1
        loc, *others = (values.numpy() for values in mixed)
        return NormalInverseWishart(self._like_y(loc), *others)

    @property
    def _target_shape(self) -> tuple[int, ...]:
        return self.loc.shape[1:]

    def _parameters(self) -> niw.Parameters:
        loc = self.loc.reshape(len(self), self._n_outputs)
        return niw.Parameters(*map(as_tensor, (loc, self.scatter_tril, self.kappa, self.nu)))

    def _marginal_t(self) -> tuple[Floats, Floats, Floats]:
        """Degrees of freedom, location and scale of each target's Student t."""
        p = self._parameters()
        scale = niw.predictive_tril(p).norm(dim=-1)
        return niw.predictive_df(p)[:, None].numpy(), p.loc.numpy(), scale.numpy()

    def _mean(self) -> Floats:
        return self.loc.reshape(len(self), self._n_outputs).copy()

    def _covariance(self) -> Floats:
        noise = niw.expected_covariance(self._parameters()).numpy()
        return noise * (1 + 1 / self.kappa)[:, None, None]

    def _logpdf(self, y: Floats) -> Floats:
        return niw.predictive_log_density(self._parameters(), as_tensor(y)).numpy()

    def _cdf(self, y: Floats) -> Floats:
        return stats.t.cdf(y, *self._marginal_t())

    def _crps(self, y: Floats) -> Floats:
        df, loc, scale = self._marginal_t()
        z = (y - loc) / scale
        density_term = 2 * stats.t.pdf(z, df) * (df + z**2) / (df - 1)
        to_outcome = z * (2 * stats.t.cdf(z, df) - 1) + density_term
        beta_ratio = special.beta(0.5, df - 0.5) / special.beta(0.5, df / 2) ** 2
        to_another_draw = 4 * np.sqrt(df) * beta_ratio / (df - 1)
        return scale * (to_outcome - to_another_draw / 2)

    def _ppf(self, q: Floats) -> Floats:
        df, loc, scale = (values[..., None] for values in self._marginal_t())
        return loc + scale * special.stdtrit(df, q)

    def _sample(self, size: int, rng: np.random.Generator) -> Floats:
        p = self._parameters()
        df, tril = niw.predictive_df(p).numpy(), niw.predictive_tril(p).numpy()
        gaussian = np.einsum("nij,snj->sni", tril, rng.standard_normal((size, *p.loc.shape)))
        stretch = np.sqrt(df / rng.chisquare(df, (size, len(self))))
        return self._mean() + gaussian * stretch[..., None]

    def _split_variance(self) -> tuple[Floats, Floats]:
        data = niw.expected_variance(self.scatter_tril, self.nu)
        return data, data / self.kappa[:, None]

    def _split_information(self, measure: Measure) -> tuple[Floats, Floats]:
        p = self._parameters()
        knowledge = niw.mutual_information if measure == "entropy" else niw.expected_pairwise_kl
        return niw.expected_entropy(p).numpy(), knowledge(p).numpy()

    def _doubted(self, doubt: Floats) -> NormalInverseWishart:
        # Each target gets its own total variance, but they must share one split of it.
        noise, knowledge = self._split_variance()
        total = noise + knowledge + doubt
        of_noise = (noise / total).mean(axis=1, keepdims=True)
        stretch = np.sqrt(of_noise * total / noise)[..., None]
        kappa = of_noise[:, 0] / ((knowledge + doubt) / total).mean(axis=1)
        return replace(self, scatter_tril=stretch * self.scatter_tril, kappa=kappa)
