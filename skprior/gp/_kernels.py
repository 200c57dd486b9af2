"""Building and evaluating GPyTorch's kernels."""

from __future__ import annotations

import copy
import threading
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

KERNEL_NAMES = ("matern", "rbf")
# To evaluate a kernel, GPyTorch changes a process-wide setting and the kernel, and puts them back.
_LOCK = threading.Lock()


def is_kernel(value: object) -> bool:
    """Whether it is one of GPyTorch's."""
    import gpytorch

    return isinstance(value, gpytorch.kernels.Kernel)


def named_kernel(name: str, length_scales: Tensor) -> Any:
    """With a length scale for each feature, whose raw parameter is its logarithm."""
    from gpytorch import constraints, kernels

    kind = kernels.MaternKernel if name == "matern" else kernels.RBFKernel
    in_logs = constraints.Positive(transform=torch.exp, inv_transform=torch.log)
    kernel = kind(ard_num_dims=len(length_scales), lengthscale_constraint=in_logs).double()
    kernel.raw_lengthscale.data[0] = length_scales.log()
    return kernel


def started_at(source: Any, n_features: int, length: float | None) -> Any:
    """A new kernel, with ``length`` for each length scale that the user has left free."""
    if isinstance(source, str):
        return named_kernel(source, torch.tensor([length] * n_features, dtype=torch.float64))
    kernel = copy.deepcopy(source).double()
    for part in kernel.modules() if length else ():
        if getattr(part, "has_lengthscale", False) and part.raw_lengthscale.requires_grad:
            bounds = part.raw_lengthscale_constraint
            if not [*part.named_priors()] and bounds.lower_bound < length < bounds.upper_bound:
                part.lengthscale = length
    return kernel


def log_prior(kernel: Any) -> Tensor | float:
    """Of the parameters that the user gave priors."""
    priors = kernel.named_priors()
    try:
        return sum(prior.log_prob(value(part)).sum() for _, part, prior, value, _ in priors)
    except ValueError as error:
        raise ValueError("Each parameter of kernel must start where its prior allows.") from error


def evaluate(kernel: Any, first: Tensor, second: Tensor | None = None) -> Tensor:
    """Between each of ``first`` and each of ``second``, or else between each and itself."""
    with _LOCK:
        return kernel(first, diag=True) if second is None else kernel(first, second).to_dense()


def check_kernel(source: Any, points: Tensor) -> None:
    """Refuse a user's kernel that cannot give one covariance for each pair of these points."""
    if isinstance(source, str):
        return
    try:
        kernel = started_at(source, points.shape[1], length=None)
        evaluate(kernel, points, points).view(len(points), len(points))
    except (IndexError, RuntimeError) as error:
        raise ValueError(
            f"kernel must give one number for two rows of {points.shape[1]} features, which are "
            f"the numeric columns and then any for gaps, dates and labels. ({error})"
        ) from error


@dataclass(frozen=True)
class Covariance:
    """What is learned about one standardised target, before it is conditioned on the rows.

    Attributes
    ----------
    source : str or gpytorch.kernels.Kernel
        One of our names, or the fitted copy of a user's kernel.
    length_scales : Tensor of shape (n_features,) or None
        For a name.
    of_unknowns : Tensor of shape (n_unknowns,)
        The variance that each of a row's `Observations.unknowns` adds.
    amplitude : float
        Multiplies the kernel.
    noise, group_noise : float
        The variance of a row's own noise, and of that which its group shares.
    """

    source: Any
    length_scales: Tensor | None
    of_unknowns: Tensor
    amplitude: float
    noise: float
    group_noise: float

    @cached_property
    def kernel(self) -> Any:
        """Without the amplitude."""
        if self.length_scales is None:
            return self.source
        with torch.inference_mode(False):
            return named_kernel(self.source, self.length_scales).requires_grad_(False)

    def __call__(self, first: Tensor, second: Tensor | None = None) -> Tensor:
        return self.amplitude * evaluate(self.kernel, first, second)

    def scaled_kernel(self, target_variance: float) -> Any:
        """A new GPyTorch kernel, with the amplitude, in the units of a target's square."""
        from gpytorch.kernels import ScaleKernel

        kernel = ScaleKernel(copy.deepcopy(self.kernel)).double()
        kernel.outputscale = torch.tensor(self.amplitude * target_variance, dtype=torch.float64)
        return kernel.requires_grad_(False)
