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
