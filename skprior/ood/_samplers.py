"""Sources of synthetic outliers."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real
from typing import Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.decomposition import FactorAnalysis
from sklearn.utils.validation import check_is_fitted, check_scalar, validate_data

from skprior._checks import check_count, check_number
from skprior._types import Seed


class Sampler(Protocol):
    """What ``ood_sampler`` must provide."""

    def fit(self, X: ArrayLike) -> Self: ...

    def sample(self, n_samples: int, random_state: Seed = None) -> NDArray: ...


@dataclass(eq=False, repr=False)
class FactorAnalysisSampler(BaseEstimator):
    """Draws from a factor analysis model of the data, with its variances inflated (eq. 5.2).

    The draws keep the data's correlations and surround it.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        Number of factors. "auto" is half the number of columns, and at most 50.
    inflation : float, default=3.0
        Multiplies the variance of the factors and of the noise.

    Attributes
    ----------
    model_ : sklearn.decomposition.FactorAnalysis
        The model of the data, before inflation.

    Examples
    --------
    >>> import numpy as np
    >>> from skprior.ood import FactorAnalysisSampler
    >>> X = np.random.default_rng(0).normal(size=(2000, 3))
    >>> sampler = FactorAnalysisSampler(inflation=4.0).fit(X)
    >>> sampler.sample(2000, random_state=0).std(axis=0).round()
    array([2., 2., 2.])
    """

    n_components: int | str = "auto"
    inflation: float = 3.0

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Model the rows of X, of shape (n_rows, n_features)."""
        check_number("inflation", self.inflation)
        rows = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        n_components = self.n_components
        if n_components == "auto":
            n_components = max(1, min(rows.shape[1] // 2, len(rows) // 2, 50))
        check_count("n_components", n_components)
        # Outliers need only a rough model: stop at a gain of 0.05 nats a cell.
        model = FactorAnalysis(n_components, tol=0.05 * rows.size, iterated_power=1)
        # A trace of noise, because constant or identical columns have no finite likelihood.
        std = rows.std(axis=0)
        trace = (
            1e-6 * np.where(std > 0, std, 1e-3) * np.random.default_rng(0).normal(size=rows.shape)
        )
        self.model_ = model.fit(rows - rows[0] + trace)
        self.model_.mean_ += rows[0]
        return self

    def sample(self, n_samples: int, random_state: Seed = None) -> NDArray:
        """Draw an array of shape (n_samples, n_features)."""
        check_is_fitted(self)
        rng, model = np.random.default_rng(random_state), self.model_
        shared = rng.standard_normal((n_samples, len(model.components_))) @ model.components_
        own = rng.standard_normal(shared.shape) * np.sqrt(model.noise_variance_)
        return model.mean_ + np.sqrt(self.inflation) * (shared + own)


@dataclass(eq=False, repr=False)
class CorruptionSampler(BaseEstimator):
    """Draws real rows, swaps some of their cells for other rows', and adds noise.

    The draws stay close to the data, and break the relations between its columns.

    Parameters
    ----------
    swap_rate : float, default=0.3
        Mean share of a row's cells to swap. Each draw has its own, from 0 to twice this.
    noise : float, default=0.5
        Mean size of the noise, in each column's standard deviations. Each draw has its own.

    Attributes
    ----------
    rows_ : ndarray of shape (n_rows, n_features)
        The rows to corrupt.

    Examples
    --------
    >>> import numpy as np
    >>> from skprior.ood import CorruptionSampler
    >>> CorruptionSampler().fit(np.eye(3)).sample(5, random_state=0).shape
    (5, 3)
    """

    swap_rate: float = 0.3
    noise: float = 0.5

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Keep the rows of X, of shape (n_rows, n_features)."""
        check_scalar(self.swap_rate, "swap_rate", Real, min_val=0, max_val=0.5)
        check_number("noise", self.noise, zero=True)
        self.rows_ = validate_data(self, X, dtype=np.float64)
        return self

    def sample(self, n_samples: int, random_state: Seed = None) -> NDArray:
        """Draw an array of shape (n_samples, n_features)."""
        check_is_fitted(self)
        rng = np.random.default_rng(random_state)
        rows, donors = rng.choice(self.rows_, (2, n_samples))
        swapped = rng.random(rows.shape) < rng.uniform(0, 2 * self.swap_rate, (n_samples, 1))
        noise = rng.exponential(self.noise, (n_samples, 1)) * self.rows_.std(axis=0)
        return np.where(swapped, donors, rows) + noise * rng.standard_normal(rows.shape)
