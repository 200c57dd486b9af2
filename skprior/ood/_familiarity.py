"""How far a row is from the training data, compared with how far ordinary new rows are."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from skprior.nn import ImageShape
from skprior.ood._clusters import representative_rows
from skprior.ood._image_statistics import ImageView
from skprior.ood._scores import Cells, Extent
from skprior.preprocessing import RowFeatures
from skprior.preprocessing._scaler import compressed, uncompressed
from skprior.preprocessing._wild import tame_limits

_N_FOLDS = 4
# In the features' units. In a tail, it is about twice the distance from the median.
_TAME_MARGIN = 2.0
# The ranges come from a sample of the rows with this many cells.
_MOST_CELLS = 2**20
# In a class with this share of rows with wild cells, they are what the data is like.
_USUAL_SHARE = 0.1
# Nearly all ordinary rows are within the edge, and keep their prediction.
_EDGE_QUANTILE = 0.998
# A cell may always lie this many standard deviations outside its column's range.
_LEAST_OVERSHOOT = 1.0
# Features have about unit variance, so the edge is never closer than this to a typical row.
_LEAST_EDGE = 4.0
# An image with rare statistics is often still easy to read, so its edge is this much further out.
_IMAGE_LEEWAY = 2.0


@dataclass(frozen=True)
class Familiarity:
    """A model of the training features, with thresholds set on rows that it had not seen.

    Both of its scores grow in every direction, to far beyond their thresholds. That is what
    guarantees that a distant row gets the prior. With a ``view``, it models that of each image.
    """

    columns: Tensor
    cells: Cells
    extent: Extent
    typical_score: float
    edge_score: float
    edge_overshoot: float
    n_rows: int
    view: ImageView | None = None

    @classmethod
    def fit(
        cls,
        rows: RowFeatures,
        counted: NDArray[np.bool_],
        strata: NDArray,
        groups: NDArray,
        rng: np.random.Generator,
    ) -> Familiarity:
        """Model the ``counted`` columns. ``strata`` are class codes, or zeros."""
        columns = torch.from_numpy(np.flatnonzero(counted))
        many = representative_rows(strata, rng, rows.affordable(_MOST_CELLS))
        features = rows[many][:, columns]
        strata, groups = strata[many], groups[many]
        tame = np.flatnonzero(~_is_stray(features, strata))
        few = tame[representative_rows(strata[tame], rng)]
        sample, strata = features[few], strata[few]
        group_ids, groups = np.unique(groups[few], return_inverse=True)
        if len(group_ids) == 1:
            group_ids = groups = np.arange(len(few))
        folds = rng.permutation(len(group_ids))[groups] % _N_FOLDS

        scores, overshoots = [], []
        for fold in np.unique(folds):
            seen, unseen = sample[folds != fold], sample[folds == fold]
            scores.append(Cells.fit(seen, strata[folds != fold], rng).score(unseen))
            overshoots.append(Extent.fit(seen).score(unseen))
        # Rounded down, so that even in a small table no single row sets a threshold.
        held_out = torch.stack([torch.cat(scores), torch.cat(overshoots)]).numpy()
        edge, overshoot = np.quantile(held_out, _EDGE_QUANTILE, axis=1, method="lower")
        typical = np.quantile(held_out[0], 0.5, method="lower")

        return cls(
            columns,
            Cells.fit(sample, strata, rng),
            Extent.fit(features[tame]),
            typical_score=float(typical),
            edge_score=float(max(edge, typical + _LEAST_EDGE)),
            edge_overshoot=float(max(overshoot, _LEAST_OVERSHOOT)),
            n_rows=len(rows),
        )

    @classmethod
    def of_images(
        cls,
        rows: RowFeatures,
        image_shape: ImageShape,
        strata: NDArray,
        groups: NDArray,
        rng: np.random.Generator,
    ) -> Familiarity:
        """As `fit`, for pixels."""
        view, seen = ImageView.fit(rows, image_shape)
        counted = np.ones(seen.shape[1], dtype=bool)
        plain = cls.fit(RowFeatures.of(seen), counted, strata, groups, rng)
        reach = _IMAGE_LEEWAY**2 * (plain.edge_score - plain.typical_score)
        overshoot = _IMAGE_LEEWAY * plain.edge_overshoot
        return replace(
            plain, edge_score=plain.typical_score + reach, edge_overshoot=overshoot, view=view
        )

    def tamed(self, rows: RowFeatures) -> RowFeatures:
        """With wild cells drawn in to near the range. Their gradients would derail training."""
        if self.view is not None:
            return rows
        bounds = torch.full((2, rows.shape[1]), torch.inf, dtype=torch.float32)
        reach = compressed(torch.stack([-self.extent.low, self.extent.high])) + _TAME_MARGIN
        bounds[:, self.columns] = reach
        return rows.clamped(-bounds[0], bounds[1])

    def sample(self, like: RowFeatures, n_rows: int, rng: np.random.Generator) -> Tensor:
        """About ``n_rows`` familiar rows. Features that do not count come from rows of ``like``."""
        counted = self.cells.sample(n_rows, rng).float()
        rows = like[rng.integers(len(like), size=len(counted))]
        rows[:, self.columns] = counted.clamp(
            compressed(self.extent.low), compressed(self.extent.high)
        )
        return rows

    def novelty_and_overshoot(self, features: Tensor) -> tuple[NDArray, NDArray]:
        """Both scores.

        Novelty is 0 for a typical row and 1 at the edge of the data, and grows as the squared
        distance. Overshoot is by how many standard deviations the row's worst cell lies outside
        its column's range.
        """
        counted = features if self.view is None else self.view(features)
        if self.columns.shape[0] < counted.shape[1]:
            counted = counted.T[self.columns].T
        score, overshoot = self.cells.score(counted).numpy(), self.extent.score(counted).numpy()
        return (score - self.typical_score) / (self.edge_score - self.typical_score), overshoot


def _is_stray(features: Tensor, strata: NDArray) -> NDArray[np.bool_]:
    """Rows with a wild cell, which would make everything nearer than it look familiar."""
    is_wild = np.zeros(len(features), dtype=bool)
    for column in features.T:
        values = uncompressed(column).numpy()
        low, high = tame_limits(values)
        is_wild |= (values < low) | (values > high)
    share = np.bincount(strata, is_wild) / np.bincount(strata).clip(1)
    return is_wild & (share[strata] < _USUAL_SHARE)
