"""A distribution over class probabilities, on the triangle of three classes."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from skprior._checks import count_rows
from skprior._types import Floats
from skprior.distributions import CategoricalEnsemble, Dirichlet
from skprior.inspection import predict_distribution
from skprior.metrics._arrays import as_numbers, check_probabilities
from skprior.plotting._canvas import BLUE, ORANGE, Display, as_text

_MOST_ROWS = 12
_CORNERS = np.array([[0.0, 0.0], [1.0, 0.0], [0.5, 0.75**0.5]])
_CELLS_ALONG_A_SIDE = 120
# The colours span densities from the highest down to this many nats below it.
_NATS_SHOWN = 7.0


@dataclass(eq=False, repr=False, kw_only=True)
class SimplexDisplay(Display):
    """A triangle for each row, with a Dirichlet's log density or an ensemble's members.

    A tight spot in a corner is a sure answer, and one in the middle is noise in the data. A wide
    spread is lack of knowledge. With more than three classes, the corners are the row's two
    likeliest and all the others together, which hides any doubt among those. A cross is the mean.

    Attributes
    ----------
    distribution : Dirichlet or CategoricalEnsemble
    class_names, titles : list
    ax_, figure_
        matplotlib's objects. ``ax_`` has an item for each row.
    """

    distribution: Dirichlet | CategoricalEnsemble
    class_names: list[Any]
    titles: list[Any]

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, *, titles: Sequence[Any] | None = None, ax: Any = None
    ) -> Self:
        """Draw up to 12 rows of X for a fitted skprior classifier, as `from_predictions` does."""
        _check_few(count_rows(X))
        distribution = predict_distribution(estimator, X)
        if not isinstance(distribution, Dirichlet | CategoricalEnsemble):
            raise TypeError("The simplex is for classifiers; a regressor has no classes.")
        names = estimator.classes_.tolist()
        return cls.from_predictions(distribution, class_names=names, titles=titles, ax=ax)

    @classmethod
    def from_predictions(
        cls,
        predictions: Dirichlet | CategoricalEnsemble | ArrayLike,
        *,
        class_names: Sequence[Any] | None = None,
        titles: Sequence[Any] | None = None,
        ax: Any = None,
    ) -> Self:
        """Draw up to 12 rows.

        Parameters
        ----------
        predictions : Dirichlet, CategoricalEnsemble or array-like
            An array holds members' probabilities, of shape (n_rows, n_members, n_classes).
        class_names : sequence of shape (n_classes,), default=None
        titles : sequence of shape (n_rows,), default=None
        ax : axes or a sequence of them, default=None
            One for each row.
        """
        if not isinstance(predictions, Dirichlet | CategoricalEnsemble):
            check_probabilities(proba := as_numbers(predictions, "predictions"), "predictions")
            if proba.ndim != 3:
                raise ValueError(
                    "predictions must have shape (n_rows, n_members, n_classes); got "
                    f"{proba.shape}."
                )
            predictions = CategoricalEnsemble(np.log(proba.clip(1e-300)))
        n_rows, n_classes = predictions.proba.shape
        _check_few(n_rows)
        if n_classes < 3:
            raise ValueError(f"The simplex needs at least 3 classes; got {n_classes}.")
        names = list(range(n_classes) if class_names is None else class_names)
        headings = [""] * n_rows if titles is None else list(titles)
        if (len(headings), len(names)) != (n_rows, n_classes):
            raise ValueError(
                f"There must be {n_rows} titles and {n_classes} class_names; got {len(headings)} "
                f"and {len(names)}."
            )
        return cls(distribution=predictions, class_names=names, titles=headings).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on an axes for each row, or on a new figure."""
        panels = self._panels(ax, len(self.distribution), size=(3.2, 3.2))
        for position, (panel, title) in enumerate(zip(panels, self.titles, strict=True)):
            row = self.distribution[position]
            to_corners, names = self._corners(row.proba[0])
            u = row.uncertainty()
            caption = f"data {u.data[0]:.2f}, knowledge {u.knowledge[0]:.2f}"
            if isinstance(row, Dirichlet):
                _draw_density(panel, row.concentration[0] @ to_corners)
            else:
                members = np.vstack([own.proba for own in row.members]) @ to_corners @ _CORNERS
                alpha = 0.6 - 0.5 * row.prior_weight[0]
                panel.scatter(
                    *members.T, s=26, color=BLUE, alpha=alpha, linewidths=0, clip_on=False
                )
                if row.prior_weight[0] >= 0.05:  # it moves the mean away from the members
                    caption += f"\n{row.prior_weight[0]:.0%} prior, as it is unfamiliar"
            mean = row.proba[0] @ to_corners @ _CORNERS
            panel.plot(*mean, "+", color=ORANGE, markersize=9, markeredgewidth=1.6, clip_on=False)
            _draw_frame(panel, names, caption)
            panel.set_title(as_text(title), fontsize="medium")
        return self

    def _corners(self, proba: Floats) -> tuple[Floats, list[Any]]:
        """A matrix that sums the classes into three, and those three's names."""
        if len(proba) == 3:
            return np.eye(3), self.class_names
        likeliest, corner = np.argsort(-proba, kind="stable")[:2], np.full(len(proba), 2)
        corner[likeliest] = 0, 1
        return np.eye(3)[corner], [
            *(self.class_names[own] for own in likeliest),
            f"the other {len(proba) - 2}",
        ]


def _check_few(n_rows: int) -> None:
    if not 0 < n_rows <= _MOST_ROWS:
        raise ValueError(f"Each row gets a panel, so give 1 to {_MOST_ROWS} rows; got {n_rows:,}.")


def _draw_density(panel: Any, concentration: Floats) -> None:
    n = _CELLS_ALONG_A_SIDE
    first, second = np.indices((n + 1, n + 1)).reshape(2, -1)
    steps = np.array([first, second, n - first - second])[:, first + second <= n]
    # On the edges the density is zero or infinite, so it is taken just inside them.
    log_density = stats.dirichlet.logpdf((steps + 1 / 3) / (n + 1), concentration)
    shown = (log_density - log_density.max()).clip(-_NATS_SHOWN)
    levels = np.linspace(-_NATS_SHOWN - 1e-9, 1e-9, 29)  # a flat density would fall on the last
    panel.tricontourf(*(steps.T / n @ _CORNERS).T, shown, levels=levels, cmap="Blues")


def _draw_frame(panel: Any, names: list[Any], caption: str) -> None:
    panel.fill(*_CORNERS.T, fill=False, edgecolor="black", linewidth=0.8)
    places = [
        (0.0, -0.04, "top", "left"),
        (1.0, -0.04, "top", "right"),
        (0.5, 0.9, "bottom", "center"),
    ]
    for name, (x, y, vertical, horizontal) in zip(names, places, strict=True):
        panel.text(
            x,
            y,
            as_text(textwrap.fill(str(name), 16, max_lines=2, placeholder="…")),
            fontsize="small",
            va=vertical,
            ha=horizontal,
        )
    panel.text(0.5, -0.2, caption, va="top", ha="center", fontsize="small")
    panel.set(xlim=(-0.05, 1.05), ylim=(-0.34, 1.04), aspect="equal")
    panel.set_axis_off()
