"""The uncertainty of familiar rows against that of unfamiliar ones."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import roc_auc_score

from skprior._checks import blaming, check_count
from skprior._types import Floats
from skprior.metrics._answers import predict_ranking
from skprior.metrics._detection import pool
from skprior.metrics._ranking import Ranking
from skprior.plotting._canvas import BLUE, ORANGE, Display, as_text, draw_legend

_DECADES_BELOW = 4


@dataclass(eq=False, repr=False, kw_only=True)
class UncertaintyHistogramDisplay(Display):
    """Two histograms, which overlap little if uncertainty notices the unfamiliar rows.

    The axis is logarithmic where the values call for it. So that a few wild values cannot squeeze
    the rest, each end bin also holds the outermost 1% of a set, and anything 10,000 times
    below both medians.

    Attributes
    ----------
    edges : ndarray of shape (n_bins + 1,)
    shares : ndarray of shape (2, n_bins)
        Of the familiar rows, and of the unfamiliar.
    auroc : float
    is_logarithmic : bool
    names, axis_label
        As given.
    ax_, figure_
        matplotlib's objects.
    """

    edges: Floats
    shares: Floats
    auroc: float
    is_logarithmic: bool
    names: tuple[Any, Any]
    axis_label: str

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        X_ood: Any,
        *,
        uncertainty: Ranking = "knowledge",
        **options: Any,
    ) -> Self:
        """Draw it for a fitted skprior estimator, given ordinary test rows and outliers.

        ``uncertainty`` is as in `skprior.Deferrer`. ``options`` are those of `from_predictions`.
        """
        familiar = predict_ranking(estimator, X, uncertainty)
        with blaming("X_ood"):
            unfamiliar = predict_ranking(estimator, X_ood, uncertainty)
        if uncertainty in ("total", "data", "knowledge"):
            options.setdefault("axis_label", f"{uncertainty} uncertainty")
        return cls.from_predictions(familiar, unfamiliar, **options)

    @classmethod
    def from_predictions(
        cls,
        familiar: ArrayLike,
        unfamiliar: ArrayLike,
        *,
        n_bins: int = 40,
        names: tuple[Any, Any] = ("familiar", "unfamiliar"),
        axis_label: str = "uncertainty",
        ax: Any = None,
    ) -> Self:
        """Draw it from the uncertainty of each set's rows. ``names`` go in the legend."""
        check_count("n_bins", n_bins)
        is_unfamiliar, values = pool(familiar, unfamiliar)
        sets = values[~is_unfamiliar], values[is_unfamiliar]
        ends = np.array([np.quantile(own, [0.01, 0.5, 0.99], method="nearest") for own in sets])
        low, high = ends.min(), ends.max()
        is_logarithmic = bool(low >= 0 and high > 10 * ends[:, 1].min())
        edges = np.histogram_bin_edges(ends, n_bins)
        if is_logarithmic:
            lowest_median = ends[ends[:, 1] > 0, 1].min(initial=high)
            edges = np.geomspace(max(low, lowest_median / 10**_DECADES_BELOW), high, n_bins + 1)
        held = [own.clip(edges[0], edges[-1]) for own in sets]
        return cls(
            edges=edges,
            shares=np.array([np.histogram(own, edges)[0] / len(own) for own in held]),
            auroc=float(roc_auc_score(is_unfamiliar, values)),
            is_logarithmic=is_logarithmic,
            names=names,
            axis_label=axis_label,
        ).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on ``ax`` or a new figure."""
        ax = self._axes(ax)
        for shares, name, colour in zip(self.shares, self.names, (BLUE, ORANGE), strict=True):
            ax.stairs(shares, self.edges, fill=True, alpha=0.55, color=colour, label=as_text(name))
        ax.set_xscale("log" if self.is_logarithmic else "linear")
        ax.set(xlabel=as_text(self.axis_label), ylabel="share of each set's rows")
        draw_legend(ax, title=f"AUROC {self.auroc:.3f}")
        return self
