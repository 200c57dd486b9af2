"""The interface of distributions over class probabilities, and their prior."""

from abc import abstractmethod

import numpy as np
import torch
from torch import Tensor

from skprior._types import Floats
from skprior.distributions._base import Distribution

# A draw from so sparse a Dirichlet is nearly sure of one class, picked at random. Its mutual
# information is therefore close to the largest possible, which a flat Dirichlet's is not.
PRIOR_CONCENTRATION = 0.01


def prior_concentration(n_classes: int) -> Tensor:
    """The Dirichlet that unfamiliar rows fall back on."""
    return torch.full((n_classes,), PRIOR_CONCENTRATION, dtype=torch.float64)


class ClassDistribution(Distribution):
    """A distribution over class probabilities for each row."""

    _default_measure = "entropy"

    @property
    @abstractmethod
    def proba(self) -> Floats:
        """Expected class probabilities, of shape (n_rows, n_classes)."""

    @property
    def log_proba(self) -> Floats:
        """Logarithm of `proba`, finite even where that rounds to zero."""
        return np.log(np.maximum(self.proba, np.finfo(np.float64).tiny))

    @property
    def confidence(self) -> Floats:
        """Probability of the likeliest class, of shape (n_rows,)."""
        return self.proba.max(axis=1)
