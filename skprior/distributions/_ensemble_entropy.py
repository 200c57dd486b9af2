"""A Gaussian ensemble's entropies, from fixed nodes in each of its components.

Its sources are the members, and last the prior. A mixture's entropy is the mean of its parts', plus
what an outcome tells of which part it came from. Only that needs the nodes, and it is bounded and
smooth, so a few do.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch import Tensor

from skprior.distributions._base import Measure, as_tensor
from skprior.distributions._quadrature import gaussian_nodes
from skprior.distributions._regression import PRIOR_MEAN_SPREAD, PRIOR_NOISE, PRIOR_STD
from skprior.distributions.formulas import categorical, gaussian

if TYPE_CHECKING:
    from skprior.distributions._gaussian_ensemble import GaussianEnsemble


class _Nodes(NamedTuple):
    """Values of y, and at each the chance that it came from each source."""

    y: Tensor
    mass: Tensor
    sources: Tensor
    entropy: Tensor
    information: Tensor


def data_and_knowledge(ensemble: GaussianEnsemble, measure: Measure) -> Tensor:
    """The two uncertainties side by side."""
    known = _knowing_its_means(ensemble)
    whole = _survey(ensemble)
    narrow = whole if known is ensemble else _survey(known)
    # The prior's draws are much narrower than the prior as a whole.
    within_prior = ensemble._n_outputs * np.log(PRIOR_STD / PRIOR_NOISE)
    data = narrow.entropy - narrow.information - within_prior * as_tensor(ensemble.prior_weight)
    if measure == "entropy":
        return torch.stack([data, whole.entropy - data], 1)
    return torch.stack([data, _pairwise_kl(ensemble, known, whole, narrow)], 1)


def _knowing_its_means(ensemble: GaussianEnsemble) -> GaussianEnsemble:
    """With each member narrowed to its noise."""
    if not ensemble.knowledge_share.any():
        return ensemble
    narrowed = ensemble.scale * np.sqrt(1 - ensemble.knowledge_share)[:, None, None]
    return replace(ensemble, scale=narrowed, knowledge_share=np.zeros(()))


def _survey(ensemble: GaussianEnsemble) -> _Nodes:
    weight, loc, scale = ensemble._pooled()
    nodes, node_weight = map(as_tensor, gaussian_nodes(weight.shape[1], ensemble._n_outputs))
    tril = torch.linalg.cholesky(ensemble._correlations())
    y = (loc.unsqueeze(2) + scale.unsqueeze(2) * (nodes @ tril.mT)).flatten(1, 2)
    mass = (weight.unsqueeze(2) * node_weight).flatten(1)

    def information(chances: Tensor, beforehand: Tensor) -> Tensor:
        """The mean divergence of the ``chances`` at the nodes from those ``beforehand``."""
        surprise = -beforehand.clamp(min=torch.finfo(mass.dtype).tiny).log()
        expected = (chances @ mass.unsqueeze(2)).squeeze(2)
        return (expected * surprise).sum(1) - (mass * categorical.entropy(chances.mT)).sum(1)

    components = ensemble._component_log_densities(y).add_(weight.log().unsqueeze(2)).softmax(1)
    members = components[:, :-1].unflatten(1, ensemble.loc.shape[1:3]).sum(2)
    sources = torch.cat([members, components[:, -1:]], 1)
    of_components = gaussian.entropy(scale) + tril.diagonal(dim1=1, dim2=2).log().sum(1)
    entropy = (weight * of_components).sum(1) + information(components, weight)
    return _Nodes(y, mass, sources, entropy, information(sources, ensemble._source_weights()))


def _pairwise_kl(
    ensemble: GaussianEnsemble, known: GaussianEnsemble, whole: _Nodes, narrow: _Nodes
) -> Tensor:
    """An outcome's mean log density under its own draw, less that under an independent one."""
    noise, share = ensemble._prior_scale(PRIOR_NOISE), ensemble._knowledge_share()
    log_density = known._source_log_densities(narrow.y)
    of_members = (narrow.sources * log_density)[:, :-1].sum(1)
    of_prior = -as_tensor(ensemble.prior_weight) * gaussian.entropy(noise)
    under_own = (narrow.mass * of_members).sum(1) + of_prior

    if known is not ensemble:  # the mean over the draws is not the log density at their mean
        log_density = known._source_log_densities(whole.y)
        log_density -= (share / (1 - share)).sum(2, keepdim=True) / 2
    centre, spread = as_tensor(ensemble.target_mean), ensemble._prior_scale(PRIOR_MEAN_SPREAD)
    log_density[:, -1] = gaussian.expected_log_density(centre, spread, whole.y, noise)
    under_another = (ensemble._source_weights().unsqueeze(2) * log_density).sum(1)
    return under_own - (whole.mass * under_another).sum(1)
