"""Checking the arguments of ``fit``."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skprior._checks import check_weights
from skprior._types import Positions
from skprior.estimators._input import check_groups, check_targets
from skprior.relevance._mismatches import check_can_mismatch, section_codes
from skprior.relevance._pairs import Pairs
from skprior.relevance._terms import Documents

# Of the largest. Much less would round to nothing in float32.
_LEAST_WEIGHT = 1e-12


@dataclass(frozen=True)
class Examples:
    """The rows given to ``fit``, each with a label, a weight, a group and a section."""

    pairs: Pairs
    labels: Positions
    weights: NDArray[np.float64]
    groups: Positions
    sections: Positions

    def __getitem__(self, rows: NDArray) -> "Examples":
        return Examples(*(own[rows] for own in vars(self).values()))

    @classmethod
    def check(
        cls,
        estimator: Any,
        cells: NDArray,
        y: ArrayLike | None,
        sample_weight: ArrayLike | None,
        groups: ArrayLike | None = None,
        sections: ArrayLike | None = None,
    ) -> "Examples":
        """Without the rows that have no weight. By default a group is a response's copies."""
        n_rows = len(cells)
        labels = np.ones(n_rows, np.intp) if y is None else check_labels(estimator, y, n_rows)
        weights = check_weights(sample_weight, n_rows)
        kept = np.flatnonzero(weights)
        pairs, labels = Pairs.of(cells[kept], merges_prompts=True), labels[kept]
        if not labels.any():
            raise ValueError("Fitting needs some relevant pairs; every y with weight is 0.")
        if labels.all():
            check_can_mismatch(pairs.prompts)
        names = pairs.responses if groups is None else check_groups(groups, n_rows)[kept]
        numbers = np.unique(names, return_inverse=True)[1]
        weights = (weights[kept] / weights.max()).clip(_LEAST_WEIGHT)
        return cls(pairs, labels, weights, numbers, section_codes(sections, n_rows)[kept])

    @property
    def matching(self) -> "Examples":
        return self[self.labels == 1]

    @property
    def has_mismatches(self) -> bool:
        return not self.labels.all()

    @property
    def documents(self) -> Documents:
        matching = self.matching
        return Documents.of(matching.pairs, matching.weights)


def check_labels(estimator: Any, y: ArrayLike, n_rows: int) -> Positions:
    """0 or 1 for each row."""
    labels = check_targets(estimator, y, n_rows)
    if others := [label for label in np.unique(labels).tolist() if label not in (0, 1)]:
        raise ValueError(f"y must be 1 for a relevant pair and 0 for any other; got {others[0]!r}.")
    return labels.astype(np.intp)


def balanced(weights: NDArray, labels: Positions) -> NDArray:
    """With the same total, of which each class has half."""
    return weights * weights.sum() / (2 * np.bincount(labels, weights)[labels])
