"""Learning a kernel's parameters and the noise, by the marginal likelihood."""

import copy
import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize
from torch import Tensor, nn

from skprior.gp._kernels import Covariance, evaluate, named_kernel
from skprior.gp._observations import Observations, cholesky

_NEIGHBOURHOOD_ROWS = 320
_STRIP_ROWS = 160
# For each stage of the search: the most steps, and the least gain a step, in nats a row.
_ON_A_FEW = (40, 1e-4)
_ON_NEIGHBOURHOODS = (40, 2e-5)
_ON_ALL = (25, 2e-5)
# Where the second search starts, as a share of the typical distance between rows.
_SHORT_LENGTH = 0.2
_LOG_LENGTH_BOUNDS = (-8.0, 10.0)
_LOG_AMPLITUDE_BOUNDS = (-10.0, 10.0)
_MOST_LOG_NOISE = 3.0
# Priors on the logarithms. A few rows cannot show which of many features matter, or rule out noise.
_LENGTH_SPREAD_PER_ROW = 0.1
_MOST_LENGTH_SPREAD = 2.0
_SCALE_SPREAD = 3.0
_IMAGINARY_ROWS = 1.0


class _Hyperparameters(nn.Module):
    """A kernel, and the logarithms of the amplitude, noise, group noise and label variances."""

    def __init__(
        self, source: Any, rows: Observations, first_length: float, least_noise: float
    ) -> None:
        super().__init__()
        self.name = source if isinstance(source, str) else None
        n_features, n_label_columns = rows.points.shape[1], rows.unknowns.shape[1]
        self.typical_length = math.sqrt(2 * n_features)
        self.log_scales = nn.Parameter(rows.y.new_tensor([0, -2, -2] + [-2] * n_label_columns))
        lengths = self.log_scales.new_full((n_features,), first_length * self.typical_length)
        self.kernel = named_kernel(source, lengths) if self.name else copy.deepcopy(source).double()
        self.learning = [own for own in self.parameters() if own.requires_grad]

        n_in_kernel = sum(own.numel() for own in self.learning[1:])
        self.bounds: list[Any] = [_LOG_AMPLITUDE_BOUNDS]
        self.bounds += [(math.log(least_noise), _MOST_LOG_NOISE)]
        self.bounds += [(None, _MOST_LOG_NOISE)] * (1 + n_label_columns)
        self.bounds += [_LOG_LENGTH_BOUNDS if self.name else (None, None)] * n_in_kernel

    def optimise(self, parts: list[Observations], most_steps: int, least_gain: float) -> float:
        """From where they are, with ``parts`` taken as independent. It gives the loss a row."""
        n_rows, has_groups = sum(map(len, parts)), any(part.has_groups for part in parts)

        def value_and_gradient(flat: NDArray) -> tuple[float, NDArray]:
            nn.utils.vector_to_parameters(torch.tensor(flat), self.learning)
            scales = self.log_scales.exp()
            misfit = sum(_negative_log_likelihood(self.kernel, scales, part) for part in parts)
            loss = (misfit + self._penalty(n_rows, has_groups)) / n_rows
            gradients = torch.autograd.grad(loss, self.learning, materialize_grads=True)
            return loss.item(), torch.cat([own.flatten() for own in gradients]).numpy()

        start = nn.utils.parameters_to_vector(self.learning).detach().numpy()
        options = {"maxiter": most_steps, "maxfun": 2 * most_steps, "ftol": least_gain}
        best = minimize(value_and_gradient, start, jac=True, bounds=self.bounds, options=options)
        nn.utils.vector_to_parameters(torch.tensor(best.x), self.learning)
        return best.fun

    def _penalty(self, n_rows: int, has_groups: bool) -> Tensor:
        log_amplitude, log_noise = self.log_scales[0], self.log_scales[1:3].logsumexp(0)
        log_noise = log_noise if has_groups else self.log_scales[1]
        penalty = (log_amplitude / _SCALE_SPREAD).square() / 2 - _IMAGINARY_ROWS * log_noise
        for _, module, prior, value_of, _ in self.kernel.named_priors():
            penalty = penalty - prior.log_prob(value_of(module)).sum()
        if self.name:
            logs = self.kernel.raw_lengthscale[0] - math.log(self.typical_length)
            spread = min(
                math.sqrt(_LENGTH_SPREAD_PER_ROW * n_rows / len(logs)), _MOST_LENGTH_SPREAD
            )
            apart, common = (logs - logs.mean()) / spread, logs.mean() / _SCALE_SPREAD
            penalty = penalty + (apart.square().sum() + common.square()) / 2
        return penalty

    def covariance(self, rows: Observations) -> Covariance:
        scales, kernel = self.log_scales.detach().exp(), self.kernel.requires_grad_(False)
        (amplitude, noise, group_noise), source = scales[:3].tolist(), self.name or kernel
        lengths = kernel.lengthscale[0] if self.name else None
        return Covariance(
            source, lengths, amplitude, noise, group_noise * rows.has_groups, scales[3:]
        )


