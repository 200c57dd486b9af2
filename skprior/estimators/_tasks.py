"""What classification, regression and ensembling each add to a network estimator."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import column_or_1d
from torch import Tensor

from skprior.estimators._checks import check_count, check_flag
from skprior.estimators._contract import UncertaintyClassifier, UncertaintyRegressor
from skprior.estimators._input import FitArguments
from skprior.estimators._network import NetworkEstimator
from skprior.ood._prototypes import Prototypes
from skprior.preprocessing import TargetScaler
from skprior.training import Rows, Split

_MOST_CLASSES = 1000
_MOST_SUMMARIES = 8


class NetworkClassifier(UncertaintyClassifier, NetworkEstimator):
    """Labels become class codes."""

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

    def _fit_targets(self, y: NDArray, classes: ArrayLike | None) -> None:
        self.classes_ = np.unique(y if classes is None else column_or_1d(classes))
        if len(self.classes_) < 2:
            raise ValueError(f"y must have at least 2 classes; got 1 class, {self.classes_[0]}.")
        if len(self.classes_) > _MOST_CLASSES:
            raise ValueError(
                f"y may have at most {_MOST_CLASSES:,} classes; got {len(self.classes_):,}. Merge "
                "the rare ones, or if y is a quantity, use a regressor."
            )

    def _extend_targets(self, y: NDArray, share: float) -> None:
        """The classes are fixed."""

    def _targets_suit(self, y: NDArray) -> bool:
        return bool(np.isin(y, self.classes_).all())

    def _check_same_targets(self, y: NDArray, classes: ArrayLike | None) -> NDArray:
        if classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise ValueError(f"classes must stay {self.classes_}; got {classes}.")
        self._encode_targets(y)
        return self.classes_

    def _encode_targets(self, y: NDArray, name: str = "y") -> Tensor:
        if not (is_known := np.isin(y, self.classes_)).all():
            source = "the first call's y or classes" if name == "y" else "y"
            raise ValueError(f"{name} has a class that {source} lacks: {y[~is_known][0]}.")
        return torch.from_numpy(np.searchsorted(self.classes_, y))

    def _strata(self, y: NDArray) -> tuple[NDArray[np.intp], int]:
        return self._encode_targets(y).numpy(), len(self.classes_)

    def _draw_targets(self, distribution: Any, rng: np.random.Generator) -> Tensor:
        noisy = distribution.log_proba + rng.gumbel(size=distribution.proba.shape)
        return torch.from_numpy(noisy.argmax(axis=1))

    def _target_summary(self, targets: NDArray) -> NDArray[np.float32]:
        n_classes = len(self.classes_)
        if n_classes - 1 <= _MOST_SUMMARIES:
            code = 2 * np.eye(n_classes)[:, 1:]
        else:  # a random point for each class keeps them apart in few dimensions
            code = np.random.default_rng(0).normal(size=(n_classes, _MOST_SUMMARIES))
        return code.astype(np.float32)[targets]

    def _fit_prototypes(
        self, rows: Rows, split: Split, rng: np.random.Generator
    ) -> Prototypes | None:
        features, labels = rows.features, rows.targets.numpy()
        return Prototypes.fit(
            self._network, features, labels, split.trained_on, split.held_out, rng
        )

    def _class_frequencies(self, rows: Rows) -> Tensor:
        totals = rows.targets.bincount(rows.weights, minlength=len(self.classes_))
        # A class that has yet to come counts as half a row.
        totals = totals.where(totals > 0, rows.weights.mean() / 2)
        return (totals / totals.sum()).clamp(min=1e-9).float()


class NetworkRegressor(UncertaintyRegressor, NetworkEstimator):
    """Targets are standardised for the network, and its predictions are mapped back."""

    _fitted_types: ClassVar[dict[str, Any]] = NetworkEstimator._fitted_types | {
        "_target_scaler": TargetScaler
    }
    _most_targets: ClassVar[int] = 1000
    _instead_of_many_targets: ClassVar[str] = "one model for each set of related targets"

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

    def _fit_targets(self, y: NDArray, classes: ArrayLike | None) -> None:
        self._target_shape, self.n_outputs_ = y.shape[1:], y[0].size
        if self.n_outputs_ > self._most_targets:
            raise ValueError(
                f"y may have at most {self._most_targets:,} targets, so that their covariance fits "
                f"in memory; got {self.n_outputs_:,}. Use {self._instead_of_many_targets}."
            )
        self._target_scaler = TargetScaler.fit(_as_columns(y))

    def _extend_targets(self, y: NDArray, share: float) -> None:
        # The prior is set by this scale, so it must follow the targets.
        old, new = self._target_scaler, self._target_scaler.pooled(_as_columns(y), share)
        self._network.rescale_targets(old.std / new.std, (old.mean - new.mean) / new.std)
        self._target_scaler = new

    def _targets_suit(self, y: NDArray) -> bool:
        return y.shape[1:] == self._target_shape and self._target_scaler.suits(_as_columns(y))

    def _check_same_targets(self, y: NDArray, classes: ArrayLike | None) -> None:
        if y.shape[1:] != self._target_shape:
            expected = (len(y), *self._target_shape)
            raise ValueError(f"y must have shape {expected}, as it did before; got {y.shape}.")

    def _encode_targets(self, y: NDArray, name: str = "y") -> Tensor:
        return torch.from_numpy(self._target_scaler.transform(_as_columns(y))).float()

    def _strata(self, y: NDArray) -> tuple[NDArray[np.intp], int]:
        return np.zeros(len(y), dtype=np.intp), 1

    def _draw_targets(self, distribution: Any, rng: np.random.Generator) -> Tensor:
        return torch.from_numpy(_as_columns(distribution.sample(1, rng)[0])).float().clamp(-10, 10)

    def _target_summary(self, targets: NDArray) -> NDArray[np.float32]:
        return targets[:, :_MOST_SUMMARIES]

    def _scale_floor(self) -> Tensor:
        return torch.tensor(self._target_scaler.scale_floor)

    def _distribution(self, outputs: Tensor, prior_weight: NDArray) -> Any:
        standardised = super()._distribution(outputs, prior_weight)
        return standardised.rescaled(self._target_scaler.std, self._target_scaler.mean)


@dataclass(eq=False, repr=False, kw_only=True)
class NetworkEnsemble(NetworkEstimator):
    """Several members, trained as one batched module."""

    n_members: int = 8
    bootstrap: bool = False

    _guard_reads_network = True

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_count("n_members", self.n_members)
        check_flag("bootstrap", self.bootstrap)

    def _member_count(self) -> int:
        return int(self.n_members)

    def _resampled(self, split: Split, rng: np.random.Generator) -> Split:
        return split.bootstrapped(rng) if self.bootstrap else split


def _as_columns(y: NDArray) -> NDArray:
    return y.reshape(len(y), -1)
