"""Heads that imitate an ensemble.

A student's target for a row is a *lesson*: what the teacher predicts, and then the logarithm of its
knowledge uncertainty. A student's last outputs set its own, in place of an in-domain logit.
"""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import smooth_l1_loss

from skprior.distributions import CategoricalEnsemble, Dirichlet, GaussianEnsemble
from skprior.distributions.formulas import dirichlet, gaussian
from skprior.nn.heads._base import Head, RegressionHead, Widening
from skprior.nn.heads._categorical import tempered_log_proba
from skprior.nn.heads._gaussian_mixture import GaussianMixtureHead

# Less than this is as good as none: in nats, and in standardised variance.
_LEAST_INFORMATION = 1e-4
_LEAST_VARIANCE = 1e-8
_LOG_PRECISION_BOUNDS = (-4.0, 12.0)
_FIRST_LOG_PRECISION = 4.0
_SHARE_LOGIT_BOUNDS = (-12.0, 6.0)
_N_DRAWS = 8


class Imitation(NamedTuple):
    """A prediction, and the outputs that set its knowledge uncertainty."""

    prediction: Any
    knowledge: Tensor


class StudentHead(Head[Imitation]):
    """Unless it ``keeps_knowledge``, it learns only the teacher's mean prediction."""

    keeps_knowledge: bool
    # What missing the teacher's knowledge uncertainty by a large factor costs, for each nat of it.
    knowledge_weight: ClassVar[float]

    @abstractmethod
    def lessons(self, teacher: Any, rng: np.random.Generator) -> Tensor:
        """Each row's lesson, from the teacher's distribution."""

    @abstractmethod
    def knowledge_gap(self, parameters: Imitation, y: Tensor) -> Tensor:
        """The logarithm of its knowledge uncertainty over the teacher's, for each target."""

    def held_out_loss(self, parameters: Imitation, y: Tensor, n_rows: int) -> Tensor:
        loss = -self.log_likelihood(parameters, y)
        if self.keeps_knowledge:
            gap = self.knowledge_gap(parameters, y)
            miss = smooth_l1_loss(gap, torch.zeros_like(gap), reduction="none").sum(-1)
            loss = loss + self.knowledge_weight * miss
        return loss


class ClassStudentHead(StudentHead):
    """A Dirichlet with the teacher's mean probabilities and its mutual information.

    The likeliest Dirichlet for the members' probabilities would be set by the smallest of them,
    and with many classes it would miss both.
    """

    knowledge_weight = 0.25

    def __init__(self, class_frequencies: Tensor, keeps_knowledge: bool) -> None:
        super().__init__()
        self.class_frequencies, self.keeps_knowledge = class_frequencies, keeps_knowledge

    def initial_outputs(self) -> Tensor:
        return torch.cat([self.class_frequencies.log(), torch.zeros(1)])

    def lessons(self, teacher: CategoricalEnsemble, rng: np.random.Generator) -> Tensor:
        information = teacher.uncertainty("entropy").knowledge + _LEAST_INFORMATION
        return torch.from_numpy(np.column_stack([teacher.proba, np.log(information)])).float()

    def outcome(self, y: Tensor) -> Tensor:
        return y[..., :-1].argmax(-1)

    def forward(self, outputs: Tensor, widening: Widening | None = None) -> Imitation:
        log_proba = tempered_log_proba(outputs[..., :-1], widening)
        return Imitation(log_proba, outputs[..., -1:])

    def log_likelihood(self, parameters: Imitation, y: Tensor) -> Tensor:
        return (y[..., :-1] * parameters.prediction).sum(-1)

    def knowledge_gap(self, parameters: Imitation, y: Tensor) -> Tensor:
        information = dirichlet.mutual_information(self._concentration(parameters))
        return (information.clamp(min=0) + _LEAST_INFORMATION).log().unsqueeze(-1) - y[..., -1:]

    def expected_target(self, parameters: Imitation) -> Tensor:
        return parameters.prediction.exp()

    def distribution(
        self, parameters: Imitation, prior_weight: NDArray
    ) -> Dirichlet | CategoricalEnsemble:
        if not self.keeps_knowledge:
            return CategoricalEnsemble(parameters.prediction.transpose(0, 1).numpy(), prior_weight)
        return Dirichlet(self._concentration(parameters)[0].numpy()).with_prior(prior_weight)

    def _concentration(self, parameters: Imitation) -> Tensor:
        log_precision = (parameters.knowledge + _FIRST_LOG_PRECISION).clamp(*_LOG_PRECISION_BOUNDS)
        return (parameters.prediction.clamp(min=-60) + log_precision).exp()


