"""Fixed nodes for expectations that have no closed form."""

from functools import cache

import numpy as np
from scipy import special
from scipy.stats import qmc

from skprior._types import Floats

# The components' nodes serve one another, so each needs fewer where there are many. These are the
# nodes wanted in all, and the fewest and the most for a component.
_FOR_ONE_TARGET = (128, 4, 16)
_FOR_SEVERAL = (512, 16, 128)


@cache
def gaussian_nodes(n_components: int, n_dimensions: int) -> tuple[Floats, Floats]:
    """Standard Gaussian nodes, (n_components, n_nodes, n_dimensions), and the weights they share.

    One dimension takes Gauss-Hermite's rule. More take mirrored Sobol points, other ones for each
    component, whitened.
    """
    wanted, fewest, most = _FOR_ONE_TARGET if n_dimensions == 1 else _FOR_SEVERAL
    n_nodes = min(max(wanted // n_components, fewest), most)
    if n_dimensions == 1:
        nodes, weights = _gauss_hermite(n_nodes)
        return np.tile(nodes[:, None], (n_components, 1, 1)), weights

    n_half = max(2 ** (n_nodes.bit_length() - 2), n_dimensions)  # fewer could not be whitened
    points = qmc.Sobol(n_dimensions, rng=0).random_base2((n_components * n_half).bit_length())
    half = special.ndtri(points[: n_components * n_half]).reshape(n_components, n_half, -1)
    left, _, right = np.linalg.svd(half, full_matrices=False)
    half = left @ right * np.sqrt(n_half)
    return np.hstack([half, -half]), np.full(2 * n_half, 0.5 / n_half)


def smooth_levels() -> tuple[Floats, Floats]:
    """A few quantiles' levels, and their weights in the mean of a smooth function."""
    nodes, weights = _gauss_hermite(6)
    return special.ndtr(nodes), weights


def quantile_grid() -> Floats:
    """Equally weighted levels for a mean over quantiles.

    They stop at 0.5% and 99.5%, beyond which a transformed tail may have no finite mean.
    """
    return (np.arange(100) + 0.5) / 100


@cache
def _gauss_hermite(n_nodes: int) -> tuple[Floats, Floats]:
    nodes, weights = np.polynomial.hermite_e.hermegauss(n_nodes)
    return nodes, weights / weights.sum()
