"""What each method minimises, on labelled rows and on outliers (eq. 3.25 and 4.40).

An outlier is a row with another target, so one evaluation serves both kinds.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

from skprior.distributions._normal_inverse_wishart import standard_prior
from skprior.distributions._regression import PRIOR_STD
from skprior.distributions.formulas import dirichlet, gaussian, niw
from skprior.nn.heads import DirichletOutput, Mixture, StudentHead


class Targets(NamedTuple):
    """``y`` is zero for outliers. ``is_data`` is 1 or 0 for each row, or None if all are data."""

    y: Tensor
    is_data: Tensor | None

    def labels(self, like: Tensor, for_outliers: float = 0.0) -> Tensor:
        """One-hot rows shaped ``like``, except that an outlier's is constant."""
        one_hot = torch.zeros_like(like).scatter_(-1, self.y.unsqueeze(-1), 1.0)
        if self.is_data is None:
            return one_hot
        return one_hot.masked_fill_((self.is_data == 0).unsqueeze(-1), for_outliers)


class Loss(ABC):
    """A training criterion."""

    # Whether outliers also train the in-domain output as a classifier of its own (eq. 3.24).
    classifies_outliers = False

    @abstractmethod
    def __call__(self, parameters: Any, targets: Targets) -> Tensor:
        """The loss of each member on each row, given what its head output."""


@dataclass
class CrossEntropy(Loss):
    """Log loss, and for outliers the cross-entropy from uniform probabilities (eq. 3.22)."""

    classifies_outliers: bool

    def __call__(self, log_proba: Tensor, targets: Targets) -> Tensor:
        return -(targets.labels(log_proba, 1 / log_proba.shape[-1]) * log_proba).sum(-1)


@dataclass
class MixtureLikelihood(Loss):
    """Negative log density, and for outliers the cross-entropy from the prior (eq. 7.13)."""

    classifies_outliers: bool

    def __call__(self, mixture: Mixture, targets: Targets) -> Tensor:
        on_data = gaussian.mixture_log_density(targets.y, *mixture)
        if targets.is_data is None:
            return -on_data
        log_weight, loc, scale = mixture
        mean, std = loc.new_zeros(()), loc.new_full((), PRIOR_STD)
        by_component = gaussian.expected_log_density(mean, std, loc, scale)
        return -torch.where(
            targets.is_data == 1, on_data, (log_weight.exp() * by_component).sum(-1)
        )


@dataclass
class DirichletLoss(Loss):
    """A loss for a Dirichlet network whose target concentration is ``beta``."""

    beta: float

    def target(self, alpha: Tensor, targets: Targets) -> Tensor:
        """A flat Dirichlet, after ``beta`` observations of the label if there is one (eq. 4.24)."""
        return 1 + self.beta * targets.labels(alpha)


class ReverseKL(DirichletLoss):
    """KL from the model to the target (eq. 4.31, 4.33), over ``beta`` to be of log loss's size."""

    def __call__(self, output: DirichletOutput, targets: Targets) -> Tensor:
        alpha = output.concentration
        return dirichlet.kl_divergence(alpha, self.target(alpha, targets)) / self.beta


class ForwardKL(DirichletLoss):
    """KL from the target to the model (eq. 4.25, 4.32)."""

    def __call__(self, output: DirichletOutput, targets: Targets) -> Tensor:
        alpha = output.concentration
        return dirichlet.kl_divergence(self.target(alpha, targets), alpha)


class LikelihoodBound(DirichletLoss):
    """Jensen's bound on the log loss (eq. 4.19). Outliers are treated as in reverse KL."""

    def __call__(self, output: DirichletOutput, targets: Targets) -> Tensor:
        alpha = output.concentration
        bound = -(targets.labels(alpha) * dirichlet.expected_log(alpha)).sum(-1)
        if targets.is_data is None:
            return bound
        return bound - (1 - targets.is_data) * dirichlet.differential_entropy(alpha) / self.beta


class DirichletCrossEntropy(DirichletLoss):
    """A softmax with an in-domain output (eq. 3.24), whose Dirichlet is only reported."""

    classifies_outliers = True

    def __call__(self, output: DirichletOutput, targets: Targets) -> Tensor:
        return CrossEntropy(self.classifies_outliers)(output.log_proba, targets)


@dataclass
class NIWReverseKL(Loss):
    """KL from the model to ``beta`` observations of y, or to the prior (eq. 4.41-4.47)."""

    beta: float

    def __call__(self, parameters: niw.Parameters, targets: Targets) -> Tensor:
        y, is_data = targets
        is_data = y.new_ones(()) if is_data is None else is_data
        prior, evidence = standard_prior(parameters.n_targets, like=y), self.beta * is_data
        scatter_tril = (1 - is_data)[..., None, None] * prior.scatter_tril
        target = niw.Parameters(y, scatter_tril, prior.kappa + evidence, prior.nu + evidence)
        return niw.reverse_kl(parameters, target) / self.beta


@dataclass
class Imitating(Loss):
    """A student is trained on what it is judged by: how far it is from its teacher."""

    head: StudentHead

    def __call__(self, parameters: Any, targets: Targets) -> Tensor:
        return self.head.held_out_loss(parameters, targets.y, targets.y.shape[1])
