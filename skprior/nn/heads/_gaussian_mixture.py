"""The head of a mixture density network."""

from typing import Any, NamedTuple

import torch
from numpy.typing import NDArray
from torch import Tensor

from skprior.distributions import GaussianEnsemble
from skprior.distributions.formulas import categorical, gaussian
from skprior.nn.heads._base import RegressionHead, Widening


class Mixture(NamedTuple):
    """Log weights ``(..., components)``; means and scales ``(..., components, targets)``."""

    log_weight: Tensor
    loc: Tensor
    scale: Tensor


class GaussianMixtureHead(RegressionHead[Mixture]):
    """Gaussian components, whose scales vary by row and whose one correlation matrix does not.

    A full covariance for each row, member and component would not fit in memory for many targets.
    """

    correlation: Tensor

    def __init__(
        self, n_components: int, scale_floor: Tensor, target_shape: tuple[int, ...]
    ) -> None:
        super().__init__(scale_floor, target_shape)
        self.n_components = n_components
        self.register_buffer("correlation", torch.eye(self.n_targets, dtype=torch.float64))

    def initial_outputs(self) -> Tensor:
        # The components start apart in place and in width, or they would be slow to separate.
        spread = torch.linspace(0, -1, self.n_components).repeat_interleave(self.n_targets)
        return torch.cat([(spread - spread.mean()) / 2, spread, torch.zeros(self.n_components + 1)])

    def forward(self, outputs: Tensor, widening: Widening | None = None) -> Mixture:
        shape = (self.n_components, self.n_targets)
        size = self.n_components * self.n_targets
        n_others = outputs.shape[-1] - 2 * size - shape[0]
        loc, raw_scale, logits, _ = outputs.split_with_sizes([size, size, shape[0], n_others], -1)
        loc, raw_scale = (torch.unflatten(values, -1, shape) for values in (loc, raw_scale))
        log_weight = categorical.log_softmax(logits)
        if widening is not None and widening.ensemble is not None:
            # Narrowing the ensemble also draws its members together.
            means = gaussian.mixture_mean(log_weight.exp(), loc)
            loc = loc + ((means - means.mean(0)) * widening.ensemble.expm1()).unsqueeze(-2)
        log_factor = None if widening is None else widening.total.unsqueeze(-2)
        return Mixture(log_weight, loc, self.scale(raw_scale, log_factor))

    def log_likelihood(self, parameters: Mixture, y: Tensor) -> Tensor:
        return gaussian.mixture_log_density(y, *parameters)

    def expected_target(self, parameters: Mixture) -> Tensor:
        return gaussian.mixture_mean(parameters.log_weight.exp(), parameters.loc)

    def fit_held_out(self, parameters: Mixture, y: Tensor, weight: Tensor) -> None:
        """Estimate the correlation from each row's residuals under the components that own it."""
        if self.n_targets == 1:
            return
        log_weight, loc, scale = parameters
        y = y.unsqueeze(-2)
        ownership = (log_weight + gaussian.log_density(y, loc, scale)).softmax(-1)
        mass = (ownership * weight.unsqueeze(-1)).unsqueeze(-1)
        residual = (((y - loc) / scale).clamp(-4, 4) * mass.sqrt()).flatten(0, -2)
        self.correlation = gaussian.correlation_of(residual)

    def learned(self) -> list[Tensor]:
        return [self.correlation]

    def distribution(
        self, parameters: Mixture, prior_weight: NDArray, knowledge_share: Any = 0.0
    ) -> GaussianEnsemble:
        log_weight, loc, scale = (values.transpose(0, 1).numpy() for values in parameters)
        shape = (*log_weight.shape, *self.target_shape)
        correlation = None if self.n_targets == 1 else self.correlation.numpy()
        return GaussianEnsemble(
            loc.reshape(shape),
            scale.reshape(shape),
            log_weight,
            correlation,
            prior_weight,
            knowledge_share=knowledge_share,
        )
