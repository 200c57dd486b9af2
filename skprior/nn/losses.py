"""What each method minimises: one term on the data and one on outliers (eq. 3.25 and 4.40).

Each term takes a head's parameters and gives a value for every member and row.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from skprior.distributions._normal_inverse_wishart import standard_prior
from skprior.distributions._regression import PRIOR_STD
from skprior.distributions.formulas import categorical, dirichlet, gaussian, niw
from skprior.nn.heads import DirichletOutput, Mixture


class Loss(ABC):
    """A training criterion."""

    # Whether outliers also train the in-domain output as a classifier of its own (eq. 3.24).
    classifies_outliers = False

    @abstractmethod
    def on_data(self, parameters: Any, y: Tensor) -> Tensor:
        """The loss on labelled rows."""

    @abstractmethod
    def on_outliers(self, parameters: Any) -> Tensor:
        """The loss on rows to be unsure about."""


@dataclass
class CrossEntropy(Loss):
    """Log loss, and for outliers the cross-entropy from uniform probabilities (eq. 3.22)."""

    classifies_outliers: bool

    def on_data(self, parameters: Tensor, y: Tensor) -> Tensor:
        return -categorical.select(parameters, y)

    def on_outliers(self, parameters: Tensor) -> Tensor:
        return -parameters.mean(-1)


@dataclass
class MixtureLikelihood(Loss):
    """Negative log density, and for outliers the cross-entropy from the prior (eq. 7.13)."""

    classifies_outliers: bool

    def on_data(self, parameters: Mixture, y: Tensor) -> Tensor:
        return -gaussian.mixture_log_density(y, *parameters)

    def on_outliers(self, parameters: Mixture) -> Tensor:
        log_weight, loc, scale = parameters
        mean, std = loc.new_zeros(()), loc.new_full((), PRIOR_STD)
        return -(log_weight.exp() * gaussian.expected_log_density(mean, std, loc, scale)).sum(-1)


@dataclass
class DirichletLoss(Loss):
    """A loss against the target Dirichlets of eq. 4.24, for a target concentration ``beta``."""

    beta: float

    def target(self, alpha: Tensor, y: Tensor) -> Tensor:
        """``beta`` observations of the label, on top of a flat Dirichlet."""
        return torch.ones_like(alpha).scatter(-1, y.unsqueeze(-1), 1 + self.beta)


class ReverseKL(DirichletLoss):
    """KL from the model to the target (eq. 4.31, 4.33), over ``beta`` to be of log loss's size."""

    def on_data(self, parameters: DirichletOutput, y: Tensor) -> Tensor:
        alpha = parameters.concentration
        return dirichlet.kl_divergence(alpha, self.target(alpha, y)) / self.beta

    def on_outliers(self, parameters: DirichletOutput) -> Tensor:
        return -dirichlet.differential_entropy(parameters.concentration) / self.beta


class LikelihoodBound(ReverseKL):
    """Jensen's bound on the log loss (eq. 4.19). Outliers are treated as in reverse KL."""

    def on_data(self, parameters: DirichletOutput, y: Tensor) -> Tensor:
        return -categorical.select(dirichlet.expected_log(parameters.concentration), y)


class ForwardKL(DirichletLoss):
    """KL from the target to the model (eq. 4.25, 4.32)."""

    def on_data(self, parameters: DirichletOutput, y: Tensor) -> Tensor:
        alpha = parameters.concentration
        return dirichlet.kl_divergence(self.target(alpha, y), alpha)

    def on_outliers(self, parameters: DirichletOutput) -> Tensor:
        alpha = parameters.concentration
        return dirichlet.kl_divergence(torch.ones_like(alpha), alpha)


class DirichletCrossEntropy(DirichletLoss):
    """A softmax with an in-domain output (eq. 3.24), whose Dirichlet is only reported."""

    classifies_outliers = True
    _softmax_loss = CrossEntropy(classifies_outliers)

    def on_data(self, parameters: DirichletOutput, y: Tensor) -> Tensor:
        return self._softmax_loss.on_data(parameters.log_proba, y)

    def on_outliers(self, parameters: DirichletOutput) -> Tensor:
        return self._softmax_loss.on_outliers(parameters.log_proba)


@dataclass
class NIWReverseKL(Loss):
    """KL from the model to ``beta`` observations of y, or to the prior (eq. 4.41-4.47)."""

    beta: float

    def on_data(self, parameters: niw.Parameters, y: Tensor) -> Tensor:
        prior = standard_prior(y.shape[-1], like=y)
        no_scatter = prior.scatter_tril[:, :0]
        target = niw.Parameters(y, no_scatter, prior.kappa + self.beta, prior.nu + self.beta)
        return niw.reverse_kl(parameters, target) / self.beta

    def on_outliers(self, parameters: niw.Parameters) -> Tensor:
        prior = standard_prior(parameters.n_targets, like=parameters.loc)
        return niw.reverse_kl(parameters, prior) / self.beta
