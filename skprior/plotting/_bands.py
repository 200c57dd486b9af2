"""A regressor's fit along one column, with a band for outcomes and a band for its own doubt."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skprior._types import Floats
from skprior.distributions import RegressionDistribution
from skprior.inspection import predict_distribution
from skprior.metrics._answers import knowledge_share, point_prediction
from skprior.metrics._arrays import as_numbers, as_targets, as_vector, check_probabilities
from skprior.metrics._intervals import as_ends
from skprior.plotting._canvas import (
    BLUE,
    ORANGE,
    Display,
    as_dots,
    as_text,
    draw_legend,
    sample_of_dots,
    with_defaults,
)
from skprior.plotting._grid import grid_around


@dataclass(eq=False, repr=False, kw_only=True)
class UncertaintyBandDisplay(Display):
    """The prediction, the interval for outcomes, and inside it the part that is lack of knowledge.

    The inner band is the outer one, narrowed by the root of knowledge's share of the variance. For
    a Gaussian prediction that is the interval for the mean. What lies between them is noise.

    Attributes
    ----------
    x, y_pred : ndarray of shape (n_points,)
    total, knowledge : ndarray of shape (n_points, 2)
        The ends of each band.
    points, axis_labels, interval_name
        As given.
    line_, ax_, figure_
        matplotlib's objects.
    """

    x: Floats
    y_pred: Floats
    total: Floats
    knowledge: Floats
    points: Floats | None = None
    axis_labels: Sequence[Any] | None = None
    interval_name: str = "interval"

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: ArrayLike | None = None,
        *,
        confidence_level: float = 0.9,
        target: int | str = 0,
        grid_resolution: int = 400,
        margin: float = 0.2,
        ax: Any = None,
        **style: Any,
    ) -> Self:
        """Draw it for a fitted skprior regressor of one numeric column.

        Parameters
        ----------
        estimator : fitted estimator
        X : array-like of shape (n_rows, 1)
            The rows to draw around, usually those of training.
        y : array-like, default=None
            Their outcomes. Up to 1,000 are drawn as dots.
        confidence_level : float, default=0.9
        target : int or str, default=0
            Which of several to draw, by position or by y's column.
        grid_resolution : int, default=400
        margin : float, default=0.2
            How far the picture reaches past X on each side, as a share of X's range.
        ax, **style
            For `plot`.
        """
        grid = grid_around(X, 1, grid_resolution, margin)
        distribution = predict_distribution(estimator, grid.rows)
        if not isinstance(distribution, RegressionDistribution):
            raise TypeError("Bands are for regressors; a classifier has no intervals.")
        names = list(getattr(y, "columns", [getattr(y, "name", None)] * distribution._n_outputs))
        if isinstance(target, str) and target in names:
            target = names.index(target)
        if not isinstance(target, int | np.integer) or not 0 <= target < len(names):
            raise ValueError(f"target must pick one of y's {len(names)} columns; got {target!r}.")
        points = None
        if y is not None:
            outcomes = as_numbers(as_targets(y, "y"), "y", (len(X), distribution._n_outputs))
            points = np.column_stack([grid.points, outcomes[:, target]])
        return cls.from_predictions(
            grid.ticks[0],
            as_targets(point_prediction(distribution), "y_pred")[:, target],
            distribution.interval(confidence_level).reshape(grid_resolution, -1, 2)[:, target],
            knowledge_share(distribution)[:, target],
            points=points,
            axis_labels=grid.names and (grid.names[0], names[target] or ""),
            interval_name=f"{100 * confidence_level:g}% interval",
            ax=ax,
            **style,
        )

    @classmethod
    def from_predictions(
        cls,
        x: ArrayLike,
        y_pred: ArrayLike,
        y_interval: ArrayLike,
        knowledge_share: ArrayLike,
        *,
        points: ArrayLike | None = None,
        axis_labels: Sequence[Any] | None = None,
        interval_name: str = "interval",
        ax: Any = None,
        **style: Any,
    ) -> Self:
        """Draw it from predictions along a column.

        Parameters
        ----------
        x, y_pred : array-like of shape (n_points,)
            In any order. x may be dates.
        y_interval : array-like of shape (n_points, 2)
        knowledge_share : array-like of shape (n_points,)
            Knowledge variance over total variance.
        points : array-like of shape (n_rows, 2), default=None
            Inputs and outcomes to draw as dots.
        axis_labels : two str, default=None
        interval_name : str, default="interval"
            For the legend.
        ax, **style
            For `plot`.
        """
        given = np.asarray(x).ravel()
        x = as_vector(x, "x")
        centre = as_numbers(y_pred, "y_pred", (len(x), 1))
        total = as_numbers(np.hstack(as_ends(y_interval)), "y_interval", (len(x), 2))
        share = as_numbers(knowledge_share, "knowledge_share", centre.shape)
        check_probabilities(share, "knowledge_share")
        order = x.argsort()
        return cls(
            x=(given if given.dtype.kind == "M" else x)[order],
            y_pred=centre[order, 0],
            total=total[order],
            knowledge=(centre + (total - centre) * np.sqrt(share))[order],
            points=None if points is None else as_dots(points),
            axis_labels=axis_labels,
            interval_name=interval_name,
        ).plot(ax, **style)

    def plot(self, ax: Any = None, **style: Any) -> Self:
        """Draw on ``ax`` or a new figure, passing ``style`` to matplotlib's ``plot``."""
        ax = self._axes(ax, size=(7.0, 4.2))
        for ends, colour, alpha, label in [
            (self.total, BLUE, 0.2, f"{as_text(self.interval_name)} for outcomes"),
            (self.knowledge, ORANGE, 0.45, "of which, lack of knowledge"),
        ]:
            ax.fill_between(self.x, *ends.T, color=colour, alpha=alpha, linewidth=0, label=label)
        if self.points is not None:
            dots = self.points[sample_of_dots(len(self.points))]
            ax.scatter(*dots.T, s=5, color="black", alpha=0.45, linewidths=0)
        defaults = {"color": BLUE, "label": "prediction"}
        (self.line_,) = ax.plot(self.x, self.y_pred, **with_defaults(style, defaults))
        if self.axis_labels is not None:
            ax.set(xlabel=as_text(self.axis_labels[0]), ylabel=as_text(self.axis_labels[1]))
        if self.x.dtype.kind == "M":
            ax.tick_params(axis="x", labelrotation=30)
        ax.margins(x=0)
        draw_legend(ax)
        return self
