"""scikit-learn estimators that say how far to trust each prediction, and why."""

from skprior import confidence, datasets, distributions, grading, metrics, ood, plotting, relevance
from skprior.confidence import WordConfidenceEstimator
from skprior.estimators import (
    DeepEnsembleClassifier,
    DeepEnsembleRegressor,
    Deferrer,
    DirichletPriorNetworkClassifier,
    DistilledEnsembleClassifier,
    DistilledEnsembleRegressor,
    GPRegressor,
    MCDropoutClassifier,
    MCDropoutRegressor,
    NIWPriorNetworkRegressor,
)
from skprior.inspection import predict_distribution, predict_interval, predict_uncertainty
from skprior.relevance import (
    PromptKNNClassifier,
    PromptLanguageModelClassifier,
    RelevanceAttentionClassifier,
)

__version__ = "0.1.0.dev0"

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
    "PromptKNNClassifier",
    "PromptLanguageModelClassifier",
    "RelevanceAttentionClassifier",
    "WordConfidenceEstimator",
    "confidence",
    "datasets",
    "distributions",
    "grading",
    "metrics",
    "ood",
    "plotting",
    "predict_distribution",
    "predict_interval",
    "predict_uncertainty",
    "relevance",
]
