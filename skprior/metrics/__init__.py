"""Judging predicted distributions."""

from skprior.metrics._scorers import crps_scorer, nll_scorer

__all__ = ["crps_scorer", "nll_scorer"]
