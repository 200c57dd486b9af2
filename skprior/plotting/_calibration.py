"""What was predicted against what happened."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skprior._types import Floats
from skprior.metrics import (
    class_calibration_curve,
    interval_calibration_curve,
)
from skprior.metrics._answers import Answers, Settings
from skprior.metrics._arrays import as_targets
from skprior.metrics._calibration import Strategy, mean_gap
from skprior.plotting._canvas import (
    GREY,
    Display,
    as_text,
    draw_legend,
    draw_reference,
    with_defaults,
    with_figure,
)


@dataclass(eq=False, repr=False, kw_only=True)
class CalibrationCurveDisplay(Display):
    """Probabilities or intervals against how often they come true. Below the diagonal is too sure.

    Attributes
    ----------
    observed : ndarray of shape (n_points,) or (n_points, n_outputs)
    predicted : ndarray of shape (n_points,)
        From `~skprior.metrics.class_calibration_curve` or
        `~skprior.metrics.interval_calibration_curve`.
    shares : ndarray of shape (n_points,), or None
        Of the rows, in each bin of probabilities. They set the sizes of the dots.
    error : float
        The calibration error.
    axis_labels : tuple of two str
    name
        As given.
    lines_, ax_, figure_
        matplotlib's objects. Each target has a line, so that their faults cannot cancel.
    """

    observed: Floats
    predicted: Floats
    shares: Floats | None
    error: float
    axis_labels: tuple[str, str]
    name: Any = None

    @classmethod
    def from_estimator(cls, estimator: Any, X: Any, y: ArrayLike, **options: Any) -> Self:
        """Draw it for a fitted skprior estimator, on rows that it was not fitted on.

        It judges a classifier's probabilities or a regressor's intervals. ``options`` are those
        of `from_predictions`.
        """
        answers = Answers(estimator, X, y, Settings())
        if answers.classes is None:
            return cls.from_predictions(y_cdf=answers.columns(["cdf"])["cdf"], **options)
        proba = answers.columns(["proba"])["proba"]
        if len(answers.classes) == 2:
            options.setdefault("pos_label", answers.classes.tolist()[1])
        return cls.from_predictions(y, proba, labels=answers.classes, **options)

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike | None = None,
        y_proba: ArrayLike | None = None,
        *,
        y_cdf: ArrayLike | None = None,
        confidence_levels: ArrayLike | None = None,
        labels: ArrayLike | None = None,
        pos_label: Any = None,
        n_bins: int = 10,
        strategy: Strategy = "uniform",
        sample_weight: ArrayLike | None = None,
        name: Any = None,
        ax: Any = None,
        **style: Any,
    ) -> Self:
        """Draw it for classes, from ``y_true`` and ``y_proba``; or for intervals, from ``y_cdf``.

        These and the next few parameters are those of `~skprior.metrics.class_calibration_curve`
        and `~skprior.metrics.interval_calibration_curve`. ``name`` goes in the legend. ``ax`` and
        ``style`` go to `plot`.
        """
        if y_cdf is not None and y_true is None and y_proba is None:
            options: Any = {"confidence_levels": confidence_levels, "sample_weight": sample_weight}
            curves = [
                interval_calibration_curve(own, **options) for own in as_targets(y_cdf, "y_cdf").T
            ]
            observed, predicted = np.column_stack([own for own, _ in curves]), curves[0][1]
            shares, error = None, mean_gap(observed, predicted[:, None])
            axis_labels = "confidence level of the intervals", "share of outcomes inside"
        elif y_cdf is None and y_true is not None and y_proba is not None:
            observed, predicted, counts = class_calibration_curve(
                y_true,
                y_proba,
                labels=labels,
                pos_label=pos_label,
                n_bins=n_bins,
                strategy=strategy,
                sample_weight=sample_weight,
            )
            shares, error = counts / counts.sum(), mean_gap(observed, predicted, counts)
            axis_labels = "confidence", "share of predictions that are right"
            if pos_label is not None or np.size(y_proba) <= 2 * np.size(y_true):
                judged = "the positive class" if pos_label is None else as_text(pos_label)
                axis_labels = f"probability of {judged}", "share of rows in that class"
        else:
            raise TypeError("Give y_true and y_proba for classes, or y_cdf alone for intervals.")
        return cls(
            observed=observed,
            predicted=predicted,
            shares=shares,
            error=error,
            axis_labels=axis_labels,
            name=name,
        ).plot(ax, **style)

    def plot(self, ax: Any = None, **style: Any) -> Self:
        """Draw on ``ax`` or a new figure, passing ``style`` to matplotlib's ``plot``."""
        ax = self._axes(ax, size=(4.6, 4.4))
        draw_reference(ax, [0, 1], [0, 1], "calibrated", color=GREY, linestyle="--")
        label = with_figure(self.name, "calibration error", self.error)
        style, self.lines_ = with_defaults(style, {"label": label, "linewidth": 1}), []
        areas = 16 if self.shares is None else 4 + 120 * np.sqrt(self.shares)
        for observed in self.observed.reshape(len(self.predicted), -1).T:
            self.lines_ += ax.plot(self.predicted, observed, **style)
            style |= {"color": self.lines_[0].get_color(), "label": None}
            ax.scatter(self.predicted, observed, s=areas, color=style["color"], linewidths=0)
        ax.set(xlabel=self.axis_labels[0], ylabel=self.axis_labels[1], aspect="equal")
        draw_legend(ax)
        return self
