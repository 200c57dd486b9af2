"""A Gaussian ensemble's entropies, from fixed nodes in each of its components.

Its sources are the members, and last the prior.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from skprior.distributions._base import Measure, as_tensor
from skprior.distributions._quadrature import gaussian_nodes
from skprior.distributions._regression import PRIOR_MEAN_SPREAD, PRIOR_NOISE
from skprior.distributions.formulas import gaussian

if TYPE_CHECKING:
    from skprior.distributions._gaussian_ensemble import GaussianEnsemble


def data_and_total(ensemble: GaussianEnsemble, measure: Measure) -> Tensor:
    """The two uncertainties side by side."""
    known, share = _knowing_its_means(ensemble), ensemble._knowledge_share()
    y, mass = _nodes(known)
    log_density = known._source_log_densities(y)
    data = _mean_entropy(known, log_density.unflatten(1, mass.shape[1:]), mass)
    if known is not ensemble:
        y, _ = _nodes(ensemble)
        log_density = (ensemble if measure == "entropy" else known)._source_log_densities(y)

    source_weight = ensemble._source_weights().unsqueeze(1)
    if measure == "entropy":
        pooled = (log_density + source_weight.log()).mT.logsumexp(1)
    else:  # the log density under an independent draw, which is not that at the draws' mean
        log_density -= (share / (1 - share)).sum(2, keepdim=True) / 2
        centre, spread = as_tensor(ensemble.target_mean), ensemble._prior_scale(PRIOR_MEAN_SPREAD)
        noise = ensemble._prior_scale(PRIOR_NOISE)
        log_density[..., -1] = gaussian.expected_log_density(centre, spread, y, noise)
        pooled = (log_density * source_weight).sum(2)
    return torch.stack([data, -(mass.flatten(1) * pooled).sum(1)], 1)


def _knowing_its_means(ensemble: GaussianEnsemble) -> GaussianEnsemble:
    """With each member narrowed to its noise."""
    if not ensemble.knowledge_share.any():
        return ensemble
    narrowed = ensemble.scale * np.sqrt(1 - ensemble.knowledge_share)[:, None, None]
    return replace(ensemble, scale=narrowed, knowledge_share=np.zeros(()))


def _nodes(ensemble: GaussianEnsemble) -> tuple[Tensor, Tensor]:
    """Values of y placed in every component, and their mass by component and node."""
    nodes, node_weight = map(as_tensor, gaussian_nodes(ensemble._n_outputs))
    weight, loc, scale = ensemble._pooled()
    correlated = nodes @ torch.linalg.cholesky(ensemble._correlations()).mT
    y = loc.unsqueeze(2) + scale.unsqueeze(2) * correlated
    return y.flatten(1, 2), weight.unsqueeze(2) * node_weight


def _mean_entropy(ensemble: GaussianEnsemble, log_density: Tensor, mass: Tensor) -> Tensor:
    """Given each source's log density at each component's nodes."""
    noise, centre = ensemble._prior_scale(PRIOR_NOISE), as_tensor(ensemble.target_mean)
    components = torch.arange(mass.shape[1] - 1)
    under_own_member = log_density[:, components, :, components // ensemble.loc.shape[2]]
    of_members = -(mass[:, :-1] * under_own_member.transpose(0, 1)).sum((1, 2))
    of_prior = -gaussian.expected_log_density(centre, noise, centre, noise)
    return of_members + as_tensor(ensemble.prior_weight) * of_prior
