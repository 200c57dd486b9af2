"""Two cheap ways in which a row can stand apart from the training features."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.utils.extmath import randomized_svd
from torch import Tensor

from skprior.nn._tiles import in_blocks, rows_per_block, tiled
from skprior.ood._clusters import cluster
from skprior.preprocessing._scaler import uncompressed

_MOST_DIMENSIONS = 48
_MOST_CELLS = 16
_ROWS_PER_CELL = 40
# Added to every variance, in the features' units, so that no direction is infinitely thin.
_RIDGE = 0.003
_BLUR = 0.5
# With this, a first departure from a constant column lies a few standard deviations out.
_CONSTANT_STD = 0.5


@dataclass(frozen=True)
class Extent:
    """The range and standard deviation of each column, with its tails as they really are."""

    low: Tensor
    high: Tensor
    std: Tensor

    @classmethod
    def fit(cls, features: Tensor) -> Extent:
        values = uncompressed(features)
        low, high = values.aminmax(dim=0)
        return cls(low, high, torch.where(low < high, values.std(0, correction=0), _CONSTANT_STD))

    def score(self, features: Tensor) -> Tensor:
        """By how many standard deviations each row's worst cell lies outside its range."""
        values = uncompressed(features)
        beyond = values.sub_(values.clamp(self.low.to(values), self.high.to(values)))
        return beyond.abs_().div_(self.std).amax(1)


@dataclass(frozen=True)
class Subspace:
    """The features' principal directions, and the inverse of their variance in all the others."""

    mean: Tensor
    basis: Tensor
    leftover_precision: float

    @classmethod
    def fit(cls, features: Tensor, rng: np.random.Generator) -> Subspace:
        n_rows, n_features = features.shape
        mean = features.mean(0)
        centred = (features - mean).numpy()
        n_dimensions = min(_MOST_DIMENSIONS, math.ceil(n_rows / 4))
        seed = int(rng.integers(2**31))
        _, singular, directions = randomized_svd(centred, n_dimensions, n_iter=2, random_state=seed)
        leftover = np.square(centred).sum() - np.square(singular).sum()
        variance = max(leftover, 0) / (n_rows * (n_features - n_dimensions))
        return cls(mean, torch.from_numpy(directions.T.copy()), 1 / (variance + _RIDGE))

    def project(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Each row's coordinates, and its squared standardised distance from the subspace."""
        centred, basis = (features - self.mean.to(features.dtype)).T, self.basis.to(features.dtype)
        points = basis.T @ centred
        leftover = centred.addmm_(basis, points, alpha=-1)
        return points.T, self.leftover_precision * leftover.square_().sum(0)


@dataclass(frozen=True)
class Cells:
    """A Gaussian for each of several clusters, within the features' principal subspace.

    Attributes
    ----------
    subspace : Subspace or None
        None if the features are few enough to keep them all.
    whitener : Tensor of shape (n_cells * n_dimensions, n_dimensions)
    offset : Tensor of shape (n_cells * n_dimensions, 1)
        With ``whitener``, it standardises a point for all the cells in one product.
    log_det : Tensor of shape (n_cells, 1)
    """

    subspace: Subspace | None
    whitener: Tensor
    offset: Tensor
    log_det: Tensor

    @classmethod
    def fit(cls, features: Tensor, strata: NDArray, rng: np.random.Generator) -> Cells:
        """Each stratum gets cells of its own, so that a rare class is familiar too."""
        points, subspace = features.double(), None
        if points.shape[1] > _MOST_DIMENSIONS:
            subspace = Subspace.fit(points, rng)
            points, _ = subspace.project(points)
        clusters = cluster(points.numpy(), strata, _MOST_CELLS, _ROWS_PER_CELL, rng)

        centres = np.array([cell.mean(0) for cell in clusters])
        residuals = [cell - centre for cell, centre in zip(clusters, centres, strict=True)]
        scatter = np.array([residual.T @ residual for residual in residuals])
        sizes = np.array([len(cell) for cell in clusters])[:, None, None]
        # Small cells borrow their shape from the rest.
        n_dimensions = points.shape[1]
        pooled = scatter.sum(0) / len(points)
        covariance = (scatter + n_dimensions * pooled) / (sizes + n_dimensions)
        tril = np.linalg.cholesky(covariance + _RIDGE * np.eye(n_dimensions))

        # A stored model must not give away a row that is a cluster by itself.
        blur = (tril @ rng.normal(0, _BLUR, (*centres.shape, 1)) * (sizes == 1))[..., 0]
        centres, whitener = centres + blur, np.linalg.inv(tril)
        offset = -(whitener @ centres[..., None]).reshape(-1, 1)
        log_det = 2 * np.log(tril.diagonal(axis1=1, axis2=2)).sum(1, keepdims=True)
        arrays = (whitener.reshape(-1, n_dimensions), offset, log_det)
        return cls(subspace, *map(torch.from_numpy, arrays))

    def score(self, features: Tensor) -> Tensor:
        """Twice the negative log density under the cell that fits each row best."""
        points, leftover = self.subspace.project(features) if self.subspace else (features, None)
        blocks = in_blocks(points, rows_per_block(self.whitener.shape[0]))
        score = torch.cat([self._best_fit(tiled(block).mT) for block in blocks])
        return score if leftover is None else score + leftover

    def sample(self, n_rows: int, rng: np.random.Generator) -> Tensor:
        """Rows from the Gaussians, about as many from each."""
        n_cells, n_dimensions = len(self.log_det), self.whitener.shape[1]
        noise = torch.from_numpy(rng.normal(size=(n_cells, n_dimensions, -(-n_rows // n_cells))))
        whiteners = self.whitener.reshape(n_cells, n_dimensions, n_dimensions)
        points = torch.linalg.solve(whiteners, noise - self.offset.view(n_cells, -1, 1))
        points = points.mT.flatten(0, 1)
        return self.subspace.mean + points @ self.subspace.basis.T if self.subspace else points

    def _best_fit(self, tiles: Tensor) -> Tensor:
        n_tiles, n_dimensions, n_rows = tiles.shape
        whitener = self.whitener.to(tiles.dtype).expand(n_tiles, -1, -1)
        standardised = torch.baddbmm(self.offset.to(tiles.dtype), whitener, tiles)
        distance = standardised.square_().view(n_tiles, -1, n_dimensions, n_rows).sum(2)
        return distance.add_(self.log_det.to(tiles.dtype)).amin(1).flatten()
