"""A prediction carried through a non-linear transform of the target."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NoReturn

import numpy as np
from numpy.typing import ArrayLike

from skprior._types import Floats
from skprior.distributions._base import Measure
from skprior.distributions._monotone_map import MonotoneMap
from skprior.distributions._quadrature import quantile_grid, smooth_levels
from skprior.distributions._regression import RegressionDistribution


@dataclass(frozen=True, eq=False, repr=False)
class TransformedDistribution(RegressionDistribution):
    """The distribution of ``mapping.outward(z)``, where z follows ``base``.

    `skprior.predict_distribution` returns one for a ``TransformedTargetRegressor`` whose transform
    is not linear. Quantiles, `cdf`, `logpdf` and samples map directly. `crps` and the data entropy
    come from a fixed grid of quantiles. Moments may not exist, so asking for one is an error, and
    ``measure`` defaults to ``"entropy"``.

    Parameters
    ----------
    base : RegressionDistribution
        The prediction on the transformed scale.
    mapping : MonotoneMap
        Between that scale and the user's.
    """

    base: RegressionDistribution
    mapping: MonotoneMap

    _row_fields = ("base",)
    _default_measure = "entropy"

    def rescaled(self, scale: ArrayLike, shift: ArrayLike) -> TransformedDistribution:
        """The distribution of ``scale * y + shift``, given one value or one for each target."""
        mapping = MonotoneMap.linear(self._per_target(scale), self._per_target(shift))
        return TransformedDistribution(self, mapping)

    @property
    def _target_shape(self) -> tuple[int, ...]:
        return self.base._target_shape

    def _no_moments(self) -> NoReturn:
        raise ValueError(
            "A mean, variance or covariance may not exist after a non-linear target transform "
            "(the exponential of a Student t has none). Use ppf(0.5), interval() or "
            "measure='entropy' instead."
        )

    _mean = _covariance = _split_variance = _no_moments

    def _logpdf(self, y: Floats) -> Floats:
        log_density = self._logpdf_or_nan(y)
        if (has_none := np.isnan(log_density)).any():
            values = ", ".join(f"{own:g}" for own in y[has_none][0])
            raise ValueError(
                f"y = {values} has no finite density, because the target transform ends or is "
                "flat there. Judge this model by CRPS, or use another transform."
            )
        return log_density

    def _logpdf_or_nan(self, y: Floats) -> Floats:
        z, (lowest, highest) = self.mapping.inward(y), self.mapping.outer_limits
        log_slope = np.where((y <= lowest) | (y >= highest), np.nan, self.mapping.log_slope(z))
        inner = getattr(self.base, "_logpdf_or_nan", self.base._logpdf)  # transforms can nest
        return inner(z) - log_slope.sum(1)

    def _cdf(self, y: Floats) -> Floats:
        below = self.base._cdf(self.mapping.inward(y))
        below = np.where(self.mapping.increasing, below, 1 - below)
        lowest, highest = self.mapping.outer_limits
        return np.where(y < lowest, 0.0, np.where(y >= highest, 1.0, below))

    def _crps(self, y: Floats) -> Floats:
        levels = quantile_grid()
        miss = self._ppf(levels) - y[..., None]
        return 2 * (((miss > 0) - levels) * miss).mean(axis=2)  # twice the mean pinball loss

    def _ppf(self, q: Floats) -> Floats:
        z = self.base._ppf(q)
        if not self.mapping.increasing.all():
            z = np.where(self.mapping.increasing[:, None], z, self.base._ppf(1 - q))
        return self.mapping.outward(z.mT).mT

    def _sample(self, size: int, rng: np.random.Generator) -> Floats:
        return self.mapping.outward(self.base._sample(size, rng))

    def _split_information(self, measure: Measure) -> tuple[Floats, Floats]:
        # An invertible map leaves divergences alone, and adds its mean log slope to entropies.
        data, knowledge = self.base._split_information(measure)
        levels, weights = smooth_levels()
        log_slope = np.ma.masked_invalid(self.mapping.log_slope(self.base._ppf(levels).mT))
        where_smooth = np.ma.filled(np.ma.average(log_slope, axis=1, weights=weights), 0.0)
        return data + where_smooth.sum(axis=1), knowledge
