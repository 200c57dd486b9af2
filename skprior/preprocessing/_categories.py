"""Columns of labels to indicators, and to each label's mean target."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from skprior.preprocessing._means import PRIOR_ROWS, out_of_fold, target_means

# A column is open if at least this share of rows, and this many labels, were new when they came.
_OPEN_SHARE = 0.01
_OPEN_LABELS = 5
_SHARE_ALONE_OF_IDS = 0.9
# A column with more labels than this also gets their mean targets.
_FEW_LABELS = 16
_MOST_INDICATORS = 16
_ROWS_FOR_AN_INDICATOR = 3
_ROWS_FOR_BOTH = 100
# In an open column, this share of training rows pose as new, to show what a new label is worth.
_POSING_AS_NEW = 0.05


def keeps_meeting_new(values: NDArray) -> bool:
    """Whether new values should be expected: many came only once, or only in the last rows."""
    _, first, counts = np.unique(values, return_index=True, return_counts=True)
    n_rows = len(values)
    new = [(counts[counts == 1], n_rows), (counts[first >= 0.75 * n_rows], 0.25 * n_rows)]
    return any(len(own) >= _OPEN_LABELS and own.sum() >= _OPEN_SHARE * of for own, of in new)


@dataclass(frozen=True)
class Categories:
    """One column's labels. A label's code is its position, and an unknown label's is -1.

    Attributes
    ----------
    labels : tuple of str
        The most common first. A column of ids lacks those that came only once.
    n_indicators : int
        How many of the first labels have a feature of their own.
    means : ndarray of shape (n_labels + 1, n_means)
        For each label, its mean targets and how many rows back them. The last row is zeros.
    is_open : bool
        Whether new labels are to be expected.
    chance_of_new : float
        That an ordinary row has an unknown label: the share of rows whose label came only once.
    """

    labels: tuple[str, ...]
    n_indicators: int
    means: NDArray[np.float64]
    is_open: bool
    chance_of_new: float

    @classmethod
    def fit(cls, column: NDArray[np.object_], n_targets: int) -> Categories:
        """Choose the features. `learn` then fills in the labels' means."""
        labels, codes = _factorise(column)
        counts, is_open = np.bincount(codes), keeps_meeting_new(codes)
        alone = float(np.mean(counts[codes] == 1))
        are_ids = is_open and alone > _SHARE_ALONE_OF_IDS
        order = np.lexsort([labels, -counts])[: np.count_nonzero(counts > are_ids)]
        has_means = len(order) > _FEW_LABELS
        n_common = np.count_nonzero(
            counts >= (_ROWS_FOR_BOTH if has_means else _ROWS_FOR_AN_INDICATOR)
        )
        means = np.zeros((len(order) + 1, has_means * (n_targets + 1)))
        n_indicators = min(int(n_common), _MOST_INDICATORS)
        return cls(tuple(labels[order]), n_indicators, means, is_open, alone)

    def extended(self, column: NDArray[np.object_]) -> Categories:
        """Also knowing the labels of more rows. The features stay the same."""
        later = self.fit(column, 0)
        new = [label for label in later.labels if label not in self._codes]
        means = np.pad(self.means, [(0, len(new)), (0, 0)])
        is_open = self.is_open or (later.is_open and len(new) >= _OPEN_LABELS)
        return replace(self, labels=(*self.labels, *new), means=means, is_open=is_open)

    def learn(
        self,
        column: NDArray[np.object_],
        targets: NDArray,
        folds: NDArray,
        rng: np.random.Generator,
    ) -> tuple[Categories, NDArray]:
        """With the means of ``targets``; and each row's, taken from the other folds alone."""
        codes = self.codes(column)

        def encode(others: NDArray, own: NDArray) -> NDArray:
            return self._means(codes[others], targets[others])[codes[own]]

        for_rows = out_of_fold(folds, self.means.shape[1], encode)
        if not for_rows.size:
            return self, for_rows
        if self.is_open:
            for_rows[(rng.random(len(codes)) < _POSING_AS_NEW) & (codes >= self.n_indicators)] = 0
        means = self._means(codes, targets)
        return replace(self, means=np.where(means[:, -1:] > 0, means, self.means)), for_rows

    def codes(self, column: NDArray[np.object_]) -> NDArray[np.intp]:
        return np.fromiter(map(self._codes.get, column.tolist(), repeat(-1)), np.intp, len(column))

    def indicators(self, codes: NDArray[np.intp]) -> NDArray[np.bool_]:
        return codes[:, None] == np.arange(self.n_indicators)

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {label: code for code, label in enumerate(self.labels)}

    def _means(self, codes: NDArray[np.intp], targets: NDArray) -> NDArray[np.float64]:
        counts = np.bincount(codes[codes >= 0], minlength=len(self.means))
        backing = counts / (counts + PRIOR_ROWS)
        return np.column_stack([target_means(codes, len(self.means), targets), backing])


def _factorise(column: NDArray[np.object_]) -> tuple[NDArray[np.object_], NDArray[np.intp]]:
    """As ``np.unique`` with its inverse, without sorting every row's text."""
    cells = column.tolist()
    code_of = {label: code for code, label in enumerate(dict.fromkeys(cells))}
    return np.array(list(code_of), object), np.fromiter(map(code_of.get, cells), np.intp)
