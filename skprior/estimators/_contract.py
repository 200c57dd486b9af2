"""The prediction methods that all estimators share, each a line or two on a distribution."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils import Bunch

from skprior.distributions import Measure
from skprior.distributions._blocks import Blocks


class UncertaintyEstimator(BaseEstimator, ABC):
    """An estimator whose every answer comes from one predicted distribution."""

    @abstractmethod
    def _blocks(self, X: ArrayLike) -> Blocks:
        """`predict_distribution`, for a few rows at a time."""

    def predict_distribution(self, X: ArrayLike) -> Any:
        """Predict a distribution over distributions for each row.

        Parameters
        ----------
        X : array-like
            Rows in a form that ``fit`` takes.

        Returns
        -------
        skprior.distributions.Distribution
        """
        return self._blocks(X).joined()

    def predict_uncertainty(self, X: ArrayLike, measure: Measure | None = None) -> Bunch:
        """Say how unsure each prediction is, and why.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
        measure : {"entropy", "variance", "epkl"}, default=None
            None means ``"entropy"`` for classifiers and ``"variance"`` for regressors.

        Returns
        -------
        sklearn.utils.Bunch
            Arrays ``total``, ``data`` (noise) and ``knowledge`` (unfamiliarity), where
            ``total == data + knowledge`` and larger means less sure. Each has shape (n_rows,),
            except that a regressor's variances are shaped like y.
        """
        return self._blocks(X).uncertainty(measure)


class UncertaintyClassifier(ClassifierMixin, UncertaintyEstimator):
    """The classifiers' methods."""

    classes_: NDArray

    def predict(self, X: ArrayLike) -> NDArray:
        """The likeliest class of each row of X, of shape (n_rows,)."""
        return self._blocks(X).answer(lambda rows: self.classes_[rows.proba.argmax(axis=1)])

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Class probabilities, of shape (n_rows, n_classes), in the order of ``classes_``."""
        return self._blocks(X).answer(lambda rows: rows.proba)

    def predict_log_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Logarithm of `predict_proba`."""
        return self._blocks(X).answer(lambda rows: rows.log_proba)


class UncertaintyRegressor(MultiOutputMixin, RegressorMixin, UncertaintyEstimator):
    """The regressors' methods."""

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """The expected targets.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
        return_std : bool, default=False

        Returns
        -------
        mean : ndarray of shape (n_rows,) or (n_rows, n_outputs), as y had
        std : ndarray of the same shape
            Total standard deviation, in y's units. Only if ``return_std``.
        """
        if not return_std:
            return self._blocks(X).answer(lambda rows: rows.mean)
        return tuple(self._blocks(X).answers(lambda rows: (rows.mean, rows.std)))

    def predict_quantiles(self, X: ArrayLike, quantiles: Sequence[float]) -> NDArray[np.float64]:
        """Each target's quantiles.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
        quantiles : array-like of shape (n_quantiles,)
            Probabilities strictly between 0 and 1.

        Returns
        -------
        ndarray of shape (n_rows, n_quantiles) or (n_rows, n_outputs, n_quantiles)
        """
        return self._blocks(X).answer(lambda rows: rows.ppf(np.atleast_1d(quantiles)))

    def predict_interval(self, X: ArrayLike, confidence_level: float = 0.9) -> NDArray[np.float64]:
        """Each target's central interval.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
        confidence_level : float, default=0.9
            The share of outcomes that should fall inside.

        Returns
        -------
        ndarray of shape (n_rows, 2) or (n_rows, n_outputs, 2)
        """
        return self._blocks(X).answer(lambda rows: rows.interval(confidence_level))
