"""What classification and regression each add to a network that learns from labels."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from skprior.estimators._incremental import IncrementalNetwork
from skprior.estimators._input import FitArguments
from skprior.estimators._targets import ClassTargets, RealTargets, as_columns


class NetworkClassifier(ClassTargets, IncrementalNetwork):
    """The classes are fixed when training begins."""

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
        X_ood: ArrayLike | None = None,
    ) -> Self:
        """Learn from one more chunk of rows, and leave the model calibrated and ready to predict.

        Parameters
        ----------
        X, y, sample_weight, groups, X_val, y_val, X_ood
            As for `fit`. Each call has a fixed cost, so prefer chunks of thousands of rows.
        classes : array-like of shape (n_classes,), default=None
            Every class that will come. The first call needs it, unless its y has them all.

        Returns
        -------
        self
        """
        given = FitArguments(X, y, sample_weight, groups, X_val, y_val, X_ood)
        return self._partial_fit(given, classes)

    def _extend_targets(self, y: NDArray, share: float) -> None:
        """The classes are fixed."""

    def _targets_suit(self, y: NDArray) -> bool:
        return bool(np.isin(y, self.classes_).all())

    def _check_same_targets(self, y: NDArray, classes: ArrayLike | None) -> NDArray:
        if classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise ValueError(f"classes must stay {self.classes_}; got {classes}.")
        self._encode_targets(y)
        return self.classes_

    def _draw_targets(self, distribution: Any, rng: np.random.Generator) -> Tensor:
        noisy = distribution.log_proba + rng.gumbel(size=distribution.proba.shape)
        return torch.from_numpy(noisy.argmax(axis=1))


class NetworkRegressor(RealTargets, IncrementalNetwork):
    """The targets' scale follows all the targets so far."""

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
        X_ood: ArrayLike | None = None,
    ) -> Self:
        """Learn from one more chunk of rows, and leave the model calibrated and ready to predict.

        Parameters
        ----------
        X, y, sample_weight, groups, X_val, y_val, X_ood
            As for `fit`. Each call has a fixed cost, so prefer chunks of thousands of rows.

        Returns
        -------
        self
        """
        return self._partial_fit(FitArguments(X, y, sample_weight, groups, X_val, y_val, X_ood))

    def _extend_targets(self, y: NDArray, share: float) -> None:
        # The prior is set by this scale, so it must follow the targets.
        old, new = self._target_scaler, self._target_scaler.pooled(as_columns(y), share)
        self._network.rescale_targets(old.std / new.std, (old.mean - new.mean) / new.std)
        self._target_scaler = new

    def _targets_suit(self, y: NDArray) -> bool:
        return y.shape[1:] == self._target_shape and self._target_scaler.suits(as_columns(y))

    def _check_same_targets(self, y: NDArray, classes: ArrayLike | None) -> None:
        if y.shape[1:] != self._target_shape:
            expected = (len(y), *self._target_shape)
            raise ValueError(f"y must have shape {expected}, as it did before; got {y.shape}.")

    def _draw_targets(self, distribution: Any, rng: np.random.Generator) -> Tensor:
        return torch.from_numpy(as_columns(distribution.sample(1, rng)[0])).float().clamp(-10, 10)
