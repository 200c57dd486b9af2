"""Rows of unequal lengths, stored end to end."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from skprior._types import Positions


@dataclass(frozen=True)
class Ragged:
    """``lengths[i]`` of the ``values`` belong to row i. No row is empty."""

    values: NDArray
    lengths: Positions

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, rows: Positions) -> Ragged:
        return Ragged(self.values[self.places(rows)], self.lengths[rows])

    @classmethod
    def joined(cls, parts: Sequence[Ragged]) -> Ragged:
        return cls(
            np.concatenate([part.values for part in parts]),
            np.concatenate([part.lengths for part in parts]),
        )

    @cached_property
    def starts(self) -> Positions:
        return np.cumsum(self.lengths) - self.lengths

    @property
    def owners(self) -> Positions:
        """The row of each value."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def places(self, rows: Positions) -> Positions:
        """Where the values of these rows are."""
        lengths = self.lengths[rows]
        jumps = self.starts[rows] - (np.cumsum(lengths) - lengths)
        return np.repeat(jumps, lengths) + np.arange(lengths.sum())

    def sums(self, values: NDArray) -> NDArray:
        """Each row's total of other ``values``, which are laid out as its own."""
        return np.add.reduceat(values, self.starts)

    def split(self) -> list[NDArray]:
        return np.split(self.values, self.starts[1:])
