"""Batches for all members at once, cut from tensors that stay on the device."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import Dataset

from skprior.preprocessing import RowFeatures
from skprior.preprocessing._row_features import sent
from skprior.preprocessing._table import block_positions
from skprior.training._augmentation import Augmentation


class Rows(NamedTuple):
    """Scaled features, encoded targets, sample weights and group numbers.

    Rows with one number in ``runs``, such as an utterance's words, are shuffled as one.
    """

    features: RowFeatures
    targets: Tensor
    weights: Tensor
    groups: Tensor
    runs: NDArray[np.intp] | None = None

    @property
    def strata(self) -> NDArray[np.intp]:
        """The class codes, or zeros if the targets are real."""
        is_real = self.targets.is_floating_point()
        return np.zeros(len(self.targets), np.intp) if is_real else self.targets.numpy()

    @classmethod
    def of(cls, features: Tensor, *columns: NDArray) -> "Rows":
        """From features that are at hand, and the targets, weights and groups as arrays."""
        targets, weights, groups = map(torch.from_numpy, columns)
        return cls(RowFeatures.of(features), targets, weights, groups)

    def only(self, kept: NDArray[np.intp]) -> "Rows":
        """A view of some of them."""
        features = RowFeatures(
            lambda at: self.features[kept[at]], (len(kept), self.features.shape[1])
        )
        return Rows(features, self.targets[kept], self.weights[kept], self.groups[kept])

    def followed_by(self, features: RowFeatures, targets: Tensor) -> "Rows":
        """With more rows, of the mean weight and each in a group of its own."""
        return Rows(
            self.features.followed_by(features),
            torch.cat([self.targets, targets]),
            torch.cat([self.weights, self.weights.mean().expand(len(targets))]),
            torch.cat([self.groups, len(self.targets) + torch.arange(len(targets))]),
        )

    def to(self, device: torch.device) -> "Rows":
        """With what batches are cut from on ``device``."""
        features, targets = self.features.to(device), self.targets.to(device)
        return Rows(features, targets, self.weights.float().to(device), self.groups, self.runs)


@dataclass(frozen=True)
class Inputs:
    """What skorch sees as a batch's X.

    Attributes
    ----------
    features : Tensor of shape (n_members, n_rows + n_outliers, n_features)
        Outliers come last, and share the forward pass.
    weights : Tensor of shape (n_members, n_rows)
    targets : Tensor of shape (n_members, n_rows, ...)
    """

    features: Tensor
    weights: Tensor
    targets: Tensor

    def __len__(self) -> int:
        return self.weights.shape[1]


class MemberRows(Dataset):
    """Each member's own rows, padded with rows of no weight to fill batches of one size."""

    def __init__(self, rows: Rows, positions: list[NDArray], most_per_batch: int) -> None:
        self.rows, self.positions = rows, positions
        longest = max(1, *map(len, positions))
        self.n_batches = -(-longest // most_per_batch)
        self.batch_size = -(-longest // self.n_batches)
        totals = [rows.weights[sent(own, rows.weights.device)].sum() for own in positions]
        # A small chunk may leave a member no rows.
        self.mean_weights = torch.stack(totals).unsqueeze(1).clamp(min=1e-30) / len(self)

    def __len__(self) -> int:
        return self.n_batches * self.batch_size

    def deal(self, rng: np.random.Generator | None) -> NDArray:
        """Positions, ``(n_batches, n_members, batch_size)``. Padding's are inverted: ``~p``."""
        dealt = np.empty((len(self.positions), len(self)), self.positions[0].dtype)
        for hand, own in zip(dealt, self.positions, strict=True):
            hand[: len(own)], hand[len(own) :] = own, ~np.resize(own, len(self) - len(own))
        if rng is not None and (runs := self.rows.runs) is not None:
            for hand in dealt:
                hand[:] = hand[rng.random(runs.max() + 1)[runs[np.maximum(hand, ~hand)]].argsort()]
        elif rng is not None:
            rng.permuted(dealt, axis=1, out=dealt)
        return dealt.reshape(len(dealt), self.n_batches, -1).swapaxes(0, 1)


class Batches:
    """Stands in for skorch's data loader. It shuffles, member by member, if given ``rng``.

    A batch's y is only for skorch's scoring callbacks: the ``outcome`` of each target, with the
    member and row axes merged.
    """

    def __init__(
        self,
        dataset: MemberRows,
        batch_size: int,  # from skorch; the dataset has the evened-out size
        outcome: Callable[[Tensor], Tensor],
        rng: np.random.Generator | None = None,
        outlier_pools: Sequence[RowFeatures] = (),
        augmentation: Augmentation | None = None,
    ) -> None:
        self.dataset, self.outcome, self.rng = dataset, outcome, rng
        self.outlier_pools, self.augmentation = outlier_pools, augmentation

    def __len__(self) -> int:
        return self.dataset.n_batches

    def __iter__(self) -> Iterator[tuple[Inputs, Tensor]]:
        dealt = self.dataset.deal(self.rng)
        # Several batches are gathered at once, which spares each step that many calls.
        for steps in block_positions(
            len(dealt), dealt[0].size * self.dataset.rows.features.shape[1]
        ):
            for features, weights, targets in zip(*self._gather(dealt[steps]), strict=True):
                yield Inputs(features, weights, targets), self.outcome(targets.flatten(0, 1))

    def _gather(self, dealt: NDArray) -> tuple[Tensor, Tensor, Tensor]:
        rows = self.dataset.rows
        positions = np.ascontiguousarray(np.maximum(dealt, ~dealt))
        features = rows.features[positions]
        if self.rng is not None and self.outlier_pools:
            # An outlier for every four rows, shared between the pools.
            shape = (*dealt.shape[:2], max(8, dealt.shape[2] // (4 * len(self.outlier_pools))))
            outliers = [
                pool[self.rng.integers(len(pool), size=shape)] for pool in self.outlier_pools
            ]
            features = torch.cat([features, *outliers], dim=2)
        if self.rng is not None and self.augmentation is not None:
            features = self.augmentation(features, self.rng)

        flat, is_real = (sent(v.ravel(), rows.weights.device) for v in (positions, dealt >= 0))
        weights = (rows.weights.index_select(0, flat) * is_real).view(dealt.shape)
        targets = rows.targets.index_select(0, flat).unflatten(0, dealt.shape)
        return features, weights / self.dataset.mean_weights, targets
