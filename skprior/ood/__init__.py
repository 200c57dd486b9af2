"""How familiar a row is, and synthetic rows that are not.

A sampler is any scikit-learn style object with ``fit(X)`` and ``sample(n_samples, random_state)``.
Estimators fit a clone of it on their scaled features.
"""

from skprior._imports import publish
from skprior.ood._samplers import CorruptionSampler, FactorAnalysisSampler

__all__ = ["CorruptionSampler", "FactorAnalysisSampler"]

publish(globals())
