"""Fitting and predicting with a network on a table, whatever its head and loss."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from skprior.estimators._contract import UncertaintyEstimator
from skprior.estimators._input import FitInput, check_fit_input, check_predict_input
from skprior.estimators._parameters import NetworkParameters
from skprior.nn import Network
from skprior.nn._tiles import in_blocks
from skprior.nn.heads import Head
from skprior.nn.losses import Loss
from skprior.ood._familiarity import Familiarity
from skprior.ood._guard import Guard
from skprior.ood._prototypes import Prototypes
from skprior.ood._synthesis import synthesise_outliers
from skprior.preprocessing import FeatureScaler, RowFeatures, encode_groups, resolve_ignored_columns
from skprior.training import Objective, Rows, Split, split_rows, train

# A distribution is small beside a network's activations, so it can take more rows at a time.
_NETWORK_BLOCKS_PER_DISTRIBUTION = 4


class NetworkEstimator(NetworkParameters, UncertaintyEstimator):
    """Table, preprocessing, backbone, head, distribution. A method supplies its head and loss."""

    # Whether rows that resemble the training outliers get the prior from the guard. A Prior
    # Network outputs it for them unaided.
    _guard_reads_network: ClassVar[bool] = False

    def fit(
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
        """Train and calibrate. If that fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Finite numbers, in any units.
        y : array-like of shape (n_rows,), or for regressors also (n_rows, n_outputs)
        sample_weight : array-like of shape (n_rows,), default=None
            Relative weights in the loss. Rows of zero weight are left out entirely.
        groups : array-like of shape (n_rows,), default=None
            Rows with one label stay together in every internal hold-out.
        X_val, y_val : array-like, default=None
            Rows to stop and calibrate on, in place of a hold-out. Use them for time-ordered data.
        X_ood : array-like of shape (n_outliers, n_features), default=None
            Real rows to be unsure about. They replace the default synthetic outliers.

        Returns
        -------
        self
        """
        before = vars(self).copy()
        try:
            self._check_parameters()
            self._fit(check_fit_input(self, X, y, sample_weight, groups, X_val, y_val, X_ood))
        except BaseException:
            self.__dict__ = before
            raise
        return self

    def predict_distribution(self, X: ArrayLike) -> Any:
        """Predict a distribution over distributions for each row, in one forward pass.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)

        Returns
        -------
        skprior.distributions.Distribution
        """
        return self._predict(check_predict_input(self, X))

    # What a task and a method supply.

    @abstractmethod
    def _fit_targets(self, y: NDArray) -> NDArray[np.intp]:
        """Learn how to encode the targets, and give the strata that hold-outs should balance."""

    @abstractmethod
    def _encode_targets(self, y: NDArray) -> Tensor: ...

    @abstractmethod
    def _make_head_and_loss(self, rows: Rows) -> tuple[Head, Loss]: ...

    def _fit_prototypes(
        self, rows: Rows, split: Split, rng: np.random.Generator
    ) -> Prototypes | None:
        """What the trained network finds familiar.

        Regressors do without: even a small share of their prior would swamp a precise prediction.
        """
        return None

    # Fitting.

    @torch.inference_mode(False)
    @torch.enable_grad()
    def _fit(self, data: FitInput) -> None:
        rng = np.random.default_rng(self.random_state)
        # Each stage has its own random stream, so switching one off leaves the others as they were.
        familiarity_rng, outlier_rng, split_rng, training_rng = map(
            np.random.default_rng, rng.integers(2**63, size=4)
        )
        ood_weight = self._outlier_weight(data.X_ood is not None)
        samplers = self._samplers(data.X_ood is not None) if ood_weight else []
        names = getattr(self, "feature_names_in_", [])
        ignored = resolve_ignored_columns(self.ood_ignore, data.X, names)

        self._scaler = FeatureScaler.fit(data.X, held_in_range=ignored)
        strata = self._fit_targets(data.y)
        groups = encode_groups(data.X, data.y, data.groups)
        rows = self._encode(data.X, data.y, data.weights, groups)
        head, loss = self._make_head_and_loss(rows)
        split = self._split(data, strata, groups, split_rng)

        familiarity = None
        if (self.ood_guard or samplers) and not ignored.all():
            familiarity = Familiarity.fit(rows.features, ~ignored, strata, groups, familiarity_rng)
        pools = [] if data.X_ood is None else [self._scaler.transform(data.X_ood, np.float32)]
        if samplers and familiarity is not None:
            pools.append(synthesise_outliers(samplers, rows.features, familiarity, outlier_rng))

        generator = torch.Generator().manual_seed(int(rng.integers(2**63)))
        backbone = self._make_backbone(len(data.X), data.X.shape[1], generator)
        self._network = Network(backbone, head, generator)
        schedule = self._make_schedule(max(map(len, split.trained_on)))
        objective, rows = Objective(head, loss, ood_weight), self._with_validation_rows(rows, data)
        rows = rows._replace(features=RowFeatures(rows.features, rows.features.shape))
        pools = [RowFeatures(pool, pool.shape) for pool in pools]
        self.history_ = train(self._network, objective, rows, pools, split, schedule, training_rng)

        self._guard = Guard()
        if self.ood_guard:
            self._guard = Guard(
                familiarity,
                None if familiarity is None else self._fit_prototypes(rows, split, familiarity_rng),
                self._network.n_members,
                trusts_network=bool(pools) and self._guard_reads_network,
            )

    def _with_validation_rows(self, rows: Rows, data: FitInput) -> Rows:
        if data.X_val is None or data.y_val is None:
            return rows
        weights = np.full(len(data.X_val), data.weights.mean())
        own_groups = len(data.X) + np.arange(len(weights))
        validation = self._encode(data.X_val, data.y_val, weights, own_groups)
        return Rows(*map(torch.cat, zip(rows, validation, strict=True)))

    def _encode(self, X: NDArray, y: NDArray, weights: NDArray, groups: NDArray) -> Rows:
        features = self._scaler.transform(X, np.float32).contiguous()  # batches pick rows
        return Rows(
            features, self._encode_targets(y), torch.from_numpy(weights), torch.from_numpy(groups)
        )

    def _split(
        self, data: FitInput, strata: NDArray, groups: NDArray, rng: np.random.Generator
    ) -> Split:
        n_members, n_rows = self._member_count(), len(data.X)
        if data.X_val is not None:
            return Split.shared(n_members, n_rows, len(data.X_val))
        if not self.early_stopping:
            return Split.shared(n_members, n_rows, 0)
        fraction = self._held_out_fraction(n_rows, n_groups=groups.max() + 1)
        return split_rows(n_members, fraction, strata, groups, rng)

    # Predicting.

    def _distributions_by_block(self, X: ArrayLike) -> tuple[int, Iterator[Any]]:
        table = check_predict_input(self, X)
        size = _NETWORK_BLOCKS_PER_DISTRIBUTION * self._network.block_rows
        return len(table), map(self._predict, in_blocks(table, size))

    @torch.inference_mode()
    def _predict(self, table: NDArray) -> Any:
        blocks = map(self._forward, in_blocks(table, self._network.block_rows))
        outputs, prior_weights = zip(*blocks, strict=True)
        return self._distribution(self._network.join(outputs), np.concatenate(prior_weights))

    def _forward(self, table: NDArray) -> tuple[Tensor, NDArray]:
        """The network's outputs for one block of rows, and the prior's weight."""
        # float32 sums depend on the batch, so only input that is float32 anyway takes that speed.
        dtype = np.float32 if table.dtype == np.float32 else np.float64
        features = self._scaler.transform(table.astype(dtype, copy=False), dtype)
        hidden, outputs = self._network.activations(features)
        return outputs, self._guard.prior_weight(features, hidden, outputs)

    def _distribution(self, outputs: Tensor, prior_weight: NDArray) -> Any:
        head = self._network.head
        return head.distribution(head(outputs.double(), self._network.widening), prior_weight)
