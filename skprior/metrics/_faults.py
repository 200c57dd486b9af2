"""What a set of predictions got wrong, and how much of that each rejected row takes away.

Rows are rejected in steps, numbered from 0. Those with the same uncertainty share a step.
"""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from skprior._types import Floats, Mask, Positions


class Faults(Protocol):
    """A loss that falls to zero as rows are rejected."""

    weights: Floats

    def best_orders(self) -> list[tuple["Faults", Floats]]:
        """Scores to reject by, of which the best is the oracle, each with the faults it removes."""

    def removed_by(self, steps: Positions) -> tuple[Floats, Floats]:
        """The loss that each step removes, and the part of it shared by two of the step's rows."""


class RowLosses:
    """A mean over rows, such as the error rate."""

    def __init__(self, losses: NDArray, weights: Floats) -> None:
        self._losses, self.weights = losses.astype(np.float64), weights

    def best_orders(self) -> list[tuple[Faults, Floats]]:
        return [(self, self._losses)]

    def removed_by(self, steps: Positions) -> tuple[Floats, Floats]:
        removed = np.bincount(steps, self.weights * self._losses) / self.weights.sum()
        return removed, np.zeros_like(removed)


class MisrankedPairs:
    """1 - AUROC: the share of pairs in which a negative row outscores a positive one.

    A tie counts half. Rejecting either row puts its pair right.
    """

    def __init__(self, is_positive: Mask, y_score: Floats, weights: Floats) -> None:
        self.weights, self._is_positive = weights, is_positive
        self._positive, self._negative = weights * is_positive, weights * ~is_positive
        self._rank = np.unique(y_score, return_inverse=True)[1]
        self._blame = self._opponents_within(np.zeros_like(self._rank))
        self._all_pairs = self._positive.sum() * self._negative.sum()

    def best_orders(self) -> list[tuple[Faults, Floats]]:
        """The rows in the most misranked pairs go first: of both classes, or of either alone."""
        orders: list[tuple[Faults, Floats]] = [(self, self._blame)]
        for side in (self._is_positive, ~self._is_positive):
            # Within one class no two rows share a pair, so their losses simply add up.
            losses = self._blame * side * self.weights.sum() / self._all_pairs
            orders += RowLosses(losses, self.weights).best_orders()
        return orders

    def removed_by(self, steps: Positions) -> tuple[Floats, Floats]:
        rows = np.flatnonzero(self._blame)
        rows = rows[np.argsort(-steps[rows])]
        pairs = _misranked_with_earlier(
            _fewest_ranks(self._rank[rows], self._is_positive[rows]),
            self._positive[rows],
            self._negative[rows],
        )
        shared = np.bincount(steps, self._positive * self._opponents_within(steps))
        removed = np.bincount(steps[rows], pairs, len(shared))
        return removed / self._all_pairs, shared / self._all_pairs

    def _opponents_within(self, steps: Positions) -> Floats:
        """For each row, the weight of the rows in its step that it is misranked against."""
        n_ranks = self._rank.max() + 1
        cells, cell = np.unique(steps * n_ranks + self._rank, return_inverse=True)
        step = cells // n_ranks
        positive, negative = np.bincount(cell, self._positive), np.bincount(cell, self._negative)
        below = _sum_of_earlier(positive, step) + positive / 2
        above = _sum_of_earlier(negative[::-1], step[::-1])[::-1] + negative / 2
        return np.where(self._is_positive, above[cell], below[cell])


def _misranked_with_earlier(rank: Positions, positive: Floats, negative: Floats) -> Floats:
    """For each row, the weight of the misranked pairs that it makes with the rows before it.

    Two ranks are ordered by the highest bit in which they differ. So one pass for each bit, over
    runs of rows that agree in the higher bits, meets every pair once: O(n log n) in all.
    """

    def pairs_in(runs: Positions, one_side: Floats, other_side: Floats) -> Floats:
        earlier_ones, earlier_others = (_sum_of_earlier(s, runs) for s in (one_side, other_side))
        return one_side * earlier_others + other_side * earlier_ones

    rows, pairs = np.arange(len(rank)), np.zeros(len(rank))
    for bit in reversed(range(int(rank.max(initial=0)).bit_length())):
        is_high = (rank >> bit & 1).astype(bool)
        pairs += pairs_in(rank >> (bit + 1), positive * ~is_high, negative * is_high)
        order = np.argsort(is_high, kind="stable")
        rows, pairs, rank = rows[order], pairs[order], rank[order]
        positive, negative = positive[order], negative[order]
    in_first_order = np.empty_like(pairs)
    in_first_order[rows] = pairs + pairs_in(rank, positive, negative) / 2
    return in_first_order


def _fewest_ranks(rank: Positions, is_positive: Mask) -> Positions:
    """Neighbouring ranks that hold only the same one class are merged, which saves bits."""
    has_positive, has_negative = (
        np.bincount(rank, side) > 0 for side in (is_positive, ~is_positive)
    )
    held = has_positive + 2 * has_negative
    return np.cumsum((np.diff(held, prepend=-1) != 0) | (held == 3))[rank]


def _sum_of_earlier(weights: NDArray, runs: Positions) -> Floats:
    """For each position, the sum of the weights before it in its run of equal ``runs``."""
    before = np.append(0.0, weights.cumsum())[:-1]
    is_first = np.diff(runs, prepend=-1) != 0
    return before - np.maximum.accumulate(before * is_first)
