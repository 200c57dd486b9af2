"""Which rows each member trains on, and which it is judged on."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Split:
    """Row positions for each member. ``held_out`` is empty if nothing is held out."""

    trained_on: list[NDArray[np.intp]]
    held_out: list[NDArray[np.intp]]

    @classmethod
    def shared(cls, n_members: int, n_train: int, n_held_out: int) -> Split:
        """All members train on the first rows, and are judged on any that follow."""
        held_out = [n_train + np.arange(n_held_out)] * n_members if n_held_out else []
        return cls([np.arange(n_train)] * n_members, held_out)

    def bootstrapped(self, rng: np.random.Generator) -> Split:
        """Each member's training rows, drawn again with replacement."""
        return Split([rng.choice(rows, len(rows)) for rows in self.trained_on], self.held_out)


def split_rows(
    n_members: int, fraction: float, strata: NDArray, groups: NDArray, rng: np.random.Generator
) -> Split:
    """Give each member its own ``fraction`` of the groups to hold out.

    The groups are dealt into blocks, and each member holds out two neighbours on a ring of them.
    So an ensemble trains on every row, and yet each held-out row is new to a pair of members,
    which shows how much averaging helps.
    """
    _, first_rows = np.unique(groups, return_index=True)
    if len(first_rows) < 2:
        raise ValueError(
            "Holding rows out needs at least 2 groups; got 1. Pass X_val and y_val, or set "
            "early_stopping=False."
        )
    stratum = strata[first_rows]
    # A class with one group cannot spare it.
    dealt = np.flatnonzero(np.bincount(stratum)[stratum] > 1)
    if len(dealt) < 2:
        dealt = np.arange(len(first_rows))
    dealt = dealt[np.lexsort([rng.random(len(dealt)), stratum[dealt]])]

    n_blocks = min(round(2 / fraction), len(dealt))
    # Even blocks first, so that the few rows of a rare class do not land on neighbours.
    order = np.append(np.arange(0, n_blocks, 2), np.arange(1, n_blocks, 2))
    block_of_group = np.full(len(first_rows), -1)
    block_of_group[dealt] = np.resize(order, len(dealt))
    block = block_of_group[groups]

    ring = min(max(n_members, 2), n_blocks)
    width = 2 if n_blocks >= min(8, round(2 / fraction)) else 1
    masks = [np.isin(block, (member + np.arange(width)) % ring) for member in range(n_members)]
    return Split(
        [np.flatnonzero(~mask) for mask in masks], [np.flatnonzero(mask) for mask in masks]
    )
