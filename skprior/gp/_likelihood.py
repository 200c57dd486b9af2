"""The marginal likelihood of a Gaussian process, with its gradient."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from skprior.gp._kernels import evaluate
from skprior.gp._observations import Observations, cholesky

_STRIP_ROWS = 160


class Variances(NamedTuple):
    """As `Covariance` has them."""

    amplitude: Tensor
    noise: Tensor
    group_noise: Tensor
    of_unknowns: Tensor


def negative_log_likelihood(kernel: Any, variances: Variances, rows: Observations) -> Tensor:
    """Up to a constant (eq. 7.3), with each row's own density raised to its weight.

    Its gradient with respect to the covariance is known, at a third of the cost of differentiating
    the factorisation. Only the lower triangle is evaluated, in strips that fit the cache.
    """
    amplitude, points, y = variances.amplitude, rows.points, rows.y
    own_noise = rows.own_noise(variances.noise, variances.of_unknowns)
    group_noise = variances.group_noise * rows.has_groups
    size = max(_STRIP_ROWS, points.shape[1])  # each strip keeps a scaled copy of the points
    spans = [(start, start + size) for start in range(0, len(rows), size)]
    strips = [evaluate(kernel, points[start:end], points[:end]) for start, end in spans]
    with torch.no_grad():
        covariance = points.new_zeros(len(rows), len(rows))
        for (start, end), strip in zip(spans, strips, strict=True):
            covariance[start:end, :end] = amplitude * strip
        factor = cholesky(rows.add_noise(covariance, own_noise, float(group_noise)))
        precision = torch.cholesky_inverse(factor).mT  # which lies in memory row by row
        coefficients = precision @ y
        value = y @ coefficients / 2 + factor.diagonal().log().sum()
        # Twice the gradient, which is what an entry below the diagonal gets, for its twin too.
        slope = precision.addr_(coefficients, coefficients, alpha=-1)

    linear = slope.diagonal() @ own_noise / 2
    if group_noise:
        linear = linear + group_noise * slope[rows.sharing()].sum() / 2
    for (start, end), strip in zip(spans, strips, strict=True):
        weights = slope[start:end, :end].clone()
        weights[:, start:] /= 2
        linear = linear + amplitude * (weights * strip).sum()
    # Dividing a row's noise by its weight gets the exponent right, and this the normaliser.
    tempering = (rows.weights - 1) @ (own_noise * rows.weights).log() / 2
    return value + (linear - linear.detach()) + tempering
