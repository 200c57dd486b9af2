"""Judging uncertainty.

The functions take plain arrays, so they judge any library's models. The scorers and the report take
a fitted skprior estimator. `make_uncertainty_scorer` makes a scorer for any figure of the report,
and these are ready for ``scoring=``: ``nll_scorer``, ``crps_scorer``, ``interval_scorer``,
``calibration_scorer``, ``rejection_scorer`` and ``misclassification_scorer``.
"""

from skprior._imports import publish
from skprior.metrics._calibration import (
    class_calibration_curve,
    class_calibration_error,
    interval_calibration_curve,
    interval_calibration_error,
)
from skprior.metrics._densities import gaussian_crps, gaussian_nll, sample_crps
from skprior.metrics._detection import (
    equal_error_rate,
    false_positive_rate_at_recall,
    misclassification_detection,
    normalized_cross_entropy,
    outlier_detection,
)
from skprior.metrics._intervals import interval_coverage, interval_score, interval_width
from skprior.metrics._rejection import rejection_curve, rejection_ratio
from skprior.metrics._report import uncertainty_report
from skprior.metrics._report_table import UncertaintyReport
from skprior.metrics._scorers import (
    UncertaintyScorer,
    calibration_scorer,
    crps_scorer,
    interval_scorer,
    make_uncertainty_scorer,
    misclassification_scorer,
    nll_scorer,
    rejection_scorer,
)

__all__ = [
    "UncertaintyReport",
    "UncertaintyScorer",
    "calibration_scorer",
    "class_calibration_curve",
    "class_calibration_error",
    "crps_scorer",
    "equal_error_rate",
    "false_positive_rate_at_recall",
    "gaussian_crps",
    "gaussian_nll",
    "interval_calibration_curve",
    "interval_calibration_error",
    "interval_coverage",
    "interval_score",
    "interval_scorer",
    "interval_width",
    "make_uncertainty_scorer",
    "misclassification_detection",
    "misclassification_scorer",
    "nll_scorer",
    "normalized_cross_entropy",
    "outlier_detection",
    "rejection_curve",
    "rejection_ratio",
    "rejection_scorer",
    "sample_crps",
    "uncertainty_report",
]

publish(globals())
