"""Every figure that applies to an estimator, in one call."""

from __future__ import annotations

import warnings
from typing import Any

import narwhals.stable.v2 as nw
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import UndefinedMetricWarning

from skprior._checks import blaming, check_weights, count_rows
from skprior.metrics._answers import Answers, Columns, Settings, predict_ranking
from skprior.metrics._figures import (
    Figure,
    columns_for,
    deferral_figures,
    descriptions,
    outcome_figures,
    outlier_figures,
)
from skprior.metrics._ranking import Ranking
from skprior.metrics._report_table import UncertaintyReport
from skprior.metrics._subgroups import find_subgroups


def uncertainty_report(
    estimator: Any,
    X: Any,
    y: ArrayLike | None = None,
    X_ood: Any = None,
    by: Any = None,
    *,
    uncertainty: Ranking | None = None,
    confidence_level: float = 0.9,
    sample_weight: ArrayLike | None = None,
) -> UncertaintyReport:
    """Say how unsure an estimator is about some rows, and whether it is right to be.

    Parameters
    ----------
    estimator : fitted estimator
        A skprior estimator, alone or in the wrappers that `skprior.predict_distribution` takes. A
        `skprior.Deferrer` adds the share that it defers, and the error on the rest.
    X : array-like
        Rows that it was not fitted on.
    y : array-like, default=None
        Their outcomes. Without them the report only describes, which is enough to watch for drift.
    X_ood : array-like, default=None
        Outliers, which mutual information should tell from the rows of X.
    by : str, list of str or array-like of shape (n_rows,), default=None
        The name of a column of X, several names, or a label for each row, such as its month. Each
        label gets figures of its own, and missing labels count as one, None. There may be up to
        1,000.
    uncertainty : {"auto", "total", "data", "knowledge"} or callable, default=None
        Ranks the rows for rejection and misclassification, as in `skprior.Deferrer`. None means a
        Deferrer's own, and else ``"auto"``.
    confidence_level : float, default=0.9
        Of a regressor's intervals.
    sample_weight : array-like of shape (n_rows,), default=None
        Rows of zero weight are left out.

    Returns
    -------
    UncertaintyReport
        A figure that the rows leave undefined, as the rejection ratio is with no mistakes, is NaN.

    Examples
    --------
    >>> from skprior import DirichletPriorNetworkClassifier
    >>> from skprior.datasets import make_three_classes
    >>> from skprior.metrics import uncertainty_report
    >>> model = DirichletPriorNetworkClassifier(random_state=0)
    >>> model = model.fit(*make_three_classes(300, random_state=0))
    >>> X, y = make_three_classes(300, random_state=1)
    >>> report = uncertainty_report(model, X, y, X_ood=X + 100, by=X[:, 0] > 0)
    >>> report["outlier_auroc"] > 0.99
    True
    >>> list(report.groups)
    [False, True]
    """
    answers = Answers(estimator, X, y, Settings(uncertainty, confidence_level))
    weights = check_weights(sample_weight, count_rows(X))
    counted, weights = weights > 0, weights[weights > 0]
    subgroups = {} if by is None else find_subgroups(by, X, counted)

    figures = descriptions(answers)
    if y is not None:
        figures |= outcome_figures(answers)
        if not answers.has_moments:
            figures["nll"] = figures["nll"]._replace(
                columns=("nll_if_any",), meaning="in nats, unless an outcome has no density"
            )
    if X_ood is not None:
        with blaming("X_ood"):
            unfamiliar = predict_ranking(estimator, X_ood, "knowledge")
        figures |= outlier_figures(unfamiliar, "mutual_information")
    if answers.deferrer is not None:
        figures |= deferral_figures(answers)
    columns = answers.columns(columns_for(figures.values()), counted)

    targets = _target_names(y, columns)
    names = {name: _names(name, figure, targets) for name, figure in figures.items()}

    def measure(rows: NDArray | slice) -> dict[str, float]:
        own, own_weights = {k: v[rows] for k, v in columns.items()}, weights[rows]
        values: dict[str, float] = {"n_rows": len(own_weights)}
        for name, figure in figures.items():
            values |= zip(names[name], figure.of(own, own_weights).tolist(), strict=True)
        return values

    with warnings.catch_warnings(action="ignore", category=UndefinedMetricWarning):
        overall = measure(slice(None))
        groups = {label: measure(rows) for label, rows in subgroups.items()}
    meanings = {own: figure.meaning for name, figure in figures.items() for own in names[name]}
    return UncertaintyReport(overall, groups, meanings)


def _target_names(y: Any, columns: Columns) -> list[Any]:
    frame = nw.from_native(y, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        return frame.columns
    return list(range(columns["interval"].shape[1] if "interval" in columns else 1))


def _names(name: str, figure: Figure, targets: list[Any]) -> list[str]:
    is_split = figure.per_target and len(targets) > 1
    return [f"{name}[{target}]" for target in targets] if is_split else [name]
