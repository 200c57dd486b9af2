"""The softmax head."""

import torch
from numpy.typing import NDArray
from torch import Tensor

from skprior.distributions import CategoricalEnsemble
from skprior.distributions.formulas import categorical
from skprior.nn.heads._base import Head, Widening

_IMAGINARY_ROWS = 0.3


def tempered_log_proba(logits: Tensor, widening: Widening | None) -> Tensor:
    """Log softmax, at the temperature that calibration chose."""
    if widening is not None:
        logits = logits * (-widening.total).exp()
    return categorical.log_softmax(logits)


def imaginary_mistake(log_proba: Tensor, n_rows: int) -> Tensor:
    """Each row's share of the loss on a fraction of a randomly labelled row.

    Without it, held-out rows that all happen to be classified correctly would ask for certainty.
    """
    return -_IMAGINARY_ROWS * log_proba.mean(-1) / n_rows


class CategoricalHead(Head[Tensor]):
    """Log class probabilities."""

    def __init__(self, class_frequencies: Tensor) -> None:
        super().__init__()
        self.class_frequencies = class_frequencies

    def initial_outputs(self) -> Tensor:
        return torch.cat([self.class_frequencies.log(), torch.zeros(1)])

    def forward(self, outputs: Tensor, widening: Widening | None = None) -> Tensor:
        return tempered_log_proba(outputs[..., :-1], widening)

    def log_likelihood(self, parameters: Tensor, y: Tensor) -> Tensor:
        return categorical.select(parameters, y)

    def held_out_loss(self, parameters: Tensor, y: Tensor, n_rows: int) -> Tensor:
        return imaginary_mistake(parameters, n_rows) - self.log_likelihood(parameters, y)

    def expected_target(self, parameters: Tensor) -> Tensor:
        return parameters.exp()

    def distribution(self, parameters: Tensor, prior_weight: NDArray) -> CategoricalEnsemble:
        return CategoricalEnsemble(parameters.transpose(0, 1).numpy(), prior_weight)
