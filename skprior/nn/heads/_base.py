"""What training and prediction need from a head."""

from abc import ABC, abstractmethod
from typing import Generic, NamedTuple, TypeVar

import torch
from torch import Tensor, nn

from skprior.distributions import Distribution

Parameters = TypeVar("Parameters")

# Outliers can drive an unbounded log scale to overflow.
_LOG_SCALE_LIMITS = (-14.0, 4.0)


class Widening(NamedTuple):
    """Log factors that calibrate a prediction, each with a last axis of ``n_widths``.

    ``member`` widens each member on its own, and ``ensemble`` widens them as a whole.
    """

    member: Tensor
    ensemble: Tensor | None = None

    @property
    def total(self) -> Tensor:
        """Both together."""
        return self.member if self.ensemble is None else self.member + self.ensemble


class Head(nn.Module, ABC, Generic[Parameters]):
    """Reads outputs of shape ``(members, ..., n_outputs)``. It has no weights of its own.

    The last output is always the logit of the row being in-domain (eq. 3.23).
    """

    n_widths = 1

    @abstractmethod
    def initial_outputs(self) -> Tensor:
        """What an untrained network should output, of shape ``(n_outputs,)``."""

    @abstractmethod
    def forward(self, outputs: Tensor, widening: Widening | None = None) -> Parameters:
        """The parameters of each member's distribution."""

    @abstractmethod
    def log_likelihood(self, parameters: Parameters, y: Tensor) -> Tensor:
        """Of each member's prediction for each row."""

    @abstractmethod
    def expected_target(self, parameters: Parameters) -> Tensor:
        """Each member's class probabilities or means."""

    @abstractmethod
    def distribution(self, parameters: Parameters, prior_weight: Tensor) -> Distribution:
        """The public object: all members, mixed with the prior."""

    def fit_held_out(self, parameters: Parameters, y: Tensor, weight: Tensor) -> None:
        """Learn anything else that should come from held-out rows. Most heads need nothing."""


def in_domain_logit(outputs: Tensor) -> Tensor:
    """Log odds that the row is like the training data and not like the outliers."""
    return outputs[..., -1]


def positive_scale(raw: Tensor, floor: Tensor, log_factor: Tensor | None) -> Tensor:
    """A standard deviation that stays above ``floor`` both before and after calibration."""
    scale = torch.hypot(raw.clamp(*_LOG_SCALE_LIMITS).exp(), floor)
    return scale if log_factor is None else (scale * log_factor.exp()).clamp(min=floor)
