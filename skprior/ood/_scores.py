"""Two cheap ways in which a row can stand apart from the training features."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans, vq
from sklearn.utils.extmath import randomized_svd
from torch import Tensor

from skprior.preprocessing._features import uncompressed

_MOST_DIMENSIONS = 48
_MOST_CELLS = 64
_ROWS_PER_CELL = 40
# Added to every variance, in the features' units, so that no direction is infinitely thin.
_RIDGE = 0.003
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
        return (
            (torch.maximum(values - self.high, self.low - values) / self.std).amax(1).clamp(min=0)
        )


@dataclass(frozen=True)
class Cells:
    """A Gaussian for each of several clusters, within the features' principal subspace.

    Attributes
    ----------
    mean : Tensor of shape (n_features,)
    basis : Tensor of shape (n_features, n_dimensions)
    leftover_precision : float
        Inverse of the variance outside the subspace, or 0 if it is the whole space.
    whitener : Tensor of shape (n_dimensions, n_dimensions * n_cells)
    offset : Tensor of shape (n_dimensions * n_cells,)
        With ``whitener``, it standardises a point for all the cells in one product.
    log_det : Tensor of shape (n_cells,)
    """

    mean: Tensor
    basis: Tensor
    leftover_precision: float
    whitener: Tensor
    offset: Tensor
    log_det: Tensor

    @classmethod
    def fit(cls, features: Tensor, strata: NDArray, rng: np.random.Generator) -> Cells:
        """Each stratum gets cells of its own, so that a rare class is familiar too."""
        rows = features.double().numpy()
        mean = rows.mean(0)
        basis, leftover_precision = _principal_subspace(rows - mean, rng)
        clusters = _cluster((rows - mean) @ basis, strata, rng)

        centres = np.array([cluster.mean(0) for cluster in clusters])
        residuals = [cluster - centre for cluster, centre in zip(clusters, centres, strict=True)]
        scatter = np.array([residual.T @ residual for residual in residuals])
        sizes = np.array([len(cluster) for cluster in clusters])[:, None, None]
        # Small cells borrow their shape from the rest.
        n_dimensions = basis.shape[1]
        pooled = scatter.sum(0) / len(rows)
        covariance = (scatter + n_dimensions * pooled) / (sizes + n_dimensions)
        tril = np.linalg.cholesky(covariance + _RIDGE * np.eye(n_dimensions))

        whitener = np.linalg.inv(tril).mT
        offset = -(centres[:, None] @ whitener)[:, 0].T.ravel()
        log_det = 2 * np.log(tril.diagonal(axis1=1, axis2=2)).sum(1)
        by_dimension = whitener.transpose(1, 2, 0).reshape(n_dimensions, -1)
        arrays = map(torch.from_numpy, (by_dimension, offset, log_det))
        return cls(torch.from_numpy(mean), torch.from_numpy(basis), leftover_precision, *arrays)

    def score(self, features: Tensor) -> Tensor:
        """Twice the negative log density under the cell that fits each row best."""
        dtype = features.dtype
        centred = features - self.mean.to(dtype)
        point = centred @ self.basis.to(dtype)
        standardised = torch.addmm(self.offset.to(dtype), point, self.whitener.to(dtype))
        distance = standardised.square_().unflatten(1, (-1, len(self.log_det))).sum(1)
        score = (distance + self.log_det.to(dtype)).amin(1)
        if self.leftover_precision:
            leftover = centred - point @ self.basis.T.to(dtype)
            score += self.leftover_precision * leftover.square_().sum(1)
        return score


def _principal_subspace(centred: NDArray, rng: np.random.Generator) -> tuple[NDArray, float]:
    n_rows, n_features = centred.shape
    if n_features <= _MOST_DIMENSIONS:
        return np.eye(n_features), 0.0
    n_dimensions = min(_MOST_DIMENSIONS, math.ceil(n_rows / 4))
    seed = int(rng.integers(2**31))
    _, singular, directions = randomized_svd(centred, n_dimensions, n_iter=2, random_state=seed)
    leftover = np.square(centred).sum() - np.square(singular).sum()
    variance = max(leftover, 0) / (n_rows * (n_features - n_dimensions))
    return directions.T.copy(), 1 / (variance + _RIDGE)


def _cluster(points: NDArray, strata: NDArray, rng: np.random.Generator) -> list[NDArray]:
    labels = np.unique(strata)
    parts = (
        [points[strata == label] for label in labels] if len(labels) <= _MOST_CELLS else [points]
    )
    clusters = []
    for part in parts:
        n_cells = max(1, min(len(part) // _ROWS_PER_CELL, _MOST_CELLS // len(parts)))
        nearest, _ = vq(part, kmeans(part, n_cells, iter=1, thresh=1e-2, rng=rng)[0])
        clusters += [part[nearest == cell] for cell in np.unique(nearest)]
    return clusters
