"""What an ensemble of density networks predicts."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from skprior._types import Floats
from skprior.distributions._base import Measure, as_tensor
from skprior.distributions._ensemble_entropy import data_and_knowledge
from skprior.distributions._mixture_quantiles import mixture_quantiles
from skprior.distributions._quadrature import gaussian_nodes
from skprior.distributions._regression import (
    PRIOR_MEAN_SPREAD,
    PRIOR_NOISE,
    PRIOR_STD,
    RegressionDistribution,
)
from skprior.distributions.formulas import gaussian

_MOST_TARGETS_FOR_INFORMATION = 100
# Measures that compare every pair of components work through the rows in blocks of this size.
_BLOCK_ELEMENTS = 2**18


@dataclass(frozen=True, eq=False, repr=False)
class GaussianEnsemble(RegressionDistribution):
    """Equally weighted members, each a mixture of Gaussians, mixed with the prior.

    A mixture's entropy has no closed form, so ``"entropy"`` and ``"epkl"`` come from fixed
    quadrature nodes. Everything else is exact.

    Parameters
    ----------
    loc, scale : array-like of shape (n_rows, n_members, n_components[, n_outputs])
        Each component's means and standard deviations.
    logits : float or array-like of shape (n_rows, n_members, n_components), default=0
        Log weights of each member's components, up to a constant.
    correlation : array-like of shape (n_outputs, n_outputs), default=None
        Correlation between the targets within every component. None means none.
    prior_weight : float or array-like of shape (n_rows,), default=0
        The prior's share of each row, from 0 to 1.
    target_mean, target_std : float or array-like of shape (n_outputs,), default=0 and 1
        The targets' own centre and spread, which place the prior.
    knowledge_share : float or array-like of shape (n_rows[, n_outputs]), default=0
        The share of each component's variance that is doubt about its mean, from 0 to below 1. It
        is how a single member, such as a Gaussian process, has knowledge uncertainty.

    Examples
    --------
    >>> from skprior.distributions import GaussianEnsemble
    >>> two_members = GaussianEnsemble(loc=[[[-1.0], [1.0]]], scale=3.0)
    >>> two_members.uncertainty()
    {'total': array([10.]), 'data': array([9.]), 'knowledge': array([1.])}
    """

    loc: Floats
    scale: Floats
    logits: Floats = field(default_factory=lambda: np.zeros(()))
    correlation: Floats | None = None
    prior_weight: Floats = field(default_factory=lambda: np.zeros(()))
    target_mean: Floats = field(default_factory=lambda: np.zeros(()))
    target_std: Floats = field(default_factory=lambda: np.ones(()))
    knowledge_share: Floats = field(default_factory=lambda: np.zeros(()))

    _row_fields = ("loc", "scale", "logits", "prior_weight", "knowledge_share")

    def __post_init__(self) -> None:
        shape = self._freeze("loc").shape
        if len(shape) not in (3, 4):
            raise ValueError(f"loc must have three or four axes; got shape {shape}.")
        k = self._n_outputs
        for name, spread_shape in [("scale", shape), ("target_std", (k,))]:
            if (self._freeze(name, spread_shape) <= 0).any():
                raise ValueError(f"{name} must be positive; got {getattr(self, name).min()}.")
        self._freeze("logits", shape[:3])
        self._freeze("target_mean", (k,))
        self._freeze_prior_weight()
        share = self._freeze("knowledge_share", (shape[0], *shape[3:]))
        if ((share < 0) | (share >= 1)).any():
            raise ValueError("knowledge_share must be at least 0 and below 1.")
        if self.correlation is not None:
            matrix = self._freeze("correlation", (k, k))
            is_symmetric = np.allclose(matrix, matrix.T) and np.allclose(matrix.diagonal(), 1)
            if not is_symmetric or np.linalg.eigvalsh(matrix).min() <= 0:
                raise ValueError("correlation must be positive definite, with a unit diagonal.")

    @property
    def members(self) -> tuple[GaussianEnsemble, ...]:
        """Each member's own prediction, without the prior."""
        return tuple(
            GaussianEnsemble(
                self.loc[:, [m]],
                self.scale[:, [m]],
                self.logits[:, [m]],
                self.correlation,
                knowledge_share=self.knowledge_share,
            )
            for m in range(self.loc.shape[1])
        )

    def rescaled(self, scale: ArrayLike, shift: ArrayLike) -> GaussianEnsemble:
        """The distribution of ``scale * y + shift``, given one value or one for each target."""
        factor, offset = self._per_target(scale), self._per_target(shift)
        flips = np.sign(np.outer(factor, factor))
        return replace(
            self,
            loc=self.loc * factor + offset,
            scale=self.scale * np.abs(factor),
            correlation=None if self.correlation is None else self.correlation * flips,
            target_mean=self.target_mean * factor + offset,
            target_std=self.target_std * np.abs(factor),
        )

    @property
    def _target_shape(self) -> tuple[int, ...]:
        return self.loc.shape[3:]

    def _by_member(self) -> tuple[Tensor, Tensor, Tensor]:
        """Each member's mixture: log weights, means and scales."""
        shape = (*self.logits.shape, self._n_outputs)
        loc, scale = as_tensor(self.loc).view(shape), as_tensor(self.scale).view(shape)
        return as_tensor(self.logits).log_softmax(-1), loc, scale

    def _knowledge_share(self) -> Tensor:
        return as_tensor(self.knowledge_share).view(len(self), 1, self._n_outputs)

    def _pooled(self) -> tuple[Tensor, Tensor, Tensor]:
        """The targets' distribution as one mixture, the prior last: weights, means and scales."""
        log_weight, loc, scale = self._by_member()
        prior_shape = (len(self), 1, self._n_outputs)
        return (
            self._with_prior_weight(log_weight.exp().flatten(1)),
            torch.cat([loc.flatten(1, 2), as_tensor(self.target_mean).expand(prior_shape)], 1),
            torch.cat([scale.flatten(1, 2), self._prior_scale(PRIOR_STD).expand(prior_shape)], 1),
        )

    def _with_prior_weight(self, weight_in_member: Tensor) -> Tensor:
        share = as_tensor(self.prior_weight)[:, None]
        return torch.cat([weight_in_member * (1 - share) / self.loc.shape[1], share], 1)

    def _prior_scale(self, multiple: float) -> Tensor:
        return as_tensor(self.target_std * multiple)

    def _correlations(self) -> Tensor:
        """The correlation matrix of each pooled component. The prior has none."""
        matrices = np.tile(np.eye(self._n_outputs), (math.prod(self.logits.shape[1:]) + 1, 1, 1))
        if self.correlation is not None:
            matrices[:-1] = self.correlation
        return as_tensor(matrices)

    def _component_log_densities(self, y: Tensor) -> Tensor:
        """Of y (n_rows, n_points, n_outputs), as (n_rows, n_pooled_components, n_points)."""
        whitener = None
        if self.correlation is not None:
            whitener = torch.linalg.cholesky(as_tensor(self.correlation)).inverse()
        # In memory the many points come last, so that sums over the short axes are vectorised.
        y = y.mT.contiguous().mT.unsqueeze(1)
        _, loc, scale = (values.flatten(1, 2).unsqueeze(2) for values in self._by_member())
        prior = gaussian.log_density(y, as_tensor(self.target_mean), self._prior_scale(PRIOR_STD))
        return torch.cat([gaussian.log_density(y, loc, scale, whitener), prior], 1)

    def _source_log_densities(self, y: Tensor) -> Tensor:
        """Likewise, under each member and then the prior."""
        pooled, log_weight = self._component_log_densities(y), self._by_member()[0].unsqueeze(3)
        members = (log_weight + pooled[:, :-1].unflatten(1, self.loc.shape[1:3])).logsumexp(2)
        return torch.cat([members, pooled[:, -1:]], 1)

    def _source_weights(self) -> Tensor:
        return self._with_prior_weight(torch.ones(self.loc.shape[:2], dtype=torch.float64))

    def _in_blocks(self, n_points: int, compute: Callable[[slice], Tensor]) -> Floats:
        """Apply ``compute`` to slices of rows that each meet every component at ``n_points``."""
        step = max(1, _BLOCK_ELEMENTS // (n_points * math.prod(self.loc.shape[1:])))
        starts = range(0, max(len(self), 1), step)
        return torch.cat([compute(slice(start, start + step)) for start in starts]).numpy()

    def _mean(self) -> Floats:
        weight, loc, _ = self._pooled()
        return gaussian.mixture_mean(weight, loc).numpy()

    def _covariance(self) -> Floats:
        weight, loc, scale = self._pooled()
        offset = loc - gaussian.mixture_mean(weight, loc).unsqueeze(1)
        weighted = weight.unsqueeze(-1)
        correlations = self._correlations()
        members = (weighted * scale)[:, :-1].mT @ scale[:, :-1] * correlations[0]
        prior = torch.diag_embed((weighted * scale.square())[:, -1])
        return ((weighted * offset).mT @ offset + members + prior).numpy()

    def _logpdf(self, y: Floats) -> Floats:
        by_source = self._source_log_densities(as_tensor(y).unsqueeze(1)).squeeze(2)
        return (by_source + self._source_weights().log()).logsumexp(1).numpy()

    def _cdf(self, y: Floats) -> Floats:
        return gaussian.mixture_cdf(as_tensor(y), *self._pooled()).clamp(max=1).numpy()

    def _crps(self, y: Floats) -> Floats:
        tensors = (as_tensor(y), *self._pooled())
        return self._in_blocks(
            math.prod(self.logits.shape[1:]),
            lambda rows: gaussian.mixture_crps(*(values[rows] for values in tensors)),
        )

    def _ppf(self, q: Floats) -> Floats:
        mixture = self._pooled()
        return self._in_blocks(
            max(len(q), 1), lambda rows: mixture_quantiles(q, *(part[rows] for part in mixture))
        )

    def _sample(self, size: int, rng: np.random.Generator) -> Floats:
        weight, loc, scale = (values.numpy() for values in self._pooled())
        edges = as_tensor(weight.cumsum(1)[:, :-1])
        chosen = torch.searchsorted(edges, as_tensor(rng.random((len(self), size)))).numpy().T
        noise = rng.standard_normal((size, len(self), self._n_outputs))
        if self.correlation is not None:
            from_member = chosen < edges.shape[1]
            noise[from_member] = noise[from_member] @ np.linalg.cholesky(self.correlation).T
        rows = np.arange(len(self))
        return loc[rows, chosen] + scale[rows, chosen] * noise

    def _split_variance(self) -> tuple[Floats, Floats]:
        log_weight, loc, scale = self._by_member()
        weight, share = log_weight.exp(), as_tensor(self.prior_weight)[:, None]
        member_means = gaussian.mixture_mean(weight, loc)
        mean = torch.lerp(member_means.mean(1), as_tensor(self.target_mean), share)

        noise = gaussian.mixture_variance(weight, loc, scale)
        doubt = (member_means - mean.unsqueeze(1)).square()
        if self.knowledge_share.any():
            own_doubt = gaussian.variance_of_mean(weight, scale, self._knowledge_share())
            noise, doubt = noise - own_doubt, doubt + own_doubt
        data = torch.lerp(noise.mean(1), self._prior_scale(PRIOR_NOISE).square(), share)
        prior_offset = as_tensor(self.target_mean) - mean
        knowledge = torch.lerp(
            doubt.mean(1),
            prior_offset.square() + self._prior_scale(PRIOR_MEAN_SPREAD).square(),
            share,
        )
        return data.numpy(), knowledge.numpy()

    def _split_information(self, measure: Measure) -> tuple[Floats, Floats]:
        if self._n_outputs > _MOST_TARGETS_FOR_INFORMATION:
            raise ValueError(
                f"measure={measure!r} takes at most {_MOST_TARGETS_FOR_INFORMATION} targets, so "
                f"that its nodes fit in memory; got {self._n_outputs}. Use measure='variance'."
            )
        nodes, _ = gaussian_nodes(math.prod(self.logits.shape[1:]) + 1, self._n_outputs)
        both = self._in_blocks(nodes[..., 0].size, lambda at: data_and_knowledge(self[at], measure))
        return both[:, 0].copy(), both[:, 1].copy()

    def _doubted(self, doubt: Floats) -> GaussianEnsemble:
        log_weight, _, scale = self._by_member()
        weight, added = log_weight.exp(), as_tensor(doubt).unsqueeze(1)
        widened = torch.hypot(scale, added.sqrt().unsqueeze(1))
        before = gaussian.variance_of_mean(weight, scale, self._knowledge_share())
        if_all_doubt = gaussian.variance_of_mean(weight, widened, torch.ones(()))
        share = ((before + added).mean(1) / if_all_doubt.mean(1)).clamp(max=1 - 1e-15)
        return replace(
            self,
            scale=widened.view(self.scale.shape).numpy(),
            knowledge_share=self._like_y(share.numpy()),
        )
