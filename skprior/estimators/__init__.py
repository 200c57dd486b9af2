"""The scikit-learn classes: parameters, documentation, and which head and loss to use."""

from skprior.estimators._dirichlet_prior_network import DirichletPriorNetworkClassifier
from skprior.estimators._ensemble_classifier import DeepEnsembleClassifier
from skprior.estimators._ensemble_regressor import DeepEnsembleRegressor
from skprior.estimators._niw_prior_network import NIWPriorNetworkRegressor

__all__ = [
    "DeepEnsembleClassifier",
    "DeepEnsembleRegressor",
    "DirichletPriorNetworkClassifier",
    "NIWPriorNetworkRegressor",
]

# A stored model names its class by this, so the private modules are free to move.
for _name in __all__:
    globals()[_name].__module__ = "skprior"
