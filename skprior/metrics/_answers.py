"""What an estimator says of each row, and how that fares against the row's outcome."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skprior._checks import check_number, count_rows
from skprior._types import Floats
from skprior.distributions import ClassDistribution, TransformedDistribution
from skprior.inspection import blocks_of, unwrap
from skprior.metrics._arrays import as_labels, as_targets, check_meets_classes
from skprior.metrics._ranking import Ranking, check_ranking, rank

# What a label that training never met costs: scikit-learn's log loss for a probability of zero.
_UNSEEN_LABEL_LOSS = -np.log(np.finfo(np.float64).eps)

Columns = dict[str, NDArray]


@dataclass(frozen=True)
class Settings:
    """How rows are ranked, and which intervals are judged.

    An ``uncertainty`` of None means a Deferrer's own, and else ``"auto"``.
    """

    uncertainty: Ranking | None = None
    confidence_level: float = 0.9

    def __post_init__(self) -> None:
        if self.uncertainty is not None:
            check_ranking(self.uncertainty)
        check_number("confidence_level", self.confidence_level, below=1)


class Answers:
    """An estimator's distributions for X, to be read once, by `columns`.

    Each column is a property of `_Block`, with a value for each row. Only the columns are kept,
    since the distributions of a long table can be far larger than it.
    """

    def __init__(self, estimator: Any, X: Any, y: ArrayLike | None, settings: Settings) -> None:
        estimator, X = unwrap(estimator, X)
        self.deferrer = estimator if hasattr(estimator, "defer") else None
        self.confidence_level = settings.confidence_level
        by_default: Ranking = estimator.uncertainty_ if self.deferrer else "auto"
        self.uncertainty = settings.uncertainty or by_default
        first, (_, self._distributions) = blocks_of(estimator, X).peek()
        self.has_moments = not isinstance(first, TransformedDistribution)
        self.classes = estimator.classes_ if isinstance(first, ClassDistribution) else None
        self.y = None if y is None else self._read(y, first, count_rows(X))

    def columns(self, names: Collection[str], rows: NDArray[np.bool_] | None = None) -> Columns:
        """For all the rows, or those of a mask."""
        parts = [[getattr(block, name) for name in names] for block in self._blocks(rows)]
        return dict(zip(names, map(np.concatenate, zip(*parts, strict=True)), strict=True))

    def _blocks(self, rows: NDArray[np.bool_] | None) -> Iterator[_Block]:
        kind, start = _TargetBlock if self.classes is None else _ClassBlock, 0
        for distribution in self._distributions:
            own = np.arange(start, start + len(distribution))
            start += len(distribution)
            if rows is not None and not rows[own].all():
                distribution, own = distribution[rows[own]], own[rows[own]]
            y: Any = None if self.y is None else self.y[own]
            if len(own):
                yield kind(distribution, y, self)

    def _read(self, y: ArrayLike, first: Any, n_rows: int) -> NDArray:
        """Targets as columns, or classes as positions, where an unknown class is -1."""
        if self.classes is None:
            outcomes: NDArray = as_targets(y, "y")
            if outcomes.shape[1] != first._n_outputs:
                raise ValueError(f"y must have {first._n_outputs} targets; got {np.shape(y)}.")
        else:
            labels, present = as_labels(y, "y")
            check_meets_classes(present, self.classes.tolist(), "y")
            position = dict.fromkeys(present, -1) | {c: n for n, c in enumerate(self.classes)}
            outcomes = np.fromiter(map(position.get, labels.tolist()), np.intp, len(labels))
        if len(outcomes) != n_rows:
            raise ValueError(f"X has {n_rows} rows, and y has {len(outcomes)}.")
        return outcomes


def predict_ranking(estimator: Any, X: Any, uncertainty: Ranking) -> Floats:
    """`rank` for every row of X."""
    return Answers(estimator, X, None, Settings(uncertainty)).columns(["ranking"])["ranking"]


def point_prediction(distribution: Any) -> Floats:
    """What a regressor's ``predict`` gives, even behind a transform that leaves it no mean."""
    if not isinstance(distribution, TransformedDistribution):
        return distribution.mean
    inner = point_prediction(distribution.base)
    return distribution.mapping.outward(inner.reshape(len(inner), -1)).reshape(inner.shape)


