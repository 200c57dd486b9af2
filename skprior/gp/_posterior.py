"""One target's Gaussian process, conditioned on all the rows or through inducing points."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor

from skprior.gp._kernels import Covariance
from skprior.gp._observations import Observations, cholesky
from skprior.nn._tiles import in_blocks

_STRIP_ROWS = 256
# Inducing points are treated as noisy by this share of their variance, since some may coincide.
_INDUCING_JITTER = 1e-9


@dataclass(frozen=True)
class Posterior:
    """Equation 7.9, for a row whose covariance with the ``points`` is k.

    The mean is ``coefficients @ k``. The latent variance is the prior's, less ``|whitener @ k|^2``.
    ``whitener`` is lower triangular.
    """

    covariance: Covariance
    coefficients: Tensor
    whitener: Tensor

    @classmethod
    def exact(cls, covariance: Covariance, rows: Observations) -> Posterior:
        prior = _between_all(covariance, rows.points)
        own_noise = rows.own_noise(covariance.noise, covariance.of_unknowns)
        factor = cholesky(rows.add_noise(prior, own_noise, covariance.group_noise))
        coefficients = torch.cholesky_solve(rows.y[:, None], factor)[:, 0]
        return cls(covariance, coefficients, _inverse(factor))

    @classmethod
    def induced(
        cls, covariance: Covariance, points: Tensor, blocks: Iterable[tuple[Observations, Tensor]]
    ) -> Posterior:
        """FITC (Snelson and Ghahramani, 2006), in one pass over rows and their groups' sizes.

        What the points leave unexplained of a row's prior variance counts as its noise.
        """
        prior = _between_all(covariance, points)
        prior.diagonal().mul_(1 + _INDUCING_JITTER)
        factor = cholesky(prior)
        information, pull = torch.zeros_like(prior), prior.new_zeros(len(prior))
        for rows, group_sizes in blocks:
            between = covariance(points, rows.points)
            whitened = torch.linalg.solve_triangular(factor, between, upper=False)
            unexplained = (covariance(rows.points) - whitened.square().sum(0)).clamp(min=0)
            # A whole group then says no more about its shared noise than one row could.
            noise = covariance.group_noise * group_sizes + unexplained
            weighted = whitened / (noise + rows.own_noise(covariance.noise, covariance.of_unknowns))
            information.addmm_(weighted, whitened.T)
            pull.addmv_(weighted, rows.y)

        identity = torch.eye(len(points), dtype=points.dtype)
        remaining = torch.cholesky_inverse(cholesky(identity + information))
        explained = identity * (1 + _INDUCING_JITTER) - remaining
        # Factored from the far corner, so that the product below is lower triangular too.
        root = cholesky(explained.flip(0, 1)).flip(0, 1).T
        inverse = _inverse(factor)
        return cls(covariance, inverse.T @ (remaining @ pull), root @ inverse)

    def mean_and_variance(
        self, points: Tensor, new: Tensor, only_means: bool
    ) -> tuple[Tensor, Tensor]:
        """Of the latent function at ``new``. With ``only_means``, the variance is the prior's."""
        between, variance = self.covariance(points, new), self.covariance(new)
        # In strips, which skip the upper triangle.
        for start in () if only_means else range(0, len(points), _STRIP_ROWS):
            end = start + _STRIP_ROWS
            variance -= (self.whitener[start:end, :end] @ between[:end]).square_().sum(0)
        return self.coefficients @ between, variance.clamp(min=0)

    def left_out_scores(self) -> Tensor:
        """For an exact one, each row's standardised error when it is predicted from the others."""
        return self.coefficients / self.whitener.norm(dim=0)


def _between_all(covariance: Covariance, points: Tensor) -> Tensor:
    return torch.cat([covariance(strip, points) for strip in in_blocks(points, _STRIP_ROWS)])


def _inverse(factor: Tensor) -> Tensor:
    identity = torch.eye(len(factor), dtype=factor.dtype)
    return torch.linalg.solve_triangular(factor, identity, upper=False).contiguous()
