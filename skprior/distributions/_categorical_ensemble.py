"""What an ensemble of classifiers predicts."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor

from skprior._types import Floats
from skprior.distributions._base import Measure, as_tensor
from skprior.distributions._classification import ClassDistribution, prior_concentration
from skprior.distributions.formulas import categorical, dirichlet


@dataclass(frozen=True, eq=False, repr=False)
class CategoricalEnsemble(ClassDistribution):
    """Equally weighted class probabilities from several members, mixed with the prior.

    Parameters
    ----------
    logits : array-like of shape (n_rows, n_members, n_classes)
        Each member's log probabilities, up to a constant.
    prior_weight : float or array-like of shape (n_rows,), default=0
        The prior's share of each row, from 0 to 1.

    Examples
    --------
    >>> import numpy as np
    >>> from skprior.distributions import CategoricalEnsemble
    >>> disagreeing = CategoricalEnsemble(np.log([[[0.9, 0.1], [0.1, 0.9]]]))
    >>> disagreeing.proba
    array([[0.5, 0.5]])
    >>> disagreeing.uncertainty().knowledge.round(3)
    array([0.368])
    """

    logits: Floats
    prior_weight: Floats = field(default_factory=lambda: np.zeros(()))

    _row_fields = ("logits", "prior_weight")

    def __post_init__(self) -> None:
        logits = self._freeze("logits")
        if logits.ndim != 3:
            raise ValueError(
                f"logits must have shape (n_rows, n_members, n_classes); got {logits.shape}."
            )
        self._freeze_prior_weight()

    @property
    def proba(self) -> Floats:
        """Expected class probabilities, of shape (n_rows, n_classes)."""
        return self._mean_proba(as_tensor(self.logits).softmax(-1)).numpy()

    @property
    def members(self) -> tuple[CategoricalEnsemble, ...]:
        """Each member's own prediction, without the prior."""
        return tuple(CategoricalEnsemble(own[:, None]) for own in self.logits.swapaxes(0, 1))

    def _split_uncertainty(self, measure: Measure) -> tuple[Floats, Floats]:
        log_proba = as_tensor(self.logits).log_softmax(-1)
        proba = log_proba.exp()
        mean, prior = self._mean_proba(proba), self._prior

        if measure == "variance":
            within_prior = categorical.variance(dirichlet.mean(prior))
            within_prior -= dirichlet.variance_of_draws(prior)
            data = self._expectation(categorical.variance(proba), within_prior)
            total = categorical.variance(mean)
        else:
            data = self._expectation(categorical.entropy(proba), dirichlet.expected_entropy(prior))
            if measure == "entropy":
                total = categorical.entropy(mean)
            else:  # the mean cross-entropy between two independent draws
                total = -(mean * self._expectation(log_proba, dirichlet.expected_log(prior))).sum(1)
        return data.numpy(), (total - data).numpy()

    def _doubted(self, doubt: Floats) -> CategoricalEnsemble:
        kept = (1 - self.prior_weight) * (1 - doubt[:, 0].clip(max=1))
        return replace(self, prior_weight=1 - kept)

    @property
    def _prior(self) -> Tensor:
        return prior_concentration(self.logits.shape[2])

    def _mean_proba(self, proba: Tensor) -> Tensor:
        return self._expectation(proba, dirichlet.mean(self._prior))

    def _expectation(self, per_member: Tensor, under_prior: Tensor) -> Tensor:
        """The mean of a quantity over the members and the prior."""
        share = as_tensor(self.prior_weight).view(-1, *[1] * under_prior.ndim)
        return torch.lerp(per_member.mean(1), under_prior, share)
