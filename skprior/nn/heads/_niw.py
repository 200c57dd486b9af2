"""The head of a Normal-inverse-Wishart Prior Network."""

import torch
from numpy.typing import NDArray
from torch import Tensor

from skprior.distributions import NormalInverseWishart
from skprior.distributions._normal_inverse_wishart import PRIOR_DF, PRIOR_KAPPA
from skprior.distributions.formulas import niw
from skprior.nn.heads._base import RegressionHead, Widening, in_domain_logit

# Tails respond less to their log factor than scales do, so it counts for more.
_TAIL_RATE = 4.0
# Calibration starts from this share of the degrees of freedom. A few held-out rows cannot show how
# heavy the tails are, and tails that are too light cost far more than the reverse.
_USUAL_DF_SHARE = 0.2


class NIWHead(RegressionHead[niw.Parameters]):
    """A mean, a full covariance, and ``beta * P(in | x)`` observations' worth of belief in them.

    Calibration has a width for each target, and a last one that makes the tails heavier.
    """

    below_diagonal: Tensor

    def __init__(self, beta: float, scale_floor: Tensor, target_shape: tuple[int, ...]) -> None:
        super().__init__(scale_floor, target_shape)
        k = self.n_targets
        self.beta, self.n_widths = beta, k + 1
        rows, columns = torch.tril_indices(k, k, offset=-1)
        self.register_buffer("below_diagonal", rows * k + columns)

    def initial_outputs(self) -> Tensor:
        return torch.zeros(2 * self.n_targets + len(self.below_diagonal) + 1)

    def forward(self, outputs: Tensor, widening: Widening | None = None) -> niw.Parameters:
        k = self.n_targets
        loc, raw_scale, coupling, _ = outputs.split_with_sizes([k, k, k * (k - 1) // 2, 1], -1)
        evidence = self.beta * in_domain_logit(outputs).sigmoid()
        if widening is None:
            log_factor, df = None, PRIOR_DF + evidence
        else:
            total = widening.total
            log_factor = total[..., :k]
            df = PRIOR_DF + _USUAL_DF_SHARE * evidence * (-_TAIL_RATE * total[..., k]).exp()

        scale = self.scale(raw_scale, log_factor)
        scatter_tril = (scale * df.sqrt().unsqueeze(-1)).unsqueeze(-1)
        if k > 1:
            identity = torch.eye(k, dtype=outputs.dtype, device=outputs.device).flatten()
            identity = identity.expand(*loc.shape[:-1], -1)
            unit_tril = identity.index_copy(-1, self.below_diagonal, coupling)
            scatter_tril = scatter_tril * unit_tril.unflatten(-1, (k, k))
        return niw.Parameters(loc, scatter_tril, PRIOR_KAPPA + evidence, df + (k - 1))

    def log_likelihood(self, parameters: niw.Parameters, y: Tensor) -> Tensor:
        return niw.predictive_log_density(parameters, y)

    def expected_target(self, parameters: niw.Parameters) -> Tensor:
        return parameters.loc

    def distribution(
        self, parameters: niw.Parameters, prior_weight: NDArray
    ) -> NormalInverseWishart:
        loc, *others = (values.numpy()[0] for values in parameters)
        own = NormalInverseWishart(loc.reshape(len(loc), *self.target_shape), *others)
        return own.with_prior(prior_weight)
