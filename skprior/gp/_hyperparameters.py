"""Learning a kernel's parameters and the noise, by the marginal likelihood."""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize
from torch import Tensor, nn

from skprior.gp._kernels import Covariance, log_prior, started_at
from skprior.gp._likelihood import Variances, negative_log_likelihood
from skprior.gp._observations import Observations

_NEIGHBOURHOOD_ROWS = 320
# For each stage of the search: the most steps, and the least gain a step, in nats a row.
_ON_A_FEW = (40, 1e-4)
_ON_NEIGHBOURHOODS = (40, 2e-5)
_ON_ALL = (25, 2e-5)
# Where the second search starts, as a share of the typical distance between rows.
_SHORT_LENGTH = 0.2
_LOG_LENGTH_BOUNDS = (-8.0, 10.0)
# On a finer scale, a mean target tells which fold a training row was in, and nothing of new rows.
_LOG_LENGTH_BOUNDS_OF_MEANS = (0.0, 10.0)
_MOST_LOG_VARIANCE = 10.0
# Priors on the logarithms. A few rows cannot show which of many features matter.
_LENGTH_VARIANCE_PER_ROW = 0.1
_MOST_LENGTH_VARIANCE = 4.0
_SCALE_VARIANCE = 9.0
# Variances that were chosen on n rows are too small by 1 + 1/n to this power.
_OPTIMISM = 4.0
_INVALID_LOSS = 100.0


class _Search(nn.Module):
    """A kernel and the logarithms of the `Variances`, from one start."""

    def __init__(
        self, source: Any, start: float | None, rows: Observations, n_means: int, least_noise: float
    ) -> None:
        super().__init__()
        self.name = source if isinstance(source, str) else None
        n_features, n_unknowns = rows.points.shape[1], rows.unknowns.shape[1]
        self.typical_length = math.sqrt(2 * n_features)
        self.log_variances = nn.Parameter(rows.y.new_tensor([0, -2, -2] + [-2] * n_unknowns))
        self.kernel = started_at(source, n_features, start and start * self.typical_length)
        self.learning = [own for own in self.parameters() if own.requires_grad]

        lowest = [-_MOST_LOG_VARIANCE, math.log(least_noise)] + [None] * (1 + n_unknowns)
        self.bounds: list[Any] = [(low, max(_MOST_LOG_VARIANCE, low or 0)) for low in lowest]
        if self.name:
            self.bounds += [_LOG_LENGTH_BOUNDS] * (n_features - n_means)
            self.bounds += [_LOG_LENGTH_BOUNDS_OF_MEANS] * n_means
        else:
            self.bounds += [(None, None)] * sum(own.numel() for own in self.learning[1:])

    @property
    def variances(self) -> Variances:
        values = self.log_variances.exp()
        return Variances(values[0], values[1], values[2], values[3:])

    def optimise(self, parts: list[Observations], most_steps: int, least_gain: float) -> float:
        """From where it is, with ``parts`` taken as independent. It gives the loss a row."""
        n_rows = sum(float(part.weights.sum()) for part in parts)

        def value_and_gradient(flat: NDArray) -> tuple[float, NDArray]:
            nn.utils.vector_to_parameters(torch.tensor(flat), self.learning)
            misfits = (negative_log_likelihood(self.kernel, self.variances, own) for own in parts)
            loss = sum(misfits, self._penalty(n_rows)) / max(n_rows, 1)
            gradients = torch.autograd.grad(loss, self.learning, materialize_grads=True)
            return loss.item(), torch.cat([own.flatten() for own in gradients]).numpy()

        def forgiving(flat: NDArray) -> tuple[float, NDArray]:
            try:
                return value_and_gradient(flat)
            except ValueError:  # a long step took a user's kernel where it is not valid
                if np.array_equal(flat, start):
                    raise
                return _INVALID_LOSS, np.zeros_like(flat)

        start = nn.utils.parameters_to_vector(self.learning).detach().numpy()
        options = {"maxiter": most_steps, "maxfun": 2 * most_steps, "ftol": least_gain}
        best = minimize(forgiving, start, jac=True, bounds=self.bounds, options=options)
        nn.utils.vector_to_parameters(torch.tensor(best.x), self.learning)
        return best.fun

    def _penalty(self, n_rows: float) -> Tensor:
        amplitude, noise, group_noise, of_unknowns = self.variances
        # A few rows or groups cannot rule out noise, and it is rarely above the target's variance.
        penalty = noise + group_noise + of_unknowns.sum() - noise.log() - group_noise.log() / 2
        penalty = penalty + amplitude.log().square() / (2 * _SCALE_VARIANCE)
        if not self.name:
            return penalty - log_prior(self.kernel)
        logs = self.kernel.raw_lengthscale[0] - math.log(self.typical_length)
        variance = min(_LENGTH_VARIANCE_PER_ROW * n_rows / len(logs), _MOST_LENGTH_VARIANCE)
        apart = (logs - logs.mean()).square().sum() / variance
        return penalty + (apart + logs.mean().square() / _SCALE_VARIANCE) / 2

    def covariance(self, rows: Observations) -> Covariance:
        kernel = self.requires_grad_(False).kernel
        factor = (1 + 1 / max(float(rows.weights.sum()), 2)) ** _OPTIMISM
        amplitude, noise, group_noise, of_unknowns = (factor * own for own in self.variances)
        group_noise = group_noise * (1 + 1 / len(rows.groups.unique())) ** (_OPTIMISM / 2)
        lengths = kernel.lengthscale[0] if self.name else None
        scalars = map(float, (amplitude, noise, group_noise * rows.has_groups))
        return Covariance(self.name or kernel, lengths, of_unknowns, *scalars)


def learn_covariance(
    source: Any, rows: Observations, n_means: int, least_noise: float
) -> Covariance:
    """For one target, from rows in random order whose last ``n_means`` features are mean targets.

    A step costs the cube of the rows, so most steps take neighbourhoods of them to be independent.
    Those show fine detail, which a random sample of the rows would pass off as noise.
    """
    starts = [1.0, _SHORT_LENGTH] if isinstance(source, str) else [None, 1.0, _SHORT_LENGTH / 4]
    searches = [_Search(source, start, rows, n_means, least_noise) for start in starts]
    first, scaled = searches[0], rows.points
    if first.name:
        first.optimise([rows[:_NEIGHBOURHOOD_ROWS]], *_ON_A_FEW)
        scaled = scaled / first.kernel.lengthscale.detach()
    parts = [rows[own] for own in _neighbourhoods(scaled, torch.arange(len(rows)))]
    best = searches[np.argmin([own.optimise(parts, *_ON_NEIGHBOURHOODS) for own in searches])]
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