class MixtureStudentHead(StudentHead, RegressionHead[Imitation]):
    """A Gaussian mixture, with the teacher's variance of the means as a share of its variance.

    The teacher's prediction is taught by a few draws from it.
    """

    knowledge_weight = 0.12

    def __init__(
        self,
        n_components: int,
        scale_floor: Tensor,
        target_shape: tuple[int, ...],
        keeps_knowledge: bool,
    ) -> None:
        super().__init__(scale_floor, target_shape)
        self.n_components, self.keeps_knowledge = n_components, keeps_knowledge
        self.mixture = GaussianMixtureHead(n_components, scale_floor, target_shape)

    def initial_outputs(self) -> Tensor:
        return torch.cat([self.mixture.initial_outputs(), torch.zeros(self.n_targets - 1)])

    def lessons(self, teacher: GaussianEnsemble, rng: np.random.Generator) -> Tensor:
        shape, variance = (len(teacher), 1, self.n_targets), teacher.uncertainty("variance")
        draws = teacher.sample(_N_DRAWS, rng).swapaxes(0, 1).reshape(len(teacher), _N_DRAWS, -1)
        knowledge = np.log(variance.knowledge + _LEAST_VARIANCE).reshape(shape)
        return torch.from_numpy(np.hstack([draws, knowledge])).float().flatten(1)

    def outcome(self, y: Tensor) -> Tensor:
        return self._draws(y)[..., 0, :]

    def forward(self, outputs: Tensor, widening: Widening | None = None) -> Imitation:
        mixture = self.mixture(outputs, widening)
        logits = outputs[..., -self.n_targets :].clamp(*_SHARE_LOGIT_BOUNDS)
        return Imitation(mixture, logits.sigmoid())

    def log_likelihood(self, parameters: Imitation, y: Tensor) -> Tensor:
        # With the draws first, the rows stay last in memory.
        mixture, draws = parameters.prediction, self._draws(y)
        draws = draws.expand(*mixture.log_weight.shape[:-1], -1, -1).movedim(-2, 0)
        return self.mixture.log_likelihood(mixture, draws).mean(0)

    def knowledge_gap(self, parameters: Imitation, y: Tensor) -> Tensor:
        log_weight, _, scale = (values.detach() for values in parameters.prediction)
        variance = gaussian.variance_of_mean(log_weight.exp(), scale, parameters.knowledge)
        return (variance + _LEAST_VARIANCE).log() - y[..., -self.n_targets :]

    def expected_target(self, parameters: Imitation) -> Tensor:
        return self.mixture.expected_target(parameters.prediction)

    def fit_held_out(self, parameters: Imitation, y: Tensor, weight: Tensor) -> None:
        self.mixture.fit_held_out(parameters.prediction, self.outcome(y), weight)

    def learned(self) -> list[Tensor]:
        return self.mixture.learned()

    def distribution(self, parameters: Imitation, prior_weight: NDArray) -> GaussianEnsemble:
        share = parameters.knowledge[0].numpy().reshape(-1, *self.target_shape)
        return self.mixture.distribution(
            parameters.prediction, prior_weight, share * self.keeps_knowledge
        )

    def _draws(self, y: Tensor) -> Tensor:
        return y[..., : _N_DRAWS * self.n_targets].unflatten(-1, (_N_DRAWS, self.n_targets))
