"""The interface of distributions over real targets, and their prior."""

from __future__ import annotations

import math
from abc import abstractmethod
from numbers import Integral
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from skprior._types import Floats, Seed
from skprior.distributions._base import Distribution, Measure

# Under the prior, the mean is uncertain by twice the target's standard deviation and the noise is
# a tenth of that. Nearly all of an unfamiliar row's uncertainty then counts as knowledge.
PRIOR_MEAN_SPREAD = 2.0
PRIOR_NOISE = 0.2
PRIOR_STD = math.hypot(PRIOR_MEAN_SPREAD, PRIOR_NOISE)


class RegressionDistribution(Distribution):
    """A distribution over the densities of one or more real targets, for each row.

    "Shaped like y" below means (n_rows,) for a one-dimensional y, and else (n_rows, n_outputs).
    """

    _default_measure: ClassVar[Measure] = "variance"

    @property
    def mean(self) -> Floats:
        """Expected targets, shaped like y."""
        return self._like_y(self._mean())

    @property
    def std(self) -> Floats:
        """Total standard deviation, shaped like y."""
        return np.sqrt(self.uncertainty("variance").total)

    @property
    def covariance(self) -> Floats:
        """Total covariance, of shape (n_rows, n_outputs, n_outputs) whatever the shape of y."""
        return self._covariance()

    def logpdf(self, y: ArrayLike) -> Floats:
        """Joint log density of each row's targets, of shape (n_rows,)."""
        return self._logpdf(self._as_columns(y))

    def cdf(self, y: ArrayLike) -> Floats:
        """Each target's probability of being at most ``y``, shaped like y."""
        return self._like_y(self._cdf(self._as_columns(y)))

    def crps(self, y: ArrayLike) -> Floats:
        """Each target's continuous ranked probability score, in its units and shaped like y."""
        return self._like_y(self._crps(self._as_columns(y)))

    def ppf(self, q: ArrayLike) -> Floats:
        """Each target's quantiles.

        Parameters
        ----------
        q : float or array-like of shape (n_quantiles,)
            Probabilities strictly between 0 and 1.

        Returns
        -------
        ndarray
            Shaped like y, plus a last axis of n_quantiles unless ``q`` is a single number.
        """
        levels = np.asarray(q, dtype=np.float64)
        if levels.ndim > 1 or not ((levels > 0) & (levels < 1)).all():
            raise ValueError(
                f"Quantiles must be a number or a list of numbers strictly between 0 and 1; "
                f"got {q!r}."
            )
        return self._ppf(levels.ravel()).reshape(len(self), *self._target_shape, *levels.shape)

    def interval(self, confidence_level: float = 0.9) -> Floats:
        """Each target's central interval, shaped like y plus a last axis for its two ends."""
        if not 0 < confidence_level < 1:
            raise ValueError(
                f"confidence_level must be strictly between 0 and 1; got {confidence_level!r}."
            )
        return self.ppf([(1 - confidence_level) / 2, (1 + confidence_level) / 2])

    def sample(self, size: int = 1, random_state: Seed = None) -> Floats:
        """Draws of shape ``(size, *y.shape)``, noise included, independent between rows."""
        if not isinstance(size, Integral) or size < 0:
            raise ValueError(f"size must be a whole number, 0 or more; got {size!r}.")
        draws = self._sample(size, np.random.default_rng(random_state))
        return draws.reshape(size, len(self), *self._target_shape)

    @abstractmethod
    def rescaled(self, scale: ArrayLike, shift: ArrayLike) -> RegressionDistribution:
        """The distribution of ``scale * y + shift``, given one value or one for each target."""

    def _split_uncertainty(self, measure: Measure) -> tuple[Floats, Floats]:
        if measure == "variance":
            data, knowledge = self._split_variance()
            return self._like_y(data), self._like_y(knowledge)
        return self._split_information(measure)

    @property
    def _n_outputs(self) -> int:
        return math.prod(self._target_shape)

    def _per_target(self, values: ArrayLike) -> Floats:
        return np.full(self._n_outputs, values, dtype=np.float64)

    def _like_y(self, columns: Floats) -> Floats:
        return columns.reshape(len(self), *self._target_shape)

    def _as_columns(self, y: ArrayLike) -> Floats:
        values = np.asarray(y, dtype=np.float64)
        shape, columns = (len(self), *self._target_shape), (len(self), self._n_outputs)
        if not np.isfinite(values).all():
            raise ValueError("y must be finite; it holds NaN or infinity.")
        if values.ndim == 0:
            return np.full(columns, values)
        as_matrix = values[:, None] if values.ndim == 1 else values
        if as_matrix.shape != columns:
            raise ValueError(f"y must be one number or have shape {shape}; got {values.shape}.")
        return as_matrix

    # What a family supplies. Here targets always have their own axis, after the rows.

    @property
    @abstractmethod
    def _target_shape(self) -> tuple[int, ...]: ...

    @abstractmethod
    def _mean(self) -> Floats: ...

    @abstractmethod
    def _covariance(self) -> Floats: ...

    @abstractmethod
    def _logpdf(self, y: Floats) -> Floats: ...

    @abstractmethod
    def _cdf(self, y: Floats) -> Floats: ...

    @abstractmethod
    def _crps(self, y: Floats) -> Floats: ...

    @abstractmethod
    def _ppf(self, q: Floats) -> Floats: ...

    @abstractmethod
    def _sample(self, size: int, rng: np.random.Generator) -> Floats: ...

    @abstractmethod
    def _split_variance(self) -> tuple[Floats, Floats]: ...

    @abstractmethod
    def _split_information(self, measure: Measure) -> tuple[Floats, Floats]: ...
