"""The public methods of a network on a table, whatever its head and loss."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags
from torch import Tensor

from skprior.estimators._contract import UncertaintyEstimator
from skprior.estimators._fitting import NetworkFitting
from skprior.estimators._input import FitArguments, FitInput, check_fit_input, check_predict_input
from skprior.estimators._parameters import Progress
from skprior.estimators._stream import Stream
from skprior.nn._tiles import in_blocks
from skprior.persistence import Storable
from skprior.preprocessing import Table

# A distribution is small beside a network's activations, so it can take more rows at a time.
_NETWORK_BLOCKS_PER_DISTRIBUTION = 4


class NetworkEstimator(NetworkFitting, Storable, UncertaintyEstimator):
    """Table, preprocessing, backbone, head, distribution. A method supplies its head and loss."""

    _stream: Stream | None = None
    _never_stored = ("_stream",)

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
        X : array-like, sparse matrix or data frame of shape (n_rows, n_features)
            Numbers in any units, categories, text labels and dates. Cells may be missing.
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
        with self._all_or_nothing():
            given = FitArguments(X, y, sample_weight, groups, X_val, y_val, X_ood)
            is_warm = self.warm_start and hasattr(self, "_network")
            data = check_fit_input(self, given, self._reader if is_warm else None)
            n_rows = len(data.y)
            if is_warm and self._can_resume(data):
                self._fit(data, Progress(n_new=n_rows, n_at_hand=n_rows, n_seen=n_rows))
            else:
                self._fit(check_fit_input(self, given, None) if is_warm else data, None)
            self.n_samples_seen_, self._stream = n_rows, None
        return self

    def _can_resume(self, data: FitInput) -> bool:
        return (
            not self._changed_settings(data)
            and self._targets_suit(data.y)
            and self._encoder.scaler.suits(data.X)
        )

    def _partial_fit(self, given: FitArguments, classes: ArrayLike | None = None) -> Self:
        with self._all_or_nothing():
            n_before = getattr(self, "n_samples_seen_", 0)
            chunk = check_fit_input(self, given, self._reader if n_before else None)
            if n_before:
                classes = self._check_same_targets(chunk.y, classes)
                if changed := self._changed_settings(chunk):
                    raise ValueError(
                        f"partial_fit cannot go on, because {changed[0]} is not as it was when "
                        "training began. Keep it the same, or call fit."
                    )
            stream = self._stream or Stream(n_before)
            rows, n_new = stream.followed_by(chunk), len(chunk.y)
            n_seen = self.n_samples_seen_ = n_before + n_new

            starts_afresh = stream.is_outgrown_by(n_new)
            progress = Progress(n_new, len(rows.y), n_seen, n_gone=stream.n_before)
            self._fit(rows, None if starts_afresh else progress, classes)
            rng = np.random.default_rng([self._seed, n_seen])
            self._stream = stream.after(rows, starts_afresh, rng)
        return self

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        before = vars(self).copy()
        try:
            self._check_parameters()
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def predict_distribution(self, X: ArrayLike) -> Any:
        """Predict a distribution over distributions for each row, in one forward pass.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_rows, n_features)

        Returns
        -------
        skprior.distributions.Distribution
        """
        table = check_predict_input(self, X)
        return self._predict(self._reader.read(table))

    def _distributions_by_block(self, X: ArrayLike) -> tuple[int, Iterator[Any]]:
        table = check_predict_input(self, X)
        size = _NETWORK_BLOCKS_PER_DISTRIBUTION * self._network.block_rows
        parts = self._reader.read_in_parts(table)
        return table.shape[0], (self._predict(b) for part in parts for b in in_blocks(part, size))

    @torch.inference_mode()
    def _predict(self, table: Table) -> Any:
        blocks = map(self._forward, in_blocks(table, self._network.block_rows))
        outputs, prior_weights = zip(*blocks, strict=True)
        return self._distribution(self._network.join(outputs), np.concatenate(prior_weights))

    def _forward(self, block: Table) -> tuple[Tensor, NDArray]:
        """The network's outputs for one block of rows, and the prior's weight."""
        # float32 sums depend on the batch, so only input that is float32 anyway takes that speed.
        dtype = np.float32 if block.numbers.dtype == np.float32 else np.float64
        features, surprises = self._encoder.transform(block, dtype)
        hidden, outputs = self._network.activations(features)
        return outputs, self._guard.prior_weight(features, surprises, hidden, outputs)

    def _distribution(self, outputs: Tensor, prior_weight: NDArray) -> Any:
        return self._network.distribution(outputs, prior_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
