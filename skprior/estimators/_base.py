"""What every estimator does around its model: read the table, encode it, and answer by blocks."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from skprior.distributions._blocks import Blocks
from skprior.estimators._contract import UncertaintyEstimator
from skprior.estimators._input import FitInput, check_predict_input
from skprior.estimators._parameters import TableParameters
from skprior.nn._tiles import in_blocks
from skprior.ood._familiarity import Familiarity
from skprior.ood._guard import Guard
from skprior.ood._unknowns import allow_for_unknowns
from skprior.persistence import Storable
from skprior.preprocessing import (
    Table,
    TableEncoder,
    TableReader,
    group_rows,
    resolve_ignored_columns,
)
from skprior.preprocessing._description import describe_columns
from skprior.training import Rows


class TableEstimator(TableParameters, Storable, UncertaintyEstimator):
    """A task and a model each supply a few steps."""

    _fitted_types: ClassVar[dict[str, Any]] = {
        "_reader": TableReader,
        "_encoder": TableEncoder,
        "_guard": Guard,
    }
    # Of the features and the targets in training.
    _precision: ClassVar[type[np.floating]] = np.float32

    _reader: TableReader
    _encoder: TableEncoder
    _guard: Guard

    # What a task supplies.

    @abstractmethod
    def _fit_targets(self, y: NDArray, classes: ArrayLike | None) -> None:
        """Learn how to encode the targets."""

    @abstractmethod
    def _encode_targets(self, y: NDArray, name: str = "y") -> Tensor: ...

    @abstractmethod
    def _strata(self, y: NDArray) -> tuple[NDArray[np.intp], int]:
        """What hold-outs should balance, and how many kinds there can be."""

    @abstractmethod
    def _target_summary(self, targets: NDArray) -> NDArray[np.float32]:
        """A few standardised columns, whose means describe a category."""

    def _in_users_units(self, distribution: Any) -> Any:
        return distribution

    # What a model supplies.

    @abstractmethod
    def _predict_features(self, features: Tensor) -> Any:
        """The guarded distribution of the class codes or the standardised targets."""

    @abstractmethod
    def _rows_per_distribution(self) -> int:
        """How many rows to answer at a time."""

    # Fitting.

    def _start(self, data: FitInput, classes: ArrayLike | None = None) -> None:
        self._seed, self._reader = self._draw_seed(), data.reader
        ignored = resolve_ignored_columns(self.ood_ignore, data.reader)
        self._fit_targets(data.y, classes)
        summary = self._target_summary(self._encode_targets(data.y).numpy())
        self._encoder = TableEncoder.fit(
            data.reader, data.X, ignored, summary, has_curves=not self._has_users_model()
        )

    def _group(self, data: FitInput) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """Each row's group, and each group's key."""
        strata, n_strata = self._strata(data.y)
        identity = strata if n_strata > 1 else data.y
        return group_rows(data.X, identity, data.groups, self._encoder.scaler, self._seed)

    def _encoded(
        self, data: FitInput, groups: NDArray, keys: NDArray, rng: np.random.Generator
    ) -> tuple[TableEncoder, Rows]:
        """The encoder with these rows' mean targets, and the rows to train on."""
        targets, weights = self._encode_targets(data.y), data.weights / data.weights.max()
        summary = self._target_summary(targets.numpy())
        encoder, features = self._encoder.learn(
            data.X, summary, weights, keys[groups], rng, self._precision
        )
        return encoder, Rows(features, targets, torch.from_numpy(weights), torch.from_numpy(groups))

    def _fit_familiarity(self, rows: Rows, rng: np.random.Generator) -> Familiarity | None:
        counted, groups = self._encoder.counted_features, rows.groups.numpy()
        if shape := self._reader.image_shape:
            return Familiarity.of_images(rows.features, shape, rows.strata, groups, rng)
        if not counted.any():
            return None
        return Familiarity.fit(rows.features, counted, rows.strata, groups, rng)

    def _guard_of_inputs(self, familiarity: Familiarity | None) -> Guard:
        if not self.ood_guard:
            return Guard()
        return Guard(familiarity, doubts_unknowns=True)

    # Predicting.

    @property
    def column_kinds_(self) -> dict[str | int, str]:
        """What ``fit`` took each column to hold, by its name or else its position."""
        check_is_fitted(self)
        return describe_columns(self._reader, self._encoder)

    def _blocks(self, X: ArrayLike) -> Blocks:
        return self._by_block(X, self._predict)

    def _by_block(self, X: ArrayLike, predict: Callable[[Table], Any]) -> Blocks:
        table = check_predict_input(self, X)
        size, parts = self._rows_per_distribution(), self._reader.read_in_parts(table)
        encoded = (predict(block) for part in parts for block in in_blocks(part, size))
        return Blocks(table.shape[0], map(self._in_users_units, encoded))

    def _precision_for(self, block: Table) -> type[np.floating]:
        return self._reader.precision_for(block)

    @torch.inference_mode()
    def _predict(self, block: Table) -> Any:
        encoder, predict = self._encoder, self._predict_features
        features, n_surprises = encoder.transform(block, self._precision_for(block))
        if not self._guard.doubts_unknowns:
            return predict(features)
        return allow_for_unknowns(predict, encoder, block, features, n_surprises)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
