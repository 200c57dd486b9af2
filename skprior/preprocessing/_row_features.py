"""The features of a table's rows, held in memory or made on demand."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from skprior.preprocessing._table import block_positions


@dataclass(frozen=True)
class RowFeatures:
    """Index it with row positions, of any shape, to get float32 features on a new last axis.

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

    def blocks(self, positions: NDArray) -> Iterator[Tensor]:
        """The features at ``positions``, a bounded number at a time."""
        return (self[positions[part]] for part in block_positions(len(positions), self.shape[1]))

    def held(self) -> RowFeatures:
        """With all the features made now."""
        features, start = torch.empty(self.shape, dtype=torch.float32), 0
        for block in self.blocks(np.arange(len(self))):
            features[start : start + len(block)] = block
            start += len(block)
        return replace(self, source=features)

    def to(self, device: torch.device) -> RowFeatures:
        """Giving its features on ``device``. If they are held, they move there now."""
        source = self.source.to(device) if isinstance(self.source, Tensor) else self.source
        return replace(self, source=source, device=device)


def sent(values: NDArray, device: torch.device | str) -> Tensor:
    """``values`` on ``device``, without waiting for the work that is queued there."""
    return torch.from_numpy(values).to(device, non_blocking=True)
