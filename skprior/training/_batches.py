"""Batches for all members at once, sliced from tensors that stay on the device."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import Dataset


class Rows(NamedTuple):
    """Scaled features, encoded targets, sample weights and group numbers."""

    features: Tensor
    targets: Tensor
    weights: Tensor
    groups: Tensor


@dataclass(frozen=True)
class Inputs:
    """What skorch sees as a batch's X.

    Attributes
    ----------
    features : Tensor of shape (n_members, n_rows + n_outliers, n_features)
        Outliers come last, and share the forward pass.
    weights : Tensor of shape (n_members, n_rows)
    """

    features: Tensor
    weights: Tensor

    def __len__(self) -> int:
        return self.weights.shape[1]


class MemberRows(Dataset):
    """Each member's own rows, padded to one length with rows of no weight."""

    def __init__(self, rows: Rows, positions: list[NDArray[np.intp]]) -> None:
        length = max(map(len, positions))
        device = rows.features.device
        self.rows = rows
        self.positions = torch.tensor(
            np.stack([np.resize(own, length) for own in positions]), device=device
        )
        is_real = np.arange(length) < np.array([len(own) for own in positions])[:, None]
        weights = rows.weights[self.positions] * torch.tensor(is_real, device=device)
        self.weights = (weights / weights.mean(1, keepdim=True)).float()

    def __len__(self) -> int:
        return self.positions.shape[1]


class Batches:
    """Stands in for skorch's data loader. It shuffles, member by member, if given ``rng``.

    Targets come with the member and row axes merged, as skorch's scoring callbacks expect.
    """

    def __init__(
        self,
        dataset: MemberRows,
        batch_size: int,
        rng: np.random.Generator | None = None,
        outlier_pools: Sequence[Tensor] = (),
    ) -> None:
        self.dataset, self.rng, self.outlier_pools = dataset, rng, outlier_pools
        self.n_batches = -(-len(dataset) // batch_size)

    def __len__(self) -> int:
        return self.n_batches

    def __iter__(self) -> Iterator[tuple[Inputs, Tensor]]:
        positions, weights, rows = self.dataset.positions, self.dataset.weights, self.dataset.rows
        picks = []
        if self.rng is not None:
            order = np.broadcast_to(np.arange(positions.shape[1]), positions.shape)
            shuffle = torch.from_numpy(self.rng.permuted(order, axis=1)).to(positions.device)
            positions, weights = positions.gather(1, shuffle), weights.gather(1, shuffle)
            picks = [self._pick_outliers(pool, self.rng) for pool in self.outlier_pools]

        parts = (values.tensor_split(self.n_batches, dim=1) for values in (positions, weights))
        for step, (own, weight) in enumerate(zip(*parts, strict=True)):
            flat = own.flatten()
            features = rows.features.index_select(0, flat).unflatten(0, own.shape)
            if picks:
                outliers = (
                    pool[at[step]] for pool, at in zip(self.outlier_pools, picks, strict=True)
                )
                features = torch.cat([features, *outliers], dim=1)
            yield Inputs(features, weight), rows.targets.index_select(0, flat)

    def _pick_outliers(self, pool: Tensor, rng: np.random.Generator) -> Tensor:
        """Positions for one epoch: an outlier for every four rows, shared between the pools."""
        n_members, n_rows = self.dataset.positions.shape
        per_batch = max(8, n_rows // (4 * self.n_batches * len(self.outlier_pools)))
        picks = rng.integers(len(pool), size=(self.n_batches, n_members, per_batch))
        return torch.from_numpy(picks).to(pool.device)
