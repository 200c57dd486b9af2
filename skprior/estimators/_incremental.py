"""Whether a call to ``fit`` or ``partial_fit`` starts afresh or resumes, and on which rows."""

from __future__ import annotations

from abc import abstractmethod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skprior.estimators._budget import Progress
from skprior.estimators._input import FitArguments, FitInput, check_fit_input
from skprior.estimators._resuming import fixed_settings
from skprior.estimators._stream import Stream
from skprior.estimators._supervised import SupervisedNetwork


class IncrementalNetwork(SupervisedNetwork):
    """Each task wraps `_partial_fit`, since a classifier's also takes the classes."""

    n_samples_seen_: int
    _stream: Stream | None = None
    _never_stored = ("_stream",)

    @abstractmethod
    def _targets_suit(self, y: NDArray) -> bool:
        """Whether training can resume on these targets, or would do better to start afresh."""

    @abstractmethod
    def _check_same_targets(self, y: NDArray, classes: ArrayLike | None) -> ArrayLike | None:
        """Refuse a chunk of another kind of targets, and give the classes if there are any."""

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
        X : array-like, sparse matrix or data frame of shape (n_rows, n_features), or images
            Numbers in any units, categories, text labels and dates. Cells may be missing. Images
            are (n_rows, height, width), with any channels last or second, and need a ``backbone``.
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

    def _changed_settings(self, data: FitInput) -> list[str]:
        now = fixed_settings(self, data)
        return [name for name, value in self._settings.items() if now[name] != value]
