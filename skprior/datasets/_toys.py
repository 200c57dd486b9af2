"""The toy problems of Malinin's thesis (2019), section 3.1."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array

from skprior._checks import check_count, check_number
from skprior._types import Seed
from skprior.distributions import CategoricalEnsemble, GaussianEnsemble

_ANGLES = np.radians([90, 210, 330])
_CLASS_MEANS = 4 * np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_HALF_WIDTH = 15.0


def make_three_classes(
    n_samples: int = 1500, *, sigma: float = 4.0, random_state: Seed = None
) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """Three equally common Gaussian classes in the plane, centred on a circle of radius 4.

    Parameters
    ----------
    n_samples : int, default=1500
    sigma : float, default=4.0
        Each class's standard deviation. At 4 they overlap heavily, and at 1 hardly at all.
    random_state : int, Generator, RandomState or None, default=None

    Returns
    -------
    X : ndarray of shape (n_samples, 2)
    y : ndarray of shape (n_samples,)
        Classes 0, 1 and 2.

    See Also
    --------
    three_classes_truth : The distribution that y is drawn from.
    """
    check_count("n_samples", n_samples)
    check_number("sigma", sigma)
    rng = np.random.default_rng(random_state)
    y = rng.permutation(n_samples) % 3
    return rng.normal(_CLASS_MEANS[y], sigma), y


def three_classes_truth(X: ArrayLike, *, sigma: float = 4.0) -> CategoricalEnsemble:
    """The true class probabilities of `make_three_classes` at any points.

    Parameters
    ----------
    X : array-like of shape (n_rows, 2)
    sigma : float, default=4.0
        As given to `make_three_classes`.

    Returns
    -------
    skprior.distributions.CategoricalEnsemble
        With one member, so all its uncertainty is data uncertainty.

    Examples
    --------
    >>> from skprior.datasets import three_classes_truth
    >>> three_classes_truth([[0, 0], [0, 12]]).uncertainty().data.round(2)
    array([1.1 , 0.12])
    """
    check_number("sigma", sigma)
    squared_distance = np.square(_points(X, 2)[:, None] - _CLASS_MEANS).sum(axis=2)
    return CategoricalEnsemble(-squared_distance[:, None] / (2 * sigma**2))


def make_heteroscedastic(
    n_samples: int = 1500, *, random_state: Seed = None
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """``sin(x) + x / 10`` on [-15, 15], with Gaussian noise that grows away from the middle.

    The noise's standard deviation is ``0.1 + 0.9 * (x / 15) ** 2``.

    Parameters
    ----------
    n_samples : int, default=1500
    random_state : int, Generator, RandomState or None, default=None

    Returns
    -------
    X : ndarray of shape (n_samples, 1)
    y : ndarray of shape (n_samples,)

    See Also
    --------
    heteroscedastic_truth : The distribution that y is drawn from.
    """
    check_count("n_samples", n_samples)
    rng = np.random.default_rng(random_state)
    X = rng.uniform(-_HALF_WIDTH, _HALF_WIDTH, (n_samples, 1))
    return X, heteroscedastic_truth(X).sample(1, rng)[0]


def heteroscedastic_truth(X: ArrayLike) -> GaussianEnsemble:
    """The true distribution of `make_heteroscedastic`'s target at any points.

    Parameters
    ----------
    X : array-like of shape (n_rows, 1)

    Returns
    -------
    skprior.distributions.GaussianEnsemble
        With one member, so all its uncertainty is data uncertainty.

    Examples
    --------
    >>> from skprior.datasets import heteroscedastic_truth
    >>> heteroscedastic_truth([[0], [15]]).std
    array([0.1, 1. ])
    """
    x = _points(X, 1)[:, None]
    return GaussianEnsemble(loc=np.sin(x) + x / 10, scale=0.1 + 0.9 * (x / _HALF_WIDTH) ** 2)


def _points(X: ArrayLike, n_columns: int) -> NDArray[np.float64]:
    points = check_array(X, dtype=np.float64)
    if points.shape[1] != n_columns:
        raise ValueError(f"X must have {n_columns} column(s); got {points.shape[1]}.")
    return points
