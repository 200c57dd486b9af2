"""Fixed nodes for expectations that have no closed form."""

from functools import cache

import numpy as np
from scipy import special
from scipy.stats import qmc

from skprior._types import Floats


@cache
def gaussian_nodes(n_dimensions: int) -> tuple[Floats, Floats]:
    """Nodes and weights for a standard Gaussian, exact for polynomials up to cubics at least.

    One dimension takes Gauss-Hermite's rule. More take mirrored Sobol points, whitened.
    """
    if n_dimensions == 1:
        nodes, weights = np.polynomial.hermite_e.hermegauss(20)
        return nodes[:, None], weights / weights.sum()

    log2_count = max(6, n_dimensions.bit_length() + 1)
    half = special.ndtri(qmc.Sobol(n_dimensions, rng=0).random_base2(log2_count))
    half = np.linalg.solve(np.linalg.cholesky(half.T @ half / len(half)), half.T).T
    return np.vstack([half, -half]), np.full(2 * len(half), 0.5 / len(half))


def quantile_grid() -> Floats:
    """Equally weighted levels for a mean over quantiles.

    They stop at 0.5% and 99.5%, beyond which a transformed tail may have no finite mean.
    """
    return (np.arange(100) + 0.5) / 100
