"""The head of a Dirichlet Prior Network."""

import math
from typing import NamedTuple

import torch
from numpy.typing import NDArray
from torch import Tensor

from skprior.distributions import Dirichlet
from skprior.distributions._classification import PRIOR_CONCENTRATION
from skprior.distributions.formulas import categorical, dirichlet
from skprior.nn.heads._base import Head, Widening, in_domain_logit
from skprior.nn.heads._categorical import imaginary_mistake, tempered_log_proba

# Labels are often learned long before what is familiar. A small charge for doubting held-out rows
# keeps training going until the precision is learned too. It is less where one class dominates,
# because the labels' own loss is small there and would be outweighed.
_COST_OF_DOUBT = 0.05
# Outliers push this down far faster than labelled rows push it up, so it starts high.
_FIRST_IN_DOMAIN_LOGIT = 3.0


class DirichletOutput(NamedTuple):
    """The concentrations, and the class probabilities that they were built from."""

    concentration: Tensor
    log_proba: Tensor


class DirichletHead(Head[DirichletOutput]):
    """Concentrations ``1 + beta * P(in | x) * P(y | x)``, the form that minimises reverse KL.

    That added 1 keeps the training target proper, but it would also cap every probability. So a
    prediction shares it out by ``P(y | x)``, as far as the row is in-domain. The precision stays
    the same. A network's branches are averaged.

    With ``bounded=False`` they are a free precision times ``P(y | x)`` instead (eq. 4.17), and may
    fall below 1.
    """

    def __init__(self, class_frequencies: Tensor, beta: float, bounded: bool) -> None:
        super().__init__()
        self.class_frequencies, self.beta, self.bounded = class_frequencies, beta, bounded
        label_bits = float(categorical.entropy(class_frequencies)) / math.log(2)
        self.cost_of_doubt = _COST_OF_DOUBT * min(label_bits, 1.0)

    def initial_outputs(self) -> Tensor:
        last = _FIRST_IN_DOMAIN_LOGIT if self.bounded else 1.0
        return torch.cat([self.class_frequencies.log(), torch.tensor([last])])

    def forward(self, outputs: Tensor, widening: Widening | None = None) -> DirichletOutput:
        log_proba = tempered_log_proba(outputs[..., :-1], widening)
        evidence = in_domain_logit(outputs).unsqueeze(-1)
        if not self.bounded:
            return DirichletOutput((evidence + log_proba).clamp(-12, 16).exp(), log_proba)
        if widening is None:
            counts = self.beta * log_proba.exp()
        else:
            taken = 1 - PRIOR_CONCENTRATION
            counts = (self.beta + taken * log_proba.shape[-1]) * log_proba.exp() - taken
        return DirichletOutput(1 + evidence.sigmoid() * counts, log_proba)

    def log_likelihood(self, parameters: DirichletOutput, y: Tensor) -> Tensor:
        return categorical.select(self.expected_target(parameters), y).log()

    def held_out_loss(self, parameters: DirichletOutput, y: Tensor, n_rows: int) -> Tensor:
        loss = imaginary_mistake(parameters.log_proba, n_rows) - self.log_likelihood(parameters, y)
        if not self.bounded:
            return loss
        doubt = (self.beta / parameters.concentration.sum(-1)).log().clamp(min=0)
        return loss + self.cost_of_doubt * doubt

    def expected_target(self, parameters: DirichletOutput) -> Tensor:
        return dirichlet.mean(parameters.concentration)

    def distribution(self, parameters: DirichletOutput, prior_weight: NDArray) -> Dirichlet:
        return Dirichlet(parameters.concentration.mean(0).numpy()).with_prior(prior_weight)
