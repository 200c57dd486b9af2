"""Fixed nodes for expectations that have no closed form."""

from functools import cache

import numpy as np
from scipy import special
from scipy.stats import qmc

from skprior.distributions._base import Array


@cache
def gaussian_nodes(n_dimensions: int) -> tuple[Array, Array]:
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


@cache
def probability_nodes() -> tuple[Array, Array]:
    """Gauss-Legendre nodes and weights on (0, 1), for integrals of a quantile function."""
    nodes, weights = np.polynomial.legendre.leggauss(64)
    return (nodes + 1) / 2, weights / 2
