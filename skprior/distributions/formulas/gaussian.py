"""Gaussians and their mixtures, with the targets on the last axis and components before it."""

import math

import torch
from torch import Tensor

LOG_2PI = math.log(2 * math.pi)


def log_density(y: Tensor, loc: Tensor, scale: Tensor, whitener: Tensor | None = None) -> Tensor:
    """Joint log density. ``whitener`` is the inverse Cholesky factor of the correlations."""
    residual = (y - loc) / scale
    constant: float | Tensor = -loc.shape[-1] * LOG_2PI / 2
    if whitener is not None:
        residual = (whitener @ residual.mT).mT
        constant = constant + whitener.diagonal().log().sum()
    return constant - torch.addcmul(scale.log(), residual, residual, value=0.5).sum(-1)


def expected_log_density(mean: Tensor, std: Tensor, loc: Tensor, scale: Tensor) -> Tensor:
    """Mean of `log_density` over a y with that mean and standard deviation."""
    return log_density(mean, loc, scale) - 0.5 * (std / scale).square().sum(-1)


def entropy(scale: Tensor) -> Tensor:
    """Of targets that are independent."""
    return (scale.log() + (1 + LOG_2PI) / 2).sum(-1)


def expected_distance(loc: Tensor, scale: Tensor) -> Tensor:
    """Mean absolute value of a Gaussian, for each target."""
    z = loc / scale
    return loc * torch.erf(z / math.sqrt(2)) + 2 * scale * (-0.5 * (z.square() + LOG_2PI)).exp()


def mixture_log_density(
    y: Tensor, log_weight: Tensor, loc: Tensor, scale: Tensor, whitener: Tensor | None = None
) -> Tensor:
    """Joint log density of a mixture."""
    by_component = log_density(y.unsqueeze(-2), loc, scale, whitener)
    if by_component.shape[-1] == 1:
        return by_component.squeeze(-1)
    return (log_weight + by_component).logsumexp(-1)


def mixture_mean(weight: Tensor, loc: Tensor) -> Tensor:
    """Mean of each target."""
    return (weight.unsqueeze(-1) * loc).sum(-2)


def mixture_variance(weight: Tensor, loc: Tensor, scale: Tensor) -> Tensor:
    """Variance of each target."""
    offset = loc - mixture_mean(weight, loc).unsqueeze(-2)
    return mixture_mean(weight, offset.square() + scale.square())


def variance_of_mean(weight: Tensor, scale: Tensor, share: Tensor) -> Tensor:
    """Of a mixture whose components' means move together, by a ``share`` of their variances."""
    return share * mixture_mean(weight, scale).square()


def correlation_of(residuals: Tensor) -> Tensor:
    """Between the columns of standardised residuals."""
    # Imaginary uncorrelated rows keep the matrix invertible for identical targets.
    n_targets = residuals.shape[1]
    scatter = residuals.T @ residuals + n_targets * torch.eye(n_targets).to(residuals)
    std = scatter.diagonal().sqrt()
    return scatter / std.outer(std)


def mixture_cdf(y: Tensor, weight: Tensor, loc: Tensor, scale: Tensor) -> Tensor:
    """Marginal distribution function of each target."""
    # Through erfc, which keeps its relative precision in the lower tail.
    return mixture_mean(weight, torch.erfc((loc - y.unsqueeze(-2)) / (scale * math.sqrt(2)))) / 2


def mixture_crps(y: Tensor, weight: Tensor, loc: Tensor, scale: Tensor) -> Tensor:
    """Each target's continuous ranked probability score, E|Y - y| - E|Y - Y'| / 2."""
    to_outcome = expected_distance(loc - y.unsqueeze(-2), scale)
    between_components = expected_distance(
        loc.unsqueeze(-2) - loc.unsqueeze(-3), torch.hypot(scale.unsqueeze(-2), scale.unsqueeze(-3))
    )
    to_another_draw = mixture_mean(weight.unsqueeze(-2), between_components)
    return mixture_mean(weight, to_outcome - to_another_draw / 2)
