"""How quickly errors go as the least certain rows are handed to someone who is always right."""

from __future__ import annotations

from functools import cached_property
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skprior._checks import check_choice, check_weights
from skprior._types import Floats
from skprior.metrics._arrays import (
    as_numbers,
    as_targets,
    find_mistakes,
    find_positives,
    spread_of,
    undefined,
)
from skprior.metrics._faults import Faults, MisrankedPairs, RowLosses

RejectionMetric = Literal["error_rate", "squared_error", "auroc"]
_DRAWN_POINTS = np.linspace(0, 1, 201)


def rejection_curve(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    uncertainty: ArrayLike,
    *,
    metric: RejectionMetric = "error_rate",
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
) -> tuple[Floats, Floats, Floats]:
    """A metric over all rows, as more and more predictions are replaced by the truth.

    The least certain go first, and rows of equal uncertainty go together.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,), or (n_rows, n_outputs) for ``"squared_error"``
    y_pred : array-like shaped like y_true
        Predicted classes or values. For ``"auroc"``, scores that rise with ``pos_label``.
    uncertainty : array-like of shape (n_rows,)
        Larger means less sure. Only the order matters.
    metric : {"error_rate", "squared_error", "auroc"}, default="error_rate"
        The squared errors of several targets are each divided by their variance, and averaged.
    pos_label : class, default=None
        For ``"auroc"``. None means the greater of two classes.
    sample_weight : array-like of shape (n_rows,), default=None

    Returns
    -------
    rejected : ndarray of shape (n_points,)
        The share of rows rejected, from 0 to 1.
    values : ndarray of shape (n_points,)
        The metric. It ends at 0, or at 1 for ``"auroc"``.
    thresholds : ndarray of shape (n_points,)
        Each point rejects the rows whose uncertainty is above this.

    Examples
    --------
    >>> from skprior.metrics import rejection_curve
    >>> rejected, error, _ = rejection_curve([0, 1, 1, 1], [0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4])
    >>> rejected, error
    (array([0.  , 0.25, 0.5 , 0.75, 1.  ]), array([0.25, 0.25, 0.  , 0.  , 0.  ]))
    """
    return Rejection(y_true, y_pred, uncertainty, metric, pos_label, sample_weight).curve()


