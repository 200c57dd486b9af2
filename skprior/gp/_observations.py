"""The rows that a Gaussian process is fitted to, and their noise."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Observations:
    """In float64. Index it to get some of the rows.

    Attributes
    ----------
    points : Tensor of shape (n_rows, n_features)
    unknowns : Tensor of shape (n_rows, n_unknowns)
        From 0 to 1, how far a row lacks something that its point stands in for, such as a cell.
    y : Tensor of shape (n_rows,) or (n_rows, n_outputs)
    weights : Tensor of shape (n_rows,)
        How many rows each counts as.
    groups : Tensor of shape (n_rows,)
        Rows with one number share part of their noise.
    """

    points: Tensor
    unknowns: Tensor
    y: Tensor
    weights: Tensor
    groups: Tensor

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: slice | Tensor) -> Observations:
        return Observations(*(values[rows] for values in vars(self).values()))

    @property
    def has_groups(self) -> bool:
        """One group alone cannot be told from the mean."""
        return 1 < len(self.groups.unique()) < len(self)

    def sharing(self) -> Tensor:
        """Which pairs of rows are in one group."""
        return self.groups[:, None] == self.groups

    def own_noise(self, noise: Tensor | float, of_unknowns: Tensor) -> Tensor:
        """The variance that each row shares with no other, over its weight."""
        return (noise + self.unknowns @ of_unknowns) / self.weights

    def add_noise(self, covariance: Tensor, own_noise: Tensor, group_noise: float) -> Tensor:
        """To the rows' ``covariance``, in place."""
        covariance.diagonal().add_(own_noise)
        return covariance.add_(self.sharing(), alpha=group_noise) if group_noise else covariance


def cholesky(covariance: Tensor) -> Tensor:
    """From its lower triangle, adding to the diagonal what rounding took away, if it must."""
    for exponent in range(-12, -3):
        factor, failed = torch.linalg.cholesky_ex(covariance)
        if not failed:
            return factor
        covariance.diagonal().mul_(1 + 10.0**exponent)
    raise ValueError("kernel must give a finite, positive definite covariance for these rows.")
