"""The Dirichlet distribution over class probabilities, with concentrations ``alpha``."""

from torch import Tensor

from skprior.distributions.formulas import categorical


def mean(alpha: Tensor) -> Tensor:
    """Expected class probabilities (eq. 4.12)."""
    return alpha / alpha.sum(-1, keepdim=True)


def expected_log(alpha: Tensor) -> Tensor:
    """Expected logarithm of each class probability."""
    return alpha.digamma() - alpha.sum(-1, keepdim=True).digamma()


def expected_entropy(alpha: Tensor) -> Tensor:
    """Mean entropy of the categorical distributions drawn (eq. 4.13)."""
    return (alpha.sum(-1) + 1).digamma() - (mean(alpha) * (alpha + 1).digamma()).sum(-1)


def mutual_information(alpha: Tensor) -> Tensor:
    """Between the class and the categorical distribution that it is drawn from (eq. 4.13)."""
    return categorical.entropy(mean(alpha)) - expected_entropy(alpha)


def variance_of_draws(alpha: Tensor) -> Tensor:
    """Variance of each class probability, summed over the classes."""
    return categorical.variance(mean(alpha)) / (alpha.sum(-1) + 1)


def expected_pairwise_kl(alpha: Tensor) -> Tensor:
    """Mean KL divergence between two independent draws (eq. 4.14)."""
    return (alpha.shape[-1] - 1) / alpha.sum(-1)


def log_normaliser(alpha: Tensor) -> Tensor:
    """Logarithm of the multivariate beta function."""
    return alpha.lgamma().sum(-1) - alpha.sum(-1).lgamma()


def differential_entropy(alpha: Tensor) -> Tensor:
    """Entropy of the Dirichlet itself (eq. 4.15)."""
    return log_normaliser(alpha) - ((alpha - 1) * expected_log(alpha)).sum(-1)


def kl_divergence(alpha: Tensor, other: Tensor) -> Tensor:
    """KL(Dir(alpha) || Dir(other)) (eq. 4.23)."""
    mismatch = ((alpha - other) * expected_log(alpha)).sum(-1)
    return log_normaliser(other) - log_normaliser(alpha) + mismatch
