"""Setting rows aside from an estimator, whatever form of X it takes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.utils import _safe_indexing, indexable

from skprior._checks import check_weights, count_rows
from skprior._types import Positions
from skprior.estimators._base import TableEstimator
from skprior.estimators._input import check_groups, check_targets
from skprior.preprocessing import Table, TableReader, checked, find_originals, join_groups

# These are passed whole, even if they have as many rows as X.
_OTHER_TABLES = ("X_ood", "X_val", "y_val", "X_unlabeled")
# A row with more copies than each of these is a common input, which new rows will repeat too.
_COMMON_SHARE, _COMMON_COPIES, _COMMON_TIMES_USUAL = 0.01, 10, 4


@dataclass(frozen=True)
class FitRows:
    """The arguments of a meta-estimator's ``fit``.

    Attributes
    ----------
    X, y
        For the estimator.
    outcomes : ndarray
        y as an array, or zeros if there is none.
    class_codes, group_hashes : ndarray of shape (n_rows,), or None
    counted : ndarray
        Positions of the rows that have weight.
    is_table : bool
        Whether X goes as it is to an estimator of tables. A bad cell is then refused here, before
        any training and by its row in the whole of X.
    """

    X: Any
    y: Any
    outcomes: NDArray
    class_codes: Positions | None
    group_hashes: NDArray[np.float64] | None
    counted: Positions
    is_table: bool

    @classmethod
    def check(
        cls, owner: Any, X: Any, y: Any, sample_weight: ArrayLike | None, groups: ArrayLike | None
    ) -> Self:
        """For ``owner``, whose ``estimator`` is to be fitted."""
        n_rows = count_rows(X)
        outcomes = np.zeros(n_rows) if y is None else check_targets(owner, y, n_rows)
        return cls(
            indexable(X)[0],
            y if y is None or nw.dependencies.is_into_dataframe(y) else outcomes,
            outcomes,
            np.unique(outcomes, return_inverse=True)[1] if is_classifier(owner) else None,
            None if groups is None else check_groups(groups, n_rows),
            np.flatnonzero(check_weights(sample_weight, n_rows)),
            isinstance(owner.estimator, TableEstimator),
        )

    @cached_property
    def groups(self) -> NDArray:
        """A number for each row, shared with the rest of the user's group and with its copies."""
        identity = self.outcomes if self.class_codes is None else self.class_codes
        table = _read(self.X, self.is_table).only(self.counted)
        first = find_originals(table, identity[self.counted])
        copies = np.bincount(first)
        usual = _COMMON_TIMES_USUAL * np.median(copies[copies > 0])
        is_copy = copies[first] <= max(_COMMON_SHARE * len(first), _COMMON_COPIES, usual)
        originals = np.arange(len(identity))
        originals[self.counted[is_copy]] = self.counted[first[is_copy]]
        return join_groups(originals, self.group_hashes)

    def split(
        self, fraction: float, rng: np.random.Generator, trains_every_class: bool
    ) -> tuple[Positions, Positions]:
        """The rows to train on, and those of a random ``fraction`` of the groups."""
        names, groups = np.unique(self.groups[self.counted], return_inverse=True)
        n_held = min(max(round(fraction * len(names)), 1), len(names) - 1)
        is_held = rng.permutation(len(names))[groups] < n_held
        if trains_every_class and self.class_codes is not None:
            classes = self.class_codes[self.counted]
            for absent in np.setdiff1d(classes, classes[~is_held]):
                is_held[groups == groups[np.argmax(classes == absent)]] = False
        if not is_held.any():
            raise ValueError(
                f"No rows can be spared for calibration; got n_samples={len(groups)}, in "
                f"{len(names)} groups."
            )
        return self.counted[~is_held], self.counted[is_held]

    def inputs(self, rows: Positions) -> Any:
        """Those rows of X."""
        return self.X if len(rows) == len(self.outcomes) else _safe_indexing(self.X, rows)

    def fit(self, estimator: Any, rows: Positions, arguments: dict[str, Any]) -> Any:
        """Fit it on these rows."""
        own, n_rows = dict(arguments), len(self.outcomes)
        for name, value in arguments.items():
            is_array = isinstance(value, list | tuple) or hasattr(value, "__array__")
            if is_array and not name.endswith(_OTHER_TABLES) and count_rows(value) == n_rows:
                own[name] = _safe_indexing(indexable(value)[0], rows)
        y = None if self.y is None else _safe_indexing(self.y, rows)
        return estimator.fit(self.inputs(rows), y, **own)


def _read(X: Any, is_table: bool) -> Table:
    """X's cells. Those that only a pipeline's earlier steps can read are compared as text."""
    if sparse.issparse(X):
        return Table.of_numbers(X)
    names = list(map(str, X.columns)) if nw.dependencies.is_into_dataframe(X) else None
    if names is None:
        X = np.asanyarray(X, dtype=object if isinstance(X, list) else None)
        X = X.reshape(len(X), -1)
    try:
        table = checked(X)
        return TableReader.fit(table, names, finds_identifiers=True).read(table)
    except (TypeError, ValueError):
        if is_table:
            raise
    return Table(np.empty((len(X), 0)), np.frompyfunc(str, 1, 1)(np.asarray(X)))
