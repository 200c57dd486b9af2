"""The rejection curve, between an oracle's and a random one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skprior._types import Floats
from skprior.metrics._answers import Answers, Settings
from skprior.metrics._ranking import Ranking
from skprior.metrics._rejection import Rejection, RejectionMetric
from skprior.plotting._canvas import (
    Display,
    draw_legend,
    draw_reference,
    with_defaults,
    with_figure,
)

_AXIS_LABELS = {"error_rate": "error rate", "squared_error": "mean squared error", "auroc": "AUROC"}
Curve = tuple[Floats, Floats]


@dataclass(eq=False, repr=False, kw_only=True)
class RejectionCurveDisplay(Display):
    """How errors fall as the least certain rows go to a person: `~skprior.metrics.rejection_curve`.

    Attributes
    ----------
    curve, oracle, random : tuple of two ndarrays
        The share of rows rejected, and the metric.
    ratio : float
        `~skprior.metrics.rejection_ratio`.
    axis_label : str
    name
        As given.
    line_, ax_, figure_
        matplotlib's objects.
    """

    curve: Curve
    oracle: Curve
    random: Curve
    ratio: float
    axis_label: str
    name: Any = None

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: ArrayLike,
        *,
        metric: RejectionMetric | None = None,
        uncertainty: Ranking | None = None,
        sample_weight: ArrayLike | None = None,
        name: Any = None,
        ax: Any = None,
        **style: Any,
    ) -> Self:
        """Draw it for a fitted skprior estimator, on rows that it was not fitted on.

        ``metric`` is by default the error rate or the squared error; ``"auroc"`` is for two
        classes. ``uncertainty`` is as for `~skprior.metrics.uncertainty_report`. The other
        parameters are those of `from_predictions`.
        """
        if "pos_label" in style:
            raise TypeError("from_estimator needs no pos_label: either class gives the same AUROC.")
        answers = Answers(estimator, X, y, Settings(uncertainty))
        allowed: list[RejectionMetric] = ["squared_error"]
        if answers.classes is not None:
            allowed = ["error_rate", "auroc"] if len(answers.classes) == 2 else ["error_rate"]
        if (metric := metric or allowed[0]) not in allowed:
            raise ValueError(f"For this estimator, metric must be among {allowed}; got {metric!r}.")
        judged = ["is_positive", "positive_proba"] if metric == "auroc" else ["y", "predicted"]
        y_true, y_pred, scores = answers.columns([*judged, "ranking"]).values()
        options = {"sample_weight": sample_weight, "name": name, "ax": ax} | style
        return cls.from_predictions(y_true, y_pred, scores, metric=metric, **options)

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_pred: ArrayLike,
        uncertainty: ArrayLike,
        *,
        metric: RejectionMetric = "error_rate",
        pos_label: Any = None,
        sample_weight: ArrayLike | None = None,
        name: Any = None,
        ax: Any = None,
        **style: Any,
    ) -> Self:
        """Draw it from the arguments of `~skprior.metrics.rejection_curve`.

        ``name`` goes in the legend. ``ax`` and ``style`` go to `plot`.
        """
        rejection = Rejection(y_true, y_pred, uncertainty, metric, pos_label, sample_weight)
        curve, oracle, random = rejection.lines()
        has_targets = metric == "squared_error" and np.size(y_true) > np.size(uncertainty)
        return cls(
            curve=curve,
            oracle=oracle,
            random=random,
            axis_label=_AXIS_LABELS[metric] + ", over each target's variance" * has_targets,
            ratio=rejection.ratio(),
            name=name,
        ).plot(ax, **style)

    def plot(self, ax: Any = None, **style: Any) -> Self:
        """Draw on ``ax`` or a new figure, passing ``style`` to matplotlib's ``plot``."""
        ax = self._axes(ax)
        label = with_figure(self.name, "rejection ratio", self.ratio)
        (self.line_,) = ax.plot(*self.curve, **with_defaults(style, {"label": label, "zorder": 3}))
        faint = {"color": self.line_.get_color(), "alpha": 0.6}
        draw_reference(ax, *self.oracle, "oracle", linestyle=":", **faint)
        draw_reference(ax, *self.random, "random", linestyle="--", **faint)
        ax.set(xlabel="share of rows left to a person", ylabel=self.axis_label)
        draw_legend(ax, "lower right" if self.curve[1][-1] else "upper right")
        return self
