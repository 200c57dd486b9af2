"""What a Dirichlet Prior Network predicts."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from numpy.typing import ArrayLike

from skprior._types import Floats
from skprior.distributions._base import Measure, as_tensor
from skprior.distributions._classification import ClassDistribution, prior_concentration
from skprior.distributions.formulas import categorical, dirichlet


@dataclass(frozen=True, eq=False, repr=False)
class Dirichlet(ClassDistribution):
    """A Dirichlet distribution over class probabilities for each row.

    Parameters
    ----------
    concentration : array-like of shape (n_rows, n_classes)
        Positive pseudo-counts of each class.

    Examples
    --------
    Both rows are undecided, the first for want of evidence and the second in spite of it.

    >>> from skprior.distributions import Dirichlet
    >>> distribution = Dirichlet([[1.0, 1.0], [100.0, 100.0]])
    >>> distribution.uncertainty().knowledge.round(3)
    array([0.193, 0.002])
    """

    concentration: Floats

    _row_fields = ("concentration",)

    def __post_init__(self) -> None:
        concentration = self._freeze("concentration")
        if concentration.ndim != 2:
            raise ValueError(
                f"concentration must have shape (n_rows, n_classes); got {concentration.shape}."
            )
        if (concentration <= 0).any():
            raise ValueError(f"concentration must be positive; got {concentration.min()}.")

    @property
    def proba(self) -> Floats:
        """Expected class probabilities, of shape (n_rows, n_classes)."""
        return dirichlet.mean(as_tensor(self.concentration)).numpy()

    @property
    def precision(self) -> Floats:
        """Sum of the concentrations, of shape (n_rows,)."""
        return self.concentration.sum(axis=1)

    @property
    def differential_entropy(self) -> Floats:
        """Entropy of the Dirichlet itself, of shape (n_rows,).

        It peaks where all concentrations are 1 and falls on both sides, so it does not rank rows
        that were mixed with the prior.
        """
        return dirichlet.differential_entropy(as_tensor(self.concentration)).numpy()

    def with_prior(self, weight: ArrayLike) -> Dirichlet:
        """The Dirichlet that stands for a mixture with the prior.

        It has the mixture's class probabilities. The share of the variance that is knowledge
        uncertainty, ``1 / (precision + 1)``, is mixed by the same weight.

        Parameters
        ----------
        weight : array-like of shape (n_rows,)
            The prior's share of each row, from 0 to 1.
        """
        return self._toward_prior(weight, weight)

    def _toward_prior(self, for_mean: ArrayLike, for_knowledge: ArrayLike) -> Dirichlet:
        own = as_tensor(self.concentration)
        prior = prior_concentration(own.shape[1])
        mean = torch.lerp(dirichlet.mean(own), dirichlet.mean(prior), as_tensor(for_mean)[:, None])
        knowledge_share = torch.lerp(
            1 / (own.sum(1) + 1), 1 / (prior.sum() + 1), as_tensor(for_knowledge)
        )
        return Dirichlet((mean * (1 / knowledge_share[:, None] - 1)).numpy())

    def _split_uncertainty(self, measure: Measure) -> tuple[Floats, Floats]:
        alpha = as_tensor(self.concentration)
        if measure == "variance":
            knowledge = dirichlet.variance_of_draws(alpha)
            data = categorical.variance(dirichlet.mean(alpha)) - knowledge
        elif measure == "entropy":
            data = dirichlet.expected_entropy(alpha)
            knowledge = categorical.entropy(dirichlet.mean(alpha)) - data
        else:
            data = dirichlet.expected_entropy(alpha)
            knowledge = dirichlet.expected_pairwise_kl(alpha)
        return data.numpy(), knowledge.numpy()

    def _doubted(self, doubt: Floats) -> Dirichlet:
        # The precision falls faster, to come near the mutual information of a true mixture.
        weight = doubt[:, 0].clip(max=1)
        return self._toward_prior(weight, 1 - (1 - weight) ** 5)
