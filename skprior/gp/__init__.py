"""Gaussian processes with GPyTorch's kernels, which load on first use.

GPyTorch's own solvers are chosen by process-wide settings, and are approximate above 800 rows. The
ones here are dense Cholesky factors in float64.
"""

from skprior.gp._kernels import KERNEL_NAMES, is_kernel
from skprior.gp._observations import Observations
from skprior.gp._process import GaussianProcess

__all__ = ["KERNEL_NAMES", "GaussianProcess", "Observations", "is_kernel"]
