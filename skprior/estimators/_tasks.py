"""What classification, regression and ensembling each add to a network estimator."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from skprior.estimators._checks import check_count, check_flag
from skprior.estimators._contract import UncertaintyClassifier, UncertaintyRegressor
from skprior.estimators._input import FitInput
from skprior.estimators._network import NetworkEstimator
from skprior.ood._prototypes import Prototypes
from skprior.preprocessing import TargetScaler
from skprior.training import Rows, Split


class NetworkClassifier(UncertaintyClassifier, NetworkEstimator):
    """Labels become class codes."""

    def _fit_targets(self, y: NDArray) -> NDArray[np.intp]:
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(f"y must have at least 2 classes; got 1 class, {self.classes_[0]}.")
        return codes

    def _encode_targets(self, y: NDArray) -> Tensor:
        if not (is_known := np.isin(y, self.classes_)).all():
            raise ValueError(f"y_val has a class that y lacks: {y[~is_known][0]}.")
        return torch.from_numpy(np.searchsorted(self.classes_, y))

    def _fit_prototypes(
        self, rows: Rows, split: Split, rng: np.random.Generator
    ) -> Prototypes | None:
        features, labels = rows.features, rows.targets.numpy()
        return Prototypes.fit(
            self._network, features, labels, split.trained_on, split.held_out, rng
        )

    @staticmethod
    def _class_frequencies(rows: Rows) -> Tensor:
        return (rows.targets.bincount(rows.weights) / rows.weights.sum()).clamp(min=1e-9).float()


class NetworkRegressor(UncertaintyRegressor, NetworkEstimator):
    """Targets are standardised for the network, and its predictions are mapped back."""

    def _fit_targets(self, y: NDArray) -> NDArray[np.intp]:
        self._target_shape = y.shape[1:]
        self._target_scaler = TargetScaler.fit(y.reshape(len(y), -1))
        self.n_outputs_ = len(self._target_scaler.mean)
        return np.zeros(len(y), dtype=np.intp)

    def _encode_targets(self, y: NDArray) -> Tensor:
        return torch.from_numpy(self._target_scaler.transform(y.reshape(len(y), -1))).float()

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

    def _split(
        self, data: FitInput, strata: NDArray, groups: NDArray, rng: np.random.Generator
    ) -> Split:
        split = super()._split(data, strata, groups, rng)
        return split.bootstrapped(rng) if self.bootstrap else split
