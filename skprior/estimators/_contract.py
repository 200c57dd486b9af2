"""The prediction methods that all estimators share, each a line or two on a distribution."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils import Bunch

from skprior.distributions import Measure


class UncertaintyEstimator(BaseEstimator, ABC):
    """An estimator whose every answer comes from one predicted distribution."""

    @abstractmethod
    def predict_distribution(self, X: ArrayLike) -> Any:
        """Predict a distribution over distributions for each row."""

    @abstractmethod
    def _distributions_by_block(self, X: ArrayLike) -> tuple[int, Iterator[Any]]:
        """The number of rows, and `predict_distribution` for a few of them at a time."""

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
        parts = ("total", "data", "knowledge")
        answers = self._answers(X, lambda rows: itemgetter(*parts)(rows.uncertainty(measure)))
        return Bunch(**dict(zip(parts, answers, strict=True)))

    def _answer(self, X: ArrayLike, question: Callable[[Any], NDArray]) -> NDArray:
        return self._answers(X, lambda rows: [question(rows)])[0]

    def _answers(self, X: ArrayLike, question: Callable[[Any], Sequence[NDArray]]) -> list[NDArray]:
        """Filled in block by block, so that little memory is needed beyond the answers."""
        n_rows, blocks = self._distributions_by_block(X)
        answers: list[NDArray] = []
        start = 0
        for block in blocks:
            parts = question(block)
            answers = answers or [np.empty((n_rows, *p.shape[1:]), p.dtype) for p in parts]
            for answer, part in zip(answers, parts, strict=True):
                answer[start : start + len(block)] = part
            start += len(block)
        return answers


class UncertaintyClassifier(ClassifierMixin, UncertaintyEstimator):
    """The classifiers' methods."""

    classes_: NDArray

    def predict(self, X: ArrayLike) -> NDArray:
        """The likeliest class of each row of X, of shape (n_rows,)."""
        return self._answer(X, lambda rows: self.classes_[rows.proba.argmax(axis=1)])

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Class probabilities, of shape (n_rows, n_classes), in the order of ``classes_``."""
        return self._answer(X, lambda rows: rows.proba)

    def predict_log_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Logarithm of `predict_proba`."""
        return self._answer(X, lambda rows: rows.log_proba)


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
            return self._answer(X, lambda rows: rows.mean)
        return tuple(self._answers(X, lambda rows: (rows.mean, rows.std)))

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
        return self._answer(X, lambda rows: rows.ppf(np.atleast_1d(quantiles)))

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
        return self._answer(X, lambda rows: rows.interval(confidence_level))
