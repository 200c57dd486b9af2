"""Columns of labels to indicators, and to each label's mean target."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from skprior.preprocessing._distinct import numbered
from skprior.preprocessing._interactions import slopes_differ
from skprior.preprocessing._means import Evidence

# A column is open if at least this share of rows, and this many labels, were new when they came.
_OPEN_SHARE = 0.01
_OPEN_LABELS = 5
_SHARE_ALONE_OF_IDS = 0.9
# A column with more labels than this also gets their mean targets.
_FEW_LABELS = 16
_MOST_INDICATORS = 16
_ROWS_FOR_AN_INDICATOR = 3
_ROWS_FOR_BOTH = 100
# More indicators mostly add noise, so only labels that change a number's effect get these.
_MOST_FOR_SLOPES = 128
_ROWS_FOR_A_SLOPE = 10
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
        Those with indicators first. A column of ids lacks those that came only once.
    counts : ndarray of shape (n_labels,)
        How often training has met each.
    n_indicators : int
        How many of the first labels have a feature of their own.
    means : ndarray of shape (n_labels + 1, n_means)
        For each label, its mean targets and how many rows back them. The last row is zeros.
    is_open : bool
        Whether new labels are to be expected.
    holds_ids : bool
        Whether nearly every row had a label of its own.
    """

    labels: tuple[str, ...]
    counts: NDArray[np.intp]
    n_indicators: int
    means: NDArray[np.float64]
    is_open: bool
    holds_ids: bool

    @classmethod
    def fit(cls, column: NDArray[np.object_], is_original: NDArray, n_targets: int) -> Categories:
        """Choose the features. `learn` then fills in the labels' means.

        ``is_original`` marks one of each set of equal rows, since a copy repeats even an id.
        """
        distinct, codes = numbered(column.tolist())
        labels = np.array(distinct, object)
        counts, of_originals = np.bincount(codes), np.bincount(codes[is_original])
        is_open = keeps_meeting_new(codes[is_original])
        holds_ids = is_open and np.mean(of_originals[codes] == 1) > _SHARE_ALONE_OF_IDS
        order = np.lexsort([labels, -counts])
        if holds_ids:
            order = order[of_originals[order] > 1]
        has_means = len(order) > _FEW_LABELS
        is_common = counts[order] >= (_ROWS_FOR_BOTH if has_means else _ROWS_FOR_AN_INDICATOR)
        return cls(
            tuple(labels[order]),
            counts=counts[order],
            n_indicators=min(int(is_common.sum()), _MOST_INDICATORS),
            means=np.zeros((len(order) + 1, n_targets + 1 if has_means else 0)),
            is_open=is_open,
            holds_ids=bool(holds_ids),
        )

    def suited_to(
        self, column: NDArray[np.object_], numbers: NDArray, targets: NDArray
    ) -> Categories:
        """With more indicators, if these rows show that each label needs slopes of its own."""
        if not self.means.size:
            return self
        codes = self.codes(column)
        known = codes >= 0
        if not slopes_differ(codes[known], numbers[known], targets[known]):
            return self
        return self._for_slopes(codes[known])

    def _for_slopes(self, codes: NDArray[np.intp]) -> Categories:
        n_common = int((np.bincount(codes) >= _ROWS_FOR_A_SLOPE).sum())
        return replace(self, n_indicators=max(self.n_indicators, min(n_common, _MOST_FOR_SLOPES)))

    def extended(
        self, column: NDArray[np.object_], is_original: NDArray, n_targets: int
    ) -> Categories:
        """Also knowing the labels of more rows. Any new indicators and means follow the old."""
        later = self.fit(column, is_original, n_targets)
        if self.holds_ids and not later.is_open and len(column) < _ROWS_FOR_BOTH:
            return self  # too few rows to show that these are ids as well
        most_indicators = _MOST_INDICATORS
        if self.n_indicators > _MOST_INDICATORS:
            codes = later.codes(column)
            later, most_indicators = later._for_slopes(codes[codes >= 0]), _MOST_FOR_SLOPES
        with_indicators = dict.fromkeys(
            self.labels[: self.n_indicators] + later.labels[: later.n_indicators]
        )
        labels = tuple(with_indicators | dict.fromkeys(self.labels + later.labels))
        means = self.means[[*self._exact_codes(labels), -1]]
        if len(labels) > _FEW_LABELS and not means.size:
            means = np.zeros((len(means), n_targets + 1))
        has_many_new = len(labels) - len(self.labels) >= _OPEN_LABELS or later.holds_ids
        return replace(
            self,
            labels=labels,
            counts=self._counts_of(labels) + later._counts_of(labels),
            n_indicators=min(len(with_indicators), most_indicators),
            means=means,
            is_open=self.is_open or (later.is_open and has_many_new),
        )

    def learn(
        self, column: NDArray[np.object_], evidence: Evidence, rng: np.random.Generator
    ) -> tuple[Categories, NDArray]:
        """With the means of all the rows; and each row's, taken from the other folds alone."""
        codes, (n_codes, width) = self.codes(column), self.means.shape
        for_rows = evidence.out_of_fold(
            width, lambda others, own: evidence.means(codes, n_codes, others)[codes[own]]
        )
        if not width:
            return self, for_rows
        if self.is_open:
            for_rows[(rng.random(len(codes)) < _POSING_AS_NEW) & (codes >= self.n_indicators)] = 0
        return replace(self, means=evidence.updated(self.means, codes)), for_rows

    def codes(self, column: NDArray[np.object_]) -> NDArray[np.intp]:
        """Where new labels are not expected, one that differs only in letter case is not new."""
        codes = self._exact_codes(column.tolist())
        if not self.is_open and (is_new := codes < 0).any():
            codes[is_new] = [self._in_any_case.get(own.casefold(), -1) for own in column[is_new]]
        return codes

    def indicators(self, codes: NDArray[np.intp]) -> NDArray:
        """A label that was not to be expected is a blend of the known ones."""
        indicators = codes[:, None] == np.arange(self.n_indicators)
        if self.is_open or (codes >= 0).all():
            return indicators
        shares = self.counts[: self.n_indicators] / self.counts.sum()
        return np.where(codes[:, None] < 0, shares, indicators)

    def _counts_of(self, labels: tuple[str, ...]) -> NDArray[np.intp]:
        return np.append(self.counts, 0)[self._exact_codes(labels)]

    def _exact_codes(self, labels: Sequence[str]) -> NDArray[np.intp]:
        return np.fromiter(map(self._codes.get, labels, repeat(-1)), np.intp, len(labels))

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {label: code for code, label in enumerate(self.labels)}

    @cached_property
    def _in_any_case(self) -> dict[str, int]:
        """Empty if training had two labels that differ only in case, which then may matter."""
        codes = {label.casefold(): code for label, code in self._codes.items()}
        return codes if len(codes) == len(self.labels) else {}
