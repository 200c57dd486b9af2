"""What the estimators predict: for each row, a distribution over distributions.

These objects are immutable, picklable and indexable by row, and return float64 NumPy arrays.
"""

from skprior._imports import publish
from skprior.distributions._base import Distribution, Measure
from skprior.distributions._categorical_ensemble import CategoricalEnsemble
from skprior.distributions._classification import ClassDistribution
from skprior.distributions._dirichlet import Dirichlet
from skprior.distributions._gaussian_ensemble import GaussianEnsemble
from skprior.distributions._normal_inverse_wishart import NormalInverseWishart
from skprior.distributions._regression import RegressionDistribution
from skprior.distributions._transformed import TransformedDistribution

__all__ = [
    "CategoricalEnsemble",
    "ClassDistribution",
    "Dirichlet",
    "Distribution",
    "GaussianEnsemble",
    "Measure",
    "NormalInverseWishart",
    "RegressionDistribution",
    "TransformedDistribution",
]

publish(globals())
