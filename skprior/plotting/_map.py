"""Total, data and knowledge uncertainty over a plane of two columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier

from skprior._types import Floats
from skprior.distributions import Measure
from skprior.inspection import predict_distribution, predict_uncertainty
from skprior.metrics._arrays import as_labels, as_numbers, as_vector
from skprior.plotting._canvas import Display, as_dots, as_text, sample_of_dots, with_defaults
from skprior.plotting._grid import grid_around

_TITLES = {
    "total": "Total\nuncertainty",
    "data": "Data\noutcomes are mixed",
    "knowledge": "Knowledge\nnothing like this was seen",
}
_DOT_COLOURS = np.array(["#ffffff", "#56b4e9", "#009e73", "#f0e442", "#cc79a7", "#999999"])


@dataclass(eq=False, repr=False, kw_only=True)
class UncertaintyMapDisplay(Display):
    """Three maps on one colour scale, so that the first is the sum of the others.

    Attributes
    ----------
    x, y : ndarray of shape (n_x,) and (n_y,)
    uncertainty : dict
        Arrays ``total``, ``data`` and ``knowledge``, of shape (n_y, n_x).
    points, point_classes, axis_labels, units, is_logarithmic
        As given.
    surfaces_, ax_, figure_
        matplotlib's objects. The first two have an item for each panel.
    """

    x: Floats
    y: Floats
    uncertainty: dict[str, Floats]
    points: Floats | None = None
    point_classes: ArrayLike | None = None
    axis_labels: Sequence[Any] | None = None
    units: str = ""
    is_logarithmic: bool = False

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: ArrayLike | None = None,
        *,
        measure: Measure | None = None,
        grid_resolution: int = 150,
        margin: float = 0.5,
        ax: Any = None,
        **style: Any,
    ) -> Self:
        """Draw it for a fitted skprior estimator of two numeric columns.

        Parameters
        ----------
        estimator : fitted estimator
        X : array-like of shape (n_rows, 2)
            The rows to map around, usually those of training. Up to 1,000 are drawn as dots.
        y : array-like of shape (n_rows,), default=None
            A classifier's labels colour the dots.
        measure : {"entropy", "variance", "epkl"}, default=None
            As for ``predict_uncertainty``. Several targets need ``"entropy"`` or ``"epkl"``.
            Measures that have no upper bound get a logarithmic colour scale.
        grid_resolution : int, default=150
            The number of cells along each side.
        margin : float, default=0.5
            How far the map reaches past X on each side, as a share of X's range.
        ax, **style
            For `plot`.
        """
        grid = grid_around(X, 2, grid_resolution, margin)
        uncertainty = predict_uncertainty(estimator, grid.rows, measure)
        if uncertainty.total.size > len(uncertainty.total):
            raise ValueError("A map of several targets needs measure='entropy' or 'epkl'.")
        units = measure or predict_distribution(estimator, grid.rows[:1])._default_measure
        return cls.from_predictions(
            grid.ticks[0],
            grid.ticks[1],
            uncertainty,
            points=grid.points,
            point_classes=y if is_classifier(estimator) else None,
            axis_labels=grid.names,
            units=units,
            is_logarithmic=units == "epkl"
            or (units == "variance" and not is_classifier(estimator)),
            ax=ax,
            **style,
        )

    @classmethod
    def from_predictions(
        cls,
        x: ArrayLike,
        y: ArrayLike,
        uncertainty: Mapping[str, ArrayLike],
        *,
        points: ArrayLike | None = None,
        point_classes: ArrayLike | None = None,
        axis_labels: Sequence[Any] | None = None,
        units: str = "",
        is_logarithmic: bool = False,
        ax: Any = None,
        **style: Any,
    ) -> Self:
        """Draw it from the uncertainty on a grid.

        Parameters
        ----------
        x, y : array-like of shape (n_x,) and (n_y,)
            The grid's values of each column.
        uncertainty : mapping
            ``total``, ``data`` and ``knowledge`` at the points of ``np.meshgrid(x, y)``, flat or
            in that shape.
        points : array-like of shape (n_rows, 2), default=None
            Rows to draw as dots.
        point_classes : array-like of shape (n_rows,), default=None
            To colour them by.
        axis_labels : two str, default=None
        units : str, default=""
            The colour bar's label.
        is_logarithmic : bool, default=False
            For the colour scale, above the least value of ``total``.
        ax, **style
            For `plot`.
        """
        x, y = as_vector(x, "x"), as_vector(y, "y")
        surfaces = {}
        for part in _TITLES:
            values = as_numbers(uncertainty[part], part)
            if values.size == len(values) == y.size * x.size:
                values = values.reshape(y.size, x.size)
            surfaces[part] = as_numbers(values, part, (y.size, x.size))
        dots = None if points is None else as_dots(points)
        if dots is not None and point_classes is not None:
            point_classes, _ = as_labels(point_classes, "The points' classes")
            if len(point_classes) != len(dots):
                raise ValueError(f"There are {len(dots)} points, and {len(point_classes)} classes.")
        return cls(
            x=x,
            y=y,
            uncertainty=surfaces,
            points=dots,
            point_classes=point_classes,
            axis_labels=axis_labels,
            units=units,
            is_logarithmic=is_logarithmic,
        ).plot(ax, **style)

    def plot(self, ax: Any = None, **style: Any) -> Self:
        """Draw on three axes or a new figure, passing ``style`` to matplotlib's ``pcolormesh``."""
        panels = self._panels(ax, len(_TITLES), size=(3.9, 3.7))
        is_scaled = {"norm", "vmin", "vmax"} & {*style}
        defaults = {"cmap": "magma", "rasterized": True} | (
            {} if is_scaled else {"norm": self._norm()}
        )
        style = with_defaults(style, defaults)
        self.surfaces_ = []
        for panel, (part, title) in zip(panels, _TITLES.items(), strict=True):
            self.surfaces_.append(panel.pcolormesh(self.x, self.y, self.uncertainty[part], **style))
            panel.set_title(title, fontsize="medium")
            if self.points is not None:
                self._draw_dots(panel, self.points)
            if self.axis_labels is not None:
                panel.set_xlabel(as_text(self.axis_labels[0]))
                panels[0].set_ylabel(as_text(self.axis_labels[1]))
        self.figure_.colorbar(self.surfaces_[0], ax=panels, label=as_text(self.units), pad=0.015)
        return self

    def _norm(self) -> Any:
        from matplotlib.colors import Normalize, SymLogNorm

        values = np.array(list(self.uncertainty.values()))
        limits = {"vmin": min(values.min(), 0), "vmax": values.max()}
        linear_below = max(np.abs(self.uncertainty["total"]).min(), 1e-5 * values.max())
        if self.is_logarithmic and linear_below > 0:
            return SymLogNorm(10 ** np.floor(np.log10(linear_below)), linscale=0.3, **limits)
        return Normalize(**limits)

    def _draw_dots(self, panel: Any, points: Floats) -> None:
        shown, codes = sample_of_dots(len(points)), np.zeros(len(points), np.intp)
        if self.point_classes is not None:
            codes = np.unique(self.point_classes, return_inverse=True)[1]
        colours = _DOT_COLOURS[codes[shown] % len(_DOT_COLOURS)]
        panel.scatter(*points[shown].T, s=6, c=colours, edgecolors="black", linewidths=0.25)
