"""Pictures of uncertainty, as scikit-learn Displays. They need ``pip install "skprior[plot]"``.

Make one with ``from_estimator`` or ``from_predictions``. Both take ``ax=``, and return a display
whose ``ax_`` and ``figure_`` can be styled further, and whose ``plot`` draws it again.
"""

from skprior._imports import publish
from skprior.plotting._attention import AttentionDisplay
from skprior.plotting._bands import UncertaintyBandDisplay
from skprior.plotting._calibration import CalibrationCurveDisplay
from skprior.plotting._histogram import UncertaintyHistogramDisplay
from skprior.plotting._map import UncertaintyMapDisplay
from skprior.plotting._rejection import RejectionCurveDisplay
from skprior.plotting._simplex import SimplexDisplay

__all__ = [
    "AttentionDisplay",
    "CalibrationCurveDisplay",
    "RejectionCurveDisplay",
    "SimplexDisplay",
    "UncertaintyBandDisplay",
    "UncertaintyHistogramDisplay",
    "UncertaintyMapDisplay",
]

publish(globals())
