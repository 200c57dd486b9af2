"""What training and prediction need from a head."""

from abc import ABC, abstractmethod
from typing import Generic, NamedTuple, TypeVar

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from skprior.distributions import Distribution

Parameters = TypeVar("Parameters")

# Outliers can drive an unbounded log scale to overflow.
_LOG_SCALE_LIMITS = (-14.0, 4.0)
# In nats for each target. Beyond it, a held-out row's loss grows only as its logarithm.
_SURPRISING_LOSS = 6.0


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

    @property
    def row_cells(self) -> int:
        """How many numbers one member's distribution for one row takes."""
        return len(self.initial_outputs())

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
    def distribution(self, parameters: Parameters, prior_weight: NDArray) -> Distribution:
        """The public object: all members, mixed with the prior."""

    @abstractmethod
    def held_out_loss(self, parameters: Parameters, y: Tensor, n_rows: int) -> Tensor:
        """What stopping and calibration minimise on each of ``n_rows`` held-out rows."""

    def outcome(self, y: Tensor) -> Tensor:
        """The class codes or the values that targets stand for. A student's targets hold more."""
        return y

    def fit_held_out(self, parameters: Parameters, y: Tensor, weight: Tensor) -> None:
        """Learn anything else that should come from held-out rows. Most heads need nothing."""

    def learned(self) -> list[Tensor]:
        """What `fit_held_out` sets."""
        return []


class RegressionHead(Head[Parameters]):
    """A head for standardised real targets, none narrower than its ``scale_floor``.

    Its outputs start with each component's means, and then their log scales.
    """

    n_components = 1

    scale_floor: Tensor

    def __init__(self, scale_floor: Tensor, target_shape: tuple[int, ...]) -> None:
        super().__init__()
        self.target_shape = target_shape
        self.n_targets = self.n_widths = len(scale_floor)
        self.register_buffer("scale_floor", scale_floor)

    def held_out_loss(self, parameters: Parameters, y: Tensor, n_rows: int) -> Tensor:
        # A Gaussian's loss is quadratic, so one wild row could outvote all the others.
        loss, knee = -self.log_likelihood(parameters, y), _SURPRISING_LOSS * self.n_targets
        return loss.clamp(max=knee) + knee * (loss.clamp(min=knee) / knee).log()

    def rescaling(self, scale: Tensor, shift: Tensor) -> tuple[Tensor, Tensor]:
        """A gain and an offset for each output, which take the targets to ``scale * y + shift``."""
        gain, offset = torch.ones(self.row_cells), torch.zeros(self.row_cells)
        size = self.n_components * self.n_targets
        gain[:size] = scale.repeat(self.n_components)
        offset[: 2 * size] = (
            torch.stack([shift, scale.log()]).repeat(1, self.n_components).flatten()
        )
        return gain, offset

    def scale(self, raw: Tensor, log_factor: Tensor | None) -> Tensor:
        """Standard deviations, which stay above the floor both before and after calibration."""
        floor = self.scale_floor.to(raw.dtype)
        scale = torch.hypot(nn.functional.hardtanh(raw, *_LOG_SCALE_LIMITS).exp(), floor)
        return scale if log_factor is None else (scale * log_factor.exp()).clamp(min=floor)


def in_domain_logit(outputs: Tensor) -> Tensor:
    """Log odds that the row is like the training data and not like the outliers."""
    return outputs[..., -1]
