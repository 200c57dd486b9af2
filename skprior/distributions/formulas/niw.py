"""The Normal-inverse-Wishart distribution over a Gaussian's mean and covariance."""

import math
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from skprior.distributions.formulas.gaussian import LOG_2PI

Values = TypeVar("Values", Tensor, np.ndarray)


class Parameters(NamedTuple):
    """Mean ``(..., K)``, Cholesky factor of the scatter ``(..., K, K)``, and beliefs ``(...)``."""

    loc: Tensor
    scatter_tril: Tensor
    kappa: Tensor
    nu: Tensor

    @property
    def n_targets(self) -> int:
        """K."""
        return self.loc.shape[-1]


def expected_covariance(p: Parameters) -> Tensor:
    """Mean covariance of the Gaussians drawn. Their means have this covariance over kappa."""
    return p.scatter_tril @ p.scatter_tril.mT / (p.nu - p.n_targets - 1)[..., None, None]


def expected_variance(scatter_tril: Values, nu: Values) -> Values:
    """The diagonal of `expected_covariance`, without the cost of the rest."""
    return (scatter_tril**2).sum(-1) / (nu - scatter_tril.shape[-1] - 1)[..., None]


def expected_log_det(p: Parameters) -> Tensor:
    """Mean log determinant of the covariances drawn."""
    return _log_det(p) - p.n_targets * math.log(2) - _half_degrees(p).digamma().sum(-1)


def expected_entropy(p: Parameters) -> Tensor:
    """Mean entropy of the Gaussians drawn (eq. A.21)."""
    return (p.n_targets * (1 + LOG_2PI) + expected_log_det(p)) / 2


def mutual_information(p: Parameters) -> Tensor:
    """Between the target and the Gaussian that it is drawn from (eq. A.22)."""
    low, high = predictive_df(p) / 2, (p.nu + 1) / 2
    about_mean = p.n_targets / 2 * p.kappa.reciprocal().log1p()
    about_covariance = (
        low.lgamma()
        - high.lgamma()
        + high * (high.digamma() - low.digamma())
        + (_half_degrees(p).digamma() - 1).sum(-1) / 2
    )
    return about_mean + about_covariance


def expected_pairwise_kl(p: Parameters) -> Tensor:
    """Mean KL divergence between two Gaussians drawn independently (eq. A.23)."""
    ratio = p.nu / (p.nu - p.n_targets - 1)
    return p.n_targets / 2 * (ratio - 1 + (ratio + 1) / p.kappa)


def differential_entropy(p: Parameters) -> Tensor:
    """Entropy of the distribution itself: the sum of eq. A.17 and A.18."""
    return _entropy_remainder(p) + (p.nu + p.n_targets + 2) / 2 * expected_log_det(p)


def reverse_kl(p: Parameters, target: Parameters) -> Tensor:
    """KL(p || target) less the target's log normaliser: eq. 4.42 less the entropy.

    Leaving that constant out admits the improper target, of zero scatter, that one y gives.
    """
    offset = (p.loc - target.loc) * target.kappa.sqrt().unsqueeze(-1)
    scatter = target.scatter_tril.expand(*offset.shape, -1)
    misfit = _whitened_square(p, torch.cat([offset.unsqueeze(-1), scatter], -1))
    return (
        (target.nu - p.nu) * expected_log_det(p)
        + p.n_targets * target.kappa / p.kappa
        + p.nu * misfit
    ) / 2 - _entropy_remainder(p)


def predictive_df(p: Parameters) -> Tensor:
    """Degrees of freedom of the predictive Student t (eq. 4.38)."""
    return p.nu - p.n_targets + 1


def predictive_tril(p: Parameters) -> Tensor:
    """Cholesky factor of the predictive Student t's scale matrix (eq. 4.38)."""
    return p.scatter_tril * ((1 + 1 / p.kappa) / predictive_df(p)).sqrt()[..., None, None]


def predictive_log_density(p: Parameters, y: Tensor) -> Tensor:
    """Joint log density of the predictive Student t (eq. 4.39)."""
    widening = 1 + 1 / p.kappa
    distance = _whitened_square(p, (y - p.loc).unsqueeze(-1)) / widening
    return (
        ((p.nu + 1) / 2).lgamma()
        - (predictive_df(p) / 2).lgamma()
        - (p.n_targets * (math.pi * widening).log() + _log_det(p)) / 2
        - (p.nu + 1) / 2 * distance.log1p()
    )


def _entropy_remainder(p: Parameters) -> Tensor:
    """The entropy, less its term in `expected_log_det`, most of which cancels in a divergence."""
    k = p.n_targets
    return (
        _half_degrees(p).lgamma().sum(-1)
        + p.nu / 2 * (k * (1 + math.log(2)) - _log_det(p))
        - k / 2 * p.kappa.log()
        + (k / 2 * (1 + LOG_2PI) + k * (k - 1) / 4 * math.log(math.pi))
    )


def _log_det(p: Parameters) -> Tensor:
    return 2 * p.scatter_tril.diagonal(dim1=-2, dim2=-1).log().sum(-1)


def _half_degrees(p: Parameters) -> Tensor:
    """The K arguments of the multivariate gamma function of nu / 2."""
    return (p.nu.unsqueeze(-1) - torch.arange(p.n_targets, device=p.nu.device)) / 2


def _whitened_square(p: Parameters, columns: Tensor) -> Tensor:
    """The sum of ``c^T S^-1 c`` over the columns."""
    whitened = torch.linalg.solve_triangular(p.scatter_tril, columns, upper=False)
    return whitened.square().sum((-2, -1))
