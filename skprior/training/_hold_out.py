"""Which rows each member trains on, and which it is judged on."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Split:
    """Row positions for each member. ``held_out`` is empty if nothing is held out."""

    trained_on: list[NDArray]
    held_out: list[NDArray]

    @property
    def most_rows(self) -> int:
        """That any member trains on, and at least 1."""
        return max(1, *map(len, self.trained_on))

    @classmethod
    def shared(cls, n_members: int, n_train: int, n_held_out: int) -> Split:
        """All members train on the first rows, and are judged on any that follow."""
        held_out = [n_train + np.arange(n_held_out)] * n_members if n_held_out else []
        return cls([_positions(n_train)] * n_members, held_out)

    @classmethod
    def at_random(cls, n_rows: int, n_held_out: int, rng: np.random.Generator) -> Split:
        """For one network."""
        held_out, trained_on = np.split(rng.permutation(_positions(n_rows)), [n_held_out])
        return cls([trained_on], [held_out] if n_held_out else [])

    def followed_by(self, other: Split, start: int) -> Split:
        """With the split of more rows, whose positions begin at ``start``."""

        def joined(own: list[NDArray], added: list[NDArray]) -> list[NDArray]:
            return list(map(np.append, own, (start + rows for rows in added))) if added else own

        return Split(
            joined(self.trained_on, other.trained_on), joined(self.held_out, other.held_out)
        )

    def shared_among(self, n_members: int) -> Split:
        """For the members that predict. Under MC dropout they all have one network's rows."""
        n_each = n_members // len(self.trained_on)
        return Split(self.trained_on * n_each, self.held_out * n_each)

    def bootstrapped(self, rng: np.random.Generator) -> Split:
        """Each member's training rows, drawn again with replacement."""
        return Split([rng.choice(rows, len(rows)) for rows in self.trained_on], self.held_out)


@dataclass(frozen=True)
class Deal:
    """Deals groups of rows into blocks. Each member holds out two neighbours on a ring of them.

    So an ensemble trains on every row, and yet each held-out row is new to a pair of members,
    which shows how much averaging helps. A group's block follows from its stratum and its key, so
    when training resumes, no member is judged on a row that it has trained on.

    Attributes
    ----------
    edges : ndarray of shape (n_runs - 1,)
        Values of stratum plus key at which the block changes.
    blocks : ndarray of shape (n_runs,)
        -1 is a block that no member holds out.
    held_blocks : ndarray of shape (n_members, n_blocks_each)
    is_stratified : bool
        False if groups span strata.
    """

    edges: NDArray[np.float64]
    blocks: NDArray[np.intp]
    held_blocks: NDArray[np.intp]
    is_stratified: bool

    @classmethod
    def fit(
        cls,
        n_members: int,
        fraction: float,
        strata: NDArray,
        n_strata: int,
        groups: NDArray,
        keys: NDArray,
    ) -> Deal:
        """Give each member its own ``fraction`` of these groups, and of each stratum's."""
        if len(keys) < 2:
            raise ValueError(
                "Holding rows out needs at least 2 groups; got 1. Pass X_val and y_val, or set "
                "early_stopping=False."
            )
        stratum = _of_groups(strata, groups)
        sizes = np.bincount(stratum, minlength=n_strata)
        is_stratified = bool((stratum[groups] == strata).all() and sizes.max() > 1)
        if not is_stratified:
            stratum, sizes = np.zeros_like(stratum), np.array([len(keys)])
        n_blocks = min(round(2 / fraction), int(sizes[sizes > 1].sum()))
        ring = min(max(n_members, 2), n_blocks)
        width = 2 if n_blocks >= min(8, round(2 / fraction)) else 1

        places, blocks = _deal(stratum, keys, sizes, n_blocks)
        blocks[blocks >= ring] = -1
        changes = np.flatnonzero(np.diff(blocks))
        middles = (places[changes] + places[changes + 1]) / 2
        next_stratum = np.floor(places[changes + 1])
        edges = np.where(next_stratum > places[changes], next_stratum, middles)
        held_blocks = (np.arange(n_members)[:, None] + np.arange(width)) % ring
        return cls(edges, blocks[np.append(changes, -1)], held_blocks, is_stratified)

    def split(self, strata: NDArray, groups: NDArray, keys: NDArray) -> Split:
        """For the rows that it was fitted on, or any others."""
        places = keys + self.is_stratified * _of_groups(strata, groups)
        block = self.blocks[np.searchsorted(self.edges, places, side="right")][groups]
        masks = [np.isin(block, own) for own in self.held_blocks]
        rows = _positions(len(groups))
        return Split([rows[~mask] for mask in masks], [rows[mask] for mask in masks])


def _deal(
    stratum: NDArray, keys: NDArray, sizes: NDArray, n_blocks: int
) -> tuple[NDArray, NDArray]:
    """Each group's stratum plus key, in order, and its block."""
    # A class with one group cannot spare it. Imaginary groups prepare it for those that may come.
    scarce = np.flatnonzero(sizes < 2)
    imaginary = (scarce[:, None] + (np.arange(n_blocks) + 0.5) / n_blocks).ravel()
    places, is_dealt = stratum + keys, sizes[stratum] > 1
    dealt = np.sort(places[is_dealt])
    # Even blocks first, so that the few rows of a rare class do not land on neighbours.
    order = np.append(np.arange(0, n_blocks, 2), np.arange(1, n_blocks, 2))
    blocks = np.resize(order, len(dealt))
    blocks = blocks[np.lexsort([blocks, np.floor(dealt)])]

    places = np.concatenate([dealt, places[~is_dealt], imaginary])
    blocks = np.concatenate([blocks, np.full((~is_dealt).sum(), -1), np.tile(order, len(scarce))])
    by_place = places.argsort(kind="stable")
    return places[by_place], blocks[by_place]


def _of_groups(values: NDArray, groups: NDArray) -> NDArray:
    of_groups = np.empty(groups.max() + 1, values.dtype)
    of_groups[groups] = values
    return of_groups


def _positions(n_rows: int) -> NDArray[np.int32]:
    """Every member has its own, so on a long table they would outweigh the cells as int64."""
    return np.arange(n_rows, dtype=np.int32)
