"""The head of a Dirichlet Prior Network."""

from typing import NamedTuple

import torch
from torch import Tensor

from skprior.distributions import Dirichlet
from skprior.distributions.formulas import categorical, dirichlet
from skprior.nn.heads._base import Head, Widening, in_domain_logit
from skprior.nn.heads._categorical import imaginary_mistake, tempered_log_proba

# Labels are often learned long before what is familiar. A small charge for doubting held-out rows
# keeps training going until the precision is learned too.
_COST_OF_DOUBT = 0.05


class DirichletOutput(NamedTuple):
    """The concentrations, and the class probabilities that they were built from."""

    concentration: Tensor
    log_proba: Tensor


class DirichletHead(Head[DirichletOutput]):
    """Concentrations ``1 + beta * P(in | x) * P(y | x)``, the form that minimises reverse KL.

    With ``bounded=False`` they are a free precision times ``P(y | x)`` instead (eq. 4.17), and may
    fall below 1.
    """

    def __init__(self, class_frequencies: Tensor, beta: float, bounded: bool) -> None:
        super().__init__()
        self.class_frequencies, self.beta, self.bounded = class_frequencies, beta, bounded

    def initial_outputs(self) -> Tensor:
        last = 0.0 if self.bounded else 1.0
        return torch.cat([self.class_frequencies.log(), torch.tensor([last])])

    def forward(self, outputs: Tensor, widening: Widening | None = None) -> DirichletOutput:
        log_proba = tempered_log_proba(outputs[..., :-1], widening)
        evidence = in_domain_logit(outputs).unsqueeze(-1)
        if self.bounded:
            return DirichletOutput(1 + self.beta * evidence.sigmoid() * log_proba.exp(), log_proba)
        return DirichletOutput((evidence + log_proba).clamp(-12, 16).exp(), log_proba)

    def log_likelihood(self, parameters: DirichletOutput, y: Tensor) -> Tensor:
        return categorical.select(self.expected_target(parameters), y).log()

    def held_out_loss(self, parameters: DirichletOutput, y: Tensor, n_rows: int) -> Tensor:
        loss = imaginary_mistake(parameters.log_proba, n_rows) - self.log_likelihood(parameters, y)
        if not self.bounded:
            return loss
        doubt = (self.beta / parameters.concentration.sum(-1)).log().clamp(min=0)
        return loss + _COST_OF_DOUBT * doubt

    def expected_target(self, parameters: DirichletOutput) -> Tensor:
        return dirichlet.mean(parameters.concentration)

    def distribution(self, parameters: DirichletOutput, prior_weight: Tensor) -> Dirichlet:
        return Dirichlet(parameters.concentration[0].numpy()).with_prior(prior_weight.numpy())