def rejection_ratio(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    uncertainty: ArrayLike,
    *,
    metric: RejectionMetric = "error_rate",
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """How much of an oracle's gain over random rejection the uncertainty achieves.

    It is the area between the random curve and `rejection_curve`, over that between the random
    curve and the oracle's (Malinin 2019, eq. 5.6). Takes the parameters of `rejection_curve`.

    Returns
    -------
    float
        1 for the oracle's order, 0 for a useless one, and negative for a perverse one. NaN, with a
        warning, if all orders do equally well, as when nothing is wrong.

    Notes
    -----
    The oracle rejects the largest errors first, even those that are pure noise. So for squared
    error a perfect model of the noise scores well below 1, and 0 where the noise is constant.

    For ``"auroc"`` a misranked pair survives only while both its rows do, so the random curve is a
    parabola, and a perverse order can score below -1. The oracle rejects first the rows that are in
    the most such pairs, from both classes or from one, whichever does best. That is not always the
    very best order, so another can pass 1 by a little.

    Examples
    --------
    >>> from skprior.metrics import rejection_ratio
    >>> round(rejection_ratio([0, 1, 1, 1], [0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4]), 3)
    0.333
    """
    return Rejection(y_true, y_pred, uncertainty, metric, pos_label, sample_weight).ratio()


class _Trace(NamedTuple):
    rejected: Floats
    loss: Floats
    thresholds: Floats
    area: float
    shared: Floats

    def drawn(self) -> tuple[Floats, Floats]:
        """With points inside the steps too, where the loss of pairs sags below a straight line."""
        rejected = np.union1d(self.rejected, _DRAWN_POINTS) if self.shared.any() else self.rejected
        place = np.interp(rejected, self.rejected, np.arange(len(self.rejected)))
        step, within = place.astype(np.intp), place % 1
        sag = np.append(self.shared, 0.0)[step] * within * (1 - within)
        return rejected, np.interp(rejected, self.rejected, self.loss) - sag


class Rejection:
    """The rejection of one set of predictions by their uncertainty, by an oracle and at random."""

    def __init__(
        self,
        y_true: ArrayLike,
        y_pred: ArrayLike,
        uncertainty: ArrayLike,
        metric: RejectionMetric,
        pos_label: Any,
        sample_weight: ArrayLike | None,
    ) -> None:
        check_choice("metric", metric, get_args(RejectionMetric))
        n_rows = len(np.atleast_1d(y_true))
        scores = as_numbers(uncertainty, "uncertainty", (n_rows,))
        weights = check_weights(sample_weight, n_rows)
        self._is_auroc = metric == "auroc"
        self._faults = _find_faults(y_true, y_pred, metric, pos_label, weights)
        self._own = _trace(self._faults, scores[weights > 0])

    def curve(self) -> tuple[Floats, Floats, Floats]:
        return self._own.rejected, self._as_metric(self._own.loss), self._own.thresholds

    def lines(self) -> list[tuple[Floats, Floats]]:
        """To draw: its own curve, the oracle's and the random one."""
        curves = (trace.drawn() for trace in (self._own, self._oracle, self._random))
        return [(rejected, self._as_metric(loss)) for rejected, loss in curves]

    def ratio(self) -> float:
        at_random = self._random.area
        if np.isnan(at_random):  # _find_faults has warned
            return at_random
        if at_random - self._oracle.area <= 1e-12 * at_random:
            return undefined("The rejection ratio", "no row is more wrong than another")
        return (at_random - self._own.area) / (at_random - self._oracle.area)

    @cached_property
    def _oracle(self) -> _Trace:
        return min((_trace(*order) for order in self._faults.best_orders()), key=lambda t: t.area)

    @property
    def _random(self) -> _Trace:
        """One step for all the rows."""
        loss = self._own.loss[:1]
        return _from_steps(np.ones(1), loss, loss * self._is_auroc, np.zeros(1))

    def _as_metric(self, loss: Floats) -> Floats:
        return 1 - loss if self._is_auroc else loss


def _find_faults(
    y_true: ArrayLike, y_pred: ArrayLike, metric: str, pos_label: Any, weights: Floats
) -> Faults:
    counted = weights > 0
    weights = weights[counted] / weights.max()
    if metric == "error_rate":
        return RowLosses(find_mistakes(y_true, y_pred)[counted], weights)
    if metric == "squared_error":
        targets = as_targets(y_true, "y_true")
        misses = (as_numbers(y_pred, "y_pred", targets.shape) - targets)[counted]
        return RowLosses(
            np.square(misses / spread_of(targets[counted], weights)).mean(axis=1), weights
        )
    is_positive = find_positives(y_true, pos_label)[counted]
    if is_positive.all() or not is_positive.any():
        undefined("AUROC", "y_true has only one class")
        return RowLosses(np.full(len(weights), np.nan), weights)
    y_score = as_numbers(y_pred, "y_pred", counted.shape)[counted]
    return MisrankedPairs(is_positive, y_score, weights)


def _trace(faults: Faults, uncertainty: Floats) -> _Trace:
    negated, steps = np.unique(-uncertainty, return_inverse=True)
    return _from_steps(np.bincount(steps, faults.weights), *faults.removed_by(steps), -negated)


def _from_steps(sizes: NDArray, removed: Floats, shared: Floats, levels: Floats) -> _Trace:
    rejected = np.append(0.0, sizes.cumsum())
    rejected /= rejected[-1]
    loss = np.append(removed[::-1].cumsum()[::-1], 0.0)
    # A step's rows go in random order. A row lasts half the step on average, and a pair a third.
    area = np.diff(rejected) @ (loss[1:] + (removed - shared) / 2 + shared / 3)
    return _Trace(rejected, loss, np.append(levels, -np.inf), float(area), shared)
