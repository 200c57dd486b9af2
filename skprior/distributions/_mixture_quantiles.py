"""The quantiles of Gaussian mixtures, which have no closed form."""

import numpy as np
import torch
from scipy.special import ndtri
from torch import Tensor

from skprior._types import Floats
from skprior.distributions.formulas import gaussian

# A last step from this near, in normal scores, leaves about the square of it.
_NEAR_ENOUGH = 1e-6
_LONGEST_LAST_STEP = 1e-5
_NARROW_ENOUGH = 1e-13


def mixture_quantiles(q: Floats, weight: Tensor, loc: Tensor, scale: Tensor) -> Tensor:
    """Invert each target's distribution function, giving (n_rows, n_outputs, n_quantiles)."""
    # Standardised, so that one tolerance suits any units.
    mean = gaussian.mixture_mean(weight, loc).unsqueeze(1)
    std = gaussian.mixture_variance(weight, loc, scale).sqrt().unsqueeze(1)
    shape = (len(loc), loc.shape[2], len(q))

    def for_each_quantile(values: Tensor) -> Tensor:
        return values.mT.unsqueeze(2).expand(*shape, -1).flatten(0, 2)

    mixtures = map(for_each_quantile, (weight.unsqueeze(2), (loc - mean) / std, scale / std))
    roots = _solve(np.broadcast_to(q, shape).ravel(), *mixtures)
    return mean.mT + std.mT * torch.from_numpy(roots).view(shape)


@np.errstate(all="ignore")  # a step that is not finite is not taken
def _solve(q: Floats, weight: Tensor, loc: Tensor, scale: Tensor) -> Floats:
    """Newton's method on the normal score of the distribution function, which is nearly straight.

    Where a step does poorly it halves a bracket instead. SciPy's bracketed solvers cannot use the
    slope, and are slower here.
    """
    goal, roots, places = ndtri(q), np.empty(len(q)), np.arange(len(q))
    # Cantelli's inequality brackets the quantile of any standardised distribution.
    z, low, high, last_miss = goal, -np.sqrt(1 / q), np.sqrt(1 / (1 - q)), np.full(len(q), np.inf)
    while len(places):
        score, slope = _score_and_slope(z, weight, loc, scale)
        miss = score - goal
        low, high = np.where(miss < 0, z, low), np.where(miss < 0, high, z)
        stepped, miss = z - miss / slope, np.abs(miss)
        is_done = ~(miss > _NEAR_ENOUGH) | (high - low < _NARROW_ENOUGH * (1 + np.abs(z)))
        # Between components that lie apart, even a tiny miss asks for a leap.
        is_good = np.where(is_done, np.abs(stepped - z) < _LONGEST_LAST_STEP, miss < last_miss / 2)
        is_good &= (low <= stepped) & (stepped <= high)
        z, last_miss = np.where(is_good, stepped, np.where(is_done, z, (low + high) / 2)), miss
        if is_done.any():
            roots[places[is_done]], rest = z[is_done], np.flatnonzero(~is_done)
            state = places, goal, z, low, high, last_miss
            places, goal, z, low, high, last_miss = (own[rest] for own in state)
            weight, loc, scale = (own[torch.from_numpy(rest)] for own in (weight, loc, scale))
    return roots


def _score_and_slope(
    z: Floats, weight: Tensor, loc: Tensor, scale: Tensor
) -> tuple[Floats, Floats]:
    y, loc, scale = torch.from_numpy(z).unsqueeze(1), loc.unsqueeze(2), scale.unsqueeze(2)
    score = ndtri(gaussian.mixture_cdf(y, weight, loc, scale).squeeze(1).clamp(max=1).numpy())
    density = (weight * gaussian.log_density(y.unsqueeze(1), loc, scale).exp()).sum(1).numpy()
    return score, density * np.exp((score**2 + gaussian.LOG_2PI) / 2)
