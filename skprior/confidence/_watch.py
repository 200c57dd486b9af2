"""The guard against words that are unlike any in training."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray

from skprior.nn._figures import FigureScale
from skprior.ood._familiarity import Familiarity
from skprior.ood._guard import Guard
from skprior.preprocessing import RowFeatures


@dataclass(frozen=True)
class Watch:
    """The tables' guard, on a few figures of each word. A gap that training never met is wild."""

    scale: FigureScale
    had_gaps: NDArray[np.bool_]
    guard: Guard

    @classmethod
    def fit(cls, figures: NDArray, groups: NDArray, rng: np.random.Generator) -> Self:
        scale, counted = FigureScale.fit(figures), np.ones(figures.shape[1], bool)
        rows = RowFeatures.of(scale.standardised(torch.from_numpy(figures)))
        familiarity = Familiarity.fit(rows, counted, np.zeros_like(groups), groups, rng)
        return cls(scale, np.isnan(figures).any(axis=0), Guard(familiarity))

    def prior_weight(self, figures: NDArray) -> NDArray[np.float64]:
        is_lacking = (np.isnan(figures) & ~self.had_gaps).any(axis=1)
        features = self.scale.standardised(torch.from_numpy(figures))
        return np.maximum(self.guard.prior_weight(features, is_lacking), is_lacking)