def learn_covariance(source: Any, rows: Observations, least_noise: float) -> Covariance:
    """For one target. The rows must be in random order.

    A step costs the cube of the rows, so most steps take neighbourhoods of them to be independent.
    Those show fine detail, which a random sample of the rows would pass off as noise.
    """
    smooth = _Hyperparameters(source, rows, 1.0, least_noise)
    smooth.optimise([rows[:_NEIGHBOURHOOD_ROWS]], *_ON_A_FEW)
    searches, scaled = [smooth], rows.points
    if smooth.name:
        searches.append(_Hyperparameters(source, rows, _SHORT_LENGTH, least_noise))
        scaled = scaled / smooth.kernel.lengthscale.detach()
    parts = [rows[own] for own in _neighbourhoods(scaled, torch.arange(len(rows)))]
    losses = [own.optimise(parts, *_ON_NEIGHBOURHOODS) for own in searches]
    best = searches[np.argmin(losses)]
    if len(parts) > 1:
        best.optimise([rows], *_ON_ALL)
    return best.covariance(rows)


def _neighbourhoods(points: Tensor, rows: Tensor) -> list[Tensor]:
    """Positions of the rows in each, found by halving along the widest feature."""
    if len(rows) <= _NEIGHBOURHOOD_ROWS:
        return [rows]
    own = points[rows]
    halves = rows[own[:, own.var(0).argmax()].float().argsort(stable=True)].chunk(2)
    return [part for half in halves for part in _neighbourhoods(points, half)]


def _negative_log_likelihood(kernel: Any, scales: Tensor, rows: Observations) -> Tensor:
    """Up to a constant (eq. 7.3).

    Its gradient with respect to the covariance is known, at a third of the cost of differentiating
    the factorisation. Only the lower triangle is evaluated, in strips that fit the cache.
    """
    (amplitude, noise, group_noise), points, y = scales[:3], rows.points, rows.y
    own_noise = rows.own_noise(noise, scales[3:])
    spans = [(start, start + _STRIP_ROWS) for start in range(0, len(rows), _STRIP_ROWS)]
    strips = [evaluate(kernel, points[start:end], points[:end]) for start, end in spans]
    with torch.no_grad():
        covariance = points.new_zeros(len(rows), len(rows))
        for (start, end), strip in zip(spans, strips, strict=True):
            covariance[start:end, :end] = amplitude * strip
        has_groups = rows.has_groups
        factor = cholesky(rows.add_noise(covariance, own_noise, float(group_noise) * has_groups))
        precision = torch.cholesky_inverse(factor)
        coefficients = precision @ y
        value = y @ coefficients / 2 + factor.diagonal().log().sum()
        # Twice the gradient, which is what an entry below the diagonal gets, for its twin too.
        slope = precision.addr_(coefficients, coefficients, alpha=-1)
        slope = slope.mT if slope.mT.is_contiguous() else slope

    linear = slope.diagonal() @ own_noise / 2
    if has_groups:
        linear = linear + group_noise * (slope * rows.sharing()).sum() / 2
    for (start, end), strip in zip(spans, strips, strict=True):
        weights = slope[start:end, :end].clone()
        weights[:, start:] /= 2
        linear = linear + amplitude * (weights * strip).sum()
    return value + (linear - linear.detach())