def knowledge_share(distribution: Any) -> Floats:
    """Of each target's variance, on the model's own scale. Its shape is (n_rows, n_outputs)."""
    while isinstance(distribution, TransformedDistribution):  # only its base has variances
        distribution = distribution.base
    variances = distribution.uncertainty("variance")
    return (variances.knowledge / variances.total).reshape(len(distribution), -1)


@dataclass
class _Block:
    distribution: Any
    y: NDArray
    whole: Answers

    def __post_init__(self) -> None:
        # Several columns read each measure, and an ensemble's entropies are costly.
        self._split = cache(self.distribution.uncertainty)

    @property
    def ranking(self) -> Floats:
        return rank(self.distribution, self._split, self.whole.uncertainty)

    @property
    def is_deferred(self) -> NDArray[np.bool_]:
        deferrer: Any = self.whole.deferrer
        return rank(self.distribution, self._split, deferrer.uncertainty_) > deferrer.threshold_

    @property
    def total_entropy(self) -> Floats:
        return self._split("entropy").total

    @property
    def data_entropy(self) -> Floats:
        return self._split("entropy").data

    @property
    def mutual_information(self) -> Floats:
        return self._split("entropy").knowledge


class _ClassBlock(_Block):
    @property
    def predicted(self) -> NDArray[np.intp]:
        return self.proba.argmax(axis=1)

    @property
    def knowledge_share(self) -> Floats:
        return self.mutual_information / self.total_entropy.clip(1e-300)

    @property
    def is_right(self) -> NDArray[np.bool_]:
        return self.predicted == self.y

    @property
    def confidence(self) -> Floats:
        return self.proba.max(axis=1)

    @property
    def is_positive(self) -> NDArray[np.bool_]:
        return self.y == 1

    @property
    def positive_proba(self) -> Floats:
        return self.proba[:, 1]

    @property
    def nll(self) -> Floats:
        losses = -self.distribution.log_proba[np.arange(len(self.y)), self.y]
        return np.where(self.y < 0, _UNSEEN_LABEL_LOSS, losses)

    @cached_property
    def proba(self) -> Floats:
        return self.distribution.proba


class _TargetBlock(_Block):
    """What is particular to a target has an axis for the targets, even if there is one."""

    @property
    def predicted(self) -> Floats:
        return self._by_target(point_prediction(self.distribution))

    @property
    def nll(self) -> Floats:
        return -self.distribution.logpdf(self.y)

    @property
    def knowledge_share(self) -> Floats:
        return knowledge_share(self.distribution).mean(axis=1)

    @property
    def nll_if_any(self) -> Floats:
        """NaN for an outcome that a target transform leaves with no density."""
        return -self.distribution._logpdf_or_nan(self.y)

    @property
    def crps(self) -> Floats:
        return self._by_target(self.distribution.crps(self.y))

    @property
    def cdf(self) -> Floats:
        return self._by_target(self.distribution.cdf(self.y))

    @property
    def interval(self) -> Floats:
        ends = self.distribution.interval(self.whole.confidence_level)
        return ends.reshape(len(ends), -1, 2)

    @property
    def total_variance(self) -> Floats:
        return self._by_target(self._split("variance").total)

    @property
    def data_variance(self) -> Floats:
        return self._by_target(self._split("variance").data)

    @property
    def knowledge_variance(self) -> Floats:
        return self._by_target(self._split("variance").knowledge)

    def _by_target(self, values: Floats) -> Floats:
        return values.reshape(len(values), -1)
