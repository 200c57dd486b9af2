"""The features of a table's rows, held in memory or made on demand."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from skprior.nn._tiles import in_blocks
from skprior.preprocessing._table import block_positions

_FEWEST_ROWS = 512


@dataclass(frozen=True)
class RowFeatures:
    """Index it with row positions, of any shape, to get features on a new last axis.

    ``source`` is all the features, or a function that makes those at some positions.
    """

    source: Tensor | Callable[[NDArray], Tensor]
    shape: tuple[int, ...]
    device: torch.device | str = "cpu"

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, positions: NDArray) -> Tensor:
        flat = positions.ravel()
        if isinstance(self.source, Tensor):
            features = self.source.index_select(0, sent(flat, self.device))
        else:
            features = self.source(flat).contiguous().to(self.device, non_blocking=True)
        return features.unflatten(0, positions.shape)

    @classmethod
    def of(cls, features: Tensor) -> RowFeatures:
        return cls(features, tuple(features.shape))

    def blocks(self, positions: NDArray, size: int) -> Iterator[Tensor]:
        """The features at ``positions``, ``size`` rows at a time."""
        return (self[part] for part in in_blocks(positions, size))

    def affordable(self, n_cells: int) -> int:
        """How many rows have about ``n_cells`` features in all. However wide, it is not a few."""
        return max(_FEWEST_ROWS, n_cells // self.shape[1])

    def held(self) -> RowFeatures:
        """With all the features made now."""
        positions = np.arange(len(self))
        features = self[positions[:1]].new_empty(self.shape)
        for rows in block_positions(*self.shape):
            features[rows] = self[positions[rows]]
        return replace(self, source=features)

    def clamped(self, low: Tensor, high: Tensor) -> RowFeatures:
        """With each feature kept between its bounds."""
        source = self.source
        if isinstance(source, Tensor):
            return replace(self, source=source.clamp(low, high))
        return replace(self, source=lambda positions: source(positions).clamp(low, high))

    def followed_by(self, other: RowFeatures) -> RowFeatures:
        """The rows of both, which are held if both are."""

        def make(positions: NDArray) -> Tensor:
            features = torch.empty((len(positions), self.shape[1]), dtype=torch.float32)
            is_own = positions < len(self)
            features[torch.from_numpy(is_own)] = self[positions[is_own]]
            features[torch.from_numpy(~is_own)] = other[positions[~is_own] - len(self)]
            return features

        both = RowFeatures(make, (len(self) + len(other), self.shape[1]))
        return both if callable(self.source) or callable(other.source) else both.held()

    def to(self, device: torch.device) -> RowFeatures:
        """Giving its features on ``device``. If they are held, they move there now."""
        source = self.source.to(device) if isinstance(self.source, Tensor) else self.source
        return replace(self, source=source, device=device)


def sent(values: NDArray, device: torch.device | str) -> Tensor:
    """``values`` on ``device``, without waiting for the work that is queued there."""
    return torch.from_numpy(values).to(device, non_blocking=True)
