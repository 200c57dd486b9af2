"""How well a grader agrees with the examiners."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import pearsonr
from sklearn.utils import Bunch

from skprior.grading._scale import GradeScale, check_one_score
from skprior.inspection import predict_distribution
from skprior.metrics import rejection_ratio
from skprior.metrics._answers import point_prediction
from skprior.metrics._arrays import as_numbers
from skprior.metrics._ranking import Ranking, check_ranking, rank


def grading_report(
    estimator: Any, X: Any, y: ArrayLike, scale: GradeScale, *, uncertainty: Ranking = "total"
) -> Bunch:
    """The figures of thesis tables 7.2 and 7.3.

    Parameters
    ----------
    estimator : fitted estimator
        A skprior regressor, alone or in the wrappers that `skprior.predict_distribution` takes.
    X : array-like
        Candidates that it was not fitted on.
    y : array-like of shape (n_rows,)
        The examiners' scores.
    scale : GradeScale
        Its ``width`` is one grade.
    uncertainty : {"total", "data", "knowledge"} or callable, default="total"
        What rows are rejected by, as in `skprior.Deferrer`.

    Returns
    -------
    sklearn.utils.Bunch
        Pearson's ``correlation``, ``mse``, ``mae``, the shares of predictions ``within_half_grade``
        and ``within_one_grade``, and the ``rejection_ratio`` of the squared error.
    """
    if not isinstance(scale, GradeScale):
        raise TypeError(f"scale must be a GradeScale; got {type(scale).__name__}.")
    check_ranking(uncertainty)
    distribution = predict_distribution(estimator, X)
    check_one_score(distribution)
    if (n_rows := len(distribution)) < 2:
        raise ValueError("A report needs at least 2 rows; got 1.")
    predicted, y = point_prediction(distribution).ravel(), as_numbers(np.ravel(y), "y", (n_rows,))
    errors, doubt = np.abs(predicted - y), rank(distribution, distribution.uncertainty, uncertainty)
    return Bunch(
        correlation=float(pearsonr(predicted, y).statistic),
        mse=float(np.mean(errors**2)),
        mae=float(errors.mean()),
        within_half_grade=float(np.mean(errors <= scale.width / 2)),
        within_one_grade=float(np.mean(errors <= scale.width)),
        rejection_ratio=rejection_ratio(y, predicted, doubt, metric="squared_error"),
    )
