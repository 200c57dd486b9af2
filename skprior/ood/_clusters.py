"""Summarising the training rows, so that even a rare class is represented."""

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans, vq

_MOST_ROWS = 8000
# With more classes than this and than the clusters allowed, the classes are ignored.
_MOST_STRATA = 64


def representative_rows(
    strata: NDArray, rng: np.random.Generator, most: int = _MOST_ROWS
) -> NDArray[np.intp]:
    """Positions of about ``most`` of the rows, in which even rare strata appear."""
    if len(strata) <= most:
        return np.arange(len(strata))
    sizes = np.bincount(strata)
    chance = np.maximum(most / len(strata), min(50, most / len(sizes)) / sizes[strata])
    return np.flatnonzero(rng.random(len(strata)) < chance)


def cluster(
    points: NDArray, strata: NDArray, most: int, rows_each: int, rng: np.random.Generator
) -> list[NDArray]:
    """The points of each of about ``most`` k-means clusters. Every stratum gets at least one."""
    labels = np.unique(strata)
    if len(labels) > max(most, _MOST_STRATA):
        return cluster(points, np.zeros_like(strata), max(most, _MOST_STRATA), rows_each, rng)
    clusters = []
    for part in (points[strata == label] for label in labels):
        n_clusters = max(1, min(len(part) // rows_each, most // len(labels)))
        nearest, _ = vq(part, kmeans(part, n_clusters, iter=1, thresh=1e-2, rng=rng)[0])
        clusters += [part[nearest == own] for own in np.unique(nearest)]
    return clusters
