"""The quantiles of Gaussian mixtures, which have no closed form."""

import numpy as np
from scipy.optimize import elementwise
from torch import Tensor

from skprior._types import Floats
from skprior.distributions._base import as_tensor
from skprior.distributions.formulas import gaussian


def mixture_quantiles(q: Floats, weight: Tensor, loc: Tensor, scale: Tensor) -> Tensor:
    """Invert each target's distribution function, giving (n_rows, n_outputs, n_quantiles)."""
    # Standardised, so that one tolerance suits any units.
    mean = gaussian.mixture_mean(weight, loc).unsqueeze(1)
    std = gaussian.mixture_variance(weight, loc, scale).sqrt().unsqueeze(1)
    loc, scale = (loc - mean) / std, scale / std

    def excess(z: Floats, level: Floats, row: Floats, target: Floats) -> Floats:
        rows, targets = as_tensor(row).long(), as_tensor(target).long()
        marginal = (values[rows, :, targets].unsqueeze(-1) for values in (loc, scale))
        cdf = gaussian.mixture_cdf(as_tensor(z).unsqueeze(-1), weight[rows], *marginal)
        return cdf.squeeze(-1).numpy() - level

    row, target, _ = np.indices((len(loc), loc.shape[2], 1), sparse=True)
    # Cantelli's inequality brackets the quantile of any standardised distribution.
    bracket = (-np.sqrt(1 / q), np.sqrt(1 / (1 - q)))
    root = elementwise.find_root(
        excess, bracket, args=(q, row, target), tolerances={"xatol": 1e-11}
    )
    return mean.mT + std.mT * as_tensor(root.x)
