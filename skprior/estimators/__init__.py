"""The scikit-learn classes: parameters, documentation, and which head and loss to use."""

from skprior._imports import publish
from skprior.estimators._deferrer import Deferrer
from skprior.estimators._dirichlet_prior_network import DirichletPriorNetworkClassifier
from skprior.estimators._distilled_classifier import DistilledEnsembleClassifier
from skprior.estimators._distilled_regressor import DistilledEnsembleRegressor
from skprior.estimators._dropout_classifier import MCDropoutClassifier
from skprior.estimators._dropout_regressor import MCDropoutRegressor
from skprior.estimators._ensemble_classifier import DeepEnsembleClassifier
from skprior.estimators._ensemble_regressor import DeepEnsembleRegressor
from skprior.estimators._gp import GPRegressor
from skprior.estimators._niw_prior_network import NIWPriorNetworkRegressor

__all__ = [
    "DeepEnsembleClassifier",
    "DeepEnsembleRegressor",
    "Deferrer",
    "DirichletPriorNetworkClassifier",
    "DistilledEnsembleClassifier",
    "DistilledEnsembleRegressor",
    "GPRegressor",
    "MCDropoutClassifier",
    "MCDropoutRegressor",
    "NIWPriorNetworkRegressor",
]

publish(globals(), "skprior")
