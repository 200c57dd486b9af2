"""What can be learned about a target transform by calling it."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from skprior._types import Floats

Function = Callable[[Floats], Floats]

_STEPS_FROM_ANCHOR = 2.0 ** np.arange(-20, 101, 0.5)
_LINEARITY_PROBES = np.array([-1e9, -1e3, -3.0, -0.7, 0.0, 0.4, 1.0, 20.0, 1e9])
_WARNING_FILTERS_LOCK = threading.Lock()
_POLE_MARGIN = 1e-3
_HUGE = 1e150  # leaves room to square
_ROUNDING = 1e-30  # a turning point at zero is found nearly, not exactly


@dataclass(frozen=True, eq=False)
class MonotoneMap:
    """An invertible function of each target, held to the range on which it is monotone.

    The inverse of a square root turns back below zero, and that of a Box-Cox transform is not
    defined everywhere. What a model predicts beyond such a limit is placed on the limit.

    Parameters
    ----------
    to_inner, to_outer : callable
        From the user's scale to the model's and back, on arrays of shape (n, n_outputs).
    inner_limits : ndarray of shape (2, n_outputs)
        The range of the model's scale on which ``to_outer`` is finite and monotone.
    """

    to_inner: Function
    to_outer: Function
    inner_limits: Floats

    @classmethod
    def discover(cls, to_inner: Function, to_outer: Function, typical: Floats) -> MonotoneMap:
        """Find the limits by walking out from ``typical``, one inner value for each target."""
        anchor = _find_anchor(to_inner, to_outer, typical)
        _check_targets_stay_apart(to_outer, anchor)
        limits = [_last_monotone(to_outer, anchor, direction) for direction in (-1, 1)]
        return cls(to_inner, to_outer, _short_of_poles(to_outer, np.array(limits)))

    @classmethod
    def linear(cls, scale: Floats, shift: Floats) -> MonotoneMap:
        """The map from z to ``scale * z + shift``."""
        return cls(
            partial(_linear, 1 / scale, -shift / scale),
            partial(_linear, scale, shift),
            np.outer([-_HUGE, _HUGE], np.ones(len(scale))),
        )

    @cached_property
    def increasing(self) -> np.ndarray:
        """Whether each target's map keeps order."""
        start, end = self.outward(self.inner_limits)
        return end > start

    @cached_property
    def outer_limits(self) -> Floats:
        """The lowest and highest value that each target can take."""
        limits = np.sort(self.outward(self.inner_limits), axis=0)
        return np.where(np.abs(limits) < _ROUNDING, 0.0, limits)

    def outward(self, z: Floats) -> Floats:
        """To the user's scale. The targets are the last axis."""
        return _call(self.to_outer, np.clip(z, *self.inner_limits))

    def inward(self, y: Floats) -> Floats:
        """To the model's scale. The targets are the last axis."""
        return np.clip(_call(self.to_inner, np.clip(y, *self.outer_limits)), *self.inner_limits)

    def log_slope(self, z: Floats) -> Floats:
        """Log of the absolute slope of `outward`, by central differences. NaN where it is flat."""
        step = 1e-5 * np.maximum(np.abs(z), 1e-2)
        low, high = (np.clip(z + offset, *self.inner_limits) for offset in (-step, step))
        rise = np.abs(self.outward(high) - self.outward(low))
        return np.log(np.where(rise > 0, rise, np.nan) / (high - low))


def linear_coefficients(function: Function, n_outputs: int) -> tuple[Floats, Floats] | None:
    """The scale and shift of each target if ``function`` does no more than that, else None."""
    # Each target gets the probes in another order, which exposes any mixing of targets.
    probes = np.column_stack([np.roll(_LINEARITY_PROBES, k) * (k + 1) for k in range(n_outputs)])
    values = _probe(function, probes)
    if not np.isfinite(values).all():
        return None
    shift = values.T[probes.T == 0]
    scale = ((values - shift) * probes).sum(0) / (probes**2).sum(0)
    tolerance = 1e-9 * np.abs(scale * probes) + 1e-14 * np.abs(shift)
    is_linear = (np.abs(values - _linear(scale, shift, probes)) <= tolerance).all()
    return (scale, shift) if is_linear and scale.all() else None


def _linear(scale: Floats, shift: Floats, values: Floats) -> Floats:
    return scale * values + shift


def _call(function: Function, values: Floats) -> Floats:
    if not values.size:
        return values
    with np.errstate(all="ignore"):
        result = function(values.reshape(-1, values.shape[-1]))
    return np.asarray(result, dtype=np.float64).reshape(values.shape)


def _probe(function: Function, rows: Floats) -> Floats:
    """`_call`, with NaN for the rows that the function refuses."""
    try:
        # Probes leave the transform's range on purpose, which some transforms warn of.
        with _WARNING_FILTERS_LOCK, warnings.catch_warnings(action="ignore"):
            return _call(function, rows)
    except ValueError:
        if len(rows) == 1:
            return np.full(rows.shape, np.nan)
        return np.vstack([_probe(function, half) for half in np.array_split(rows, 2)])


def _find_anchor(to_inner: Function, to_outer: Function, typical: Floats) -> Floats:
    """For each target, an inner value that survives the round trip, and so is in the range."""
    candidates = np.vstack([typical, np.outer([1.0, 0.5, 0.1, -0.5], np.ones(len(typical)))])
    returned = _probe(to_inner, _probe(to_outer, candidates))
    return candidates[np.isclose(returned, candidates).argmax(0), np.arange(len(typical))]


def _check_targets_stay_apart(to_outer: Function, anchor: Floats) -> None:
    nudged = anchor + np.diag(1e-3 * (1 + np.abs(anchor)))
    moved = _probe(to_outer, nudged) - _probe(to_outer, anchor[None])
    if np.nan_to_num(moved - np.diag(moved.diagonal())).any():
        raise ValueError(
            "The target transform must act on each target separately; this one mixes them."
        )


def _last_monotone(to_outer: Function, anchor: Floats, direction: int) -> Floats:
    """How far each target can go in one direction, found on ever finer ladders."""
    ladder = anchor + direction * np.append(0, _STEPS_FROM_ANCHOR)[:, None]
    targets = np.arange(len(anchor))
    trend = None
    for _ in range(10):
        values = _probe(to_outer, ladder)
        moves = np.sign(np.nan_to_num(np.diff(np.clip(values, -_HUGE, _HUGE), axis=0)))
        if trend is None:
            trend = moves[(moves != 0).argmax(0), targets]
        is_good = (np.abs(values[1:]) < _HUGE) & (moves != -trend)
        last = is_good.cumprod(0).sum(0)
        limit = ladder[last, targets]
        if (last == len(ladder) - 1).all():
            break
        # A turning point may lie on either side of the last good rung.
        start, end = (ladder[np.clip(last + k, 0, len(ladder) - 1), targets] for k in (-1, 1))
        ladder = np.linspace(start, end, 129)
    return limit


def _short_of_poles(to_outer: Function, limits: Floats) -> Floats:
    """At a pole, the last finite value is an accident of rounding, so stop a little before it."""
    nearby = limits + _POLE_MARGIN * np.abs(limits) * np.array([[1], [-1]])
    is_pole = np.abs(_probe(to_outer, limits)) > 10 * np.abs(_probe(to_outer, nearby))
    return np.where(is_pole, nearby, limits)
