"""How each task encodes its targets for a model, whatever that model is."""

from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import column_or_1d
from torch import Tensor

from skprior.estimators._base import TableEstimator
from skprior.estimators._contract import UncertaintyClassifier, UncertaintyRegressor
from skprior.preprocessing import TargetScaler
from skprior.training import Rows

_MOST_CLASSES = 1000
_MOST_SUMMARIES = 8


class ClassTargets(UncertaintyClassifier, TableEstimator):
    """Labels become class codes."""

    def _fit_targets(self, y: NDArray, classes: ArrayLike | None) -> None:
        self.classes_ = np.unique(y if classes is None else column_or_1d(classes))
        if len(self.classes_) < 2:
            raise ValueError(f"y must have at least 2 classes; got 1 class, {self.classes_[0]}.")
        if len(self.classes_) > _MOST_CLASSES:
            raise ValueError(
                f"y may have at most {_MOST_CLASSES:,} classes; got {len(self.classes_):,}. Merge "
                "the rare ones, or if y is a quantity, use a regressor."
            )

    def _encode_targets(self, y: NDArray, name: str = "y") -> Tensor:
        if not (is_known := np.isin(y, self.classes_)).all():
            source = "the first call's y or classes" if name == "y" else "y"
            raise ValueError(f"{name} has a class that {source} lacks: {y[~is_known][0]}.")
        return torch.from_numpy(np.searchsorted(self.classes_, y))

    def _strata(self, y: NDArray) -> tuple[NDArray[np.intp], int]:
        return self._encode_targets(y).numpy(), len(self.classes_)

    def _target_summary(self, targets: NDArray) -> NDArray[np.float32]:
        n_classes = len(self.classes_)
        if n_classes - 1 <= _MOST_SUMMARIES:
            code = 2 * np.eye(n_classes)[:, 1:]
        else:  # a random point for each class keeps them apart in few dimensions
            code = np.random.default_rng(0).normal(size=(n_classes, _MOST_SUMMARIES))
        return code.astype(np.float32)[targets]

    def _class_frequencies(self, rows: Rows) -> Tensor:
        totals = rows.targets.bincount(rows.weights, minlength=len(self.classes_))
        # A class that has yet to come counts as half a row.
        totals = totals.where(totals > 0, rows.weights.mean() / 2)
        return (totals / totals.sum()).clamp(min=1e-9).float()


class RealTargets(UncertaintyRegressor, TableEstimator):
    """Targets are standardised for the model, and its predictions are mapped back."""

    _fitted_types: ClassVar[dict[str, Any]] = {"_target_scaler": TargetScaler}
    _most_targets: ClassVar[int] = 1000
    _instead_of_many_targets: ClassVar[str] = "one model for each set of related targets"

    def _fit_targets(self, y: NDArray, classes: ArrayLike | None) -> None:
        self._target_shape, self.n_outputs_ = y.shape[1:], y[0].size
        if self.n_outputs_ > self._most_targets:
            raise ValueError(
                f"y may have at most {self._most_targets:,} targets, so that their covariance fits "
                f"in memory; got {self.n_outputs_:,}. Use {self._instead_of_many_targets}."
            )
        self._target_scaler = TargetScaler.fit(as_columns(y))

    def _encode_targets(self, y: NDArray, name: str = "y") -> Tensor:
        return torch.from_numpy(
            self._target_scaler.transform(as_columns(y)).astype(self._precision)
        )

    def _strata(self, y: NDArray) -> tuple[NDArray[np.intp], int]:
        return np.zeros(len(y), dtype=np.intp), 1

    def _target_summary(self, targets: NDArray) -> NDArray[np.float32]:
        return targets[:, :_MOST_SUMMARIES]

    def _scale_floor(self) -> Tensor:
        return torch.tensor(self._target_scaler.scale_floor)

    def _in_users_units(self, distribution: Any) -> Any:
        return distribution.rescaled(self._target_scaler.std, self._target_scaler.mean)


def as_columns(y: NDArray) -> NDArray:
    """Of shape (n_rows, n_outputs)."""
    return y.reshape(len(y), -1)
