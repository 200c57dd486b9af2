"""The guard against words that are unlike any in training."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray

from skprior.confidence._arcs import N_WATCHED
from skprior.confidence._lattice import Lattice
from skprior.confidence._pieces import Pieces
from skprior.nn._figures import FigureScale
from skprior.ood._familiarity import Familiarity
from skprior.ood._guard import Guard
from skprior.preprocessing import RowFeatures

# A network that had fewer words to learn from is never wholly trusted.
_ENOUGH_WORDS = 100
_N_KINDS = 4


@dataclass(frozen=True)
class Watch:
    """The tables' guard, on a few figures of each word. A gap that training never met is wild.

    So is a kind of lattice that it never met, if the network reads more than the best path.
    """

    scale: FigureScale
    had_gaps: NDArray
    kinds: NDArray[np.intp]
    guard: Guard
    least_weight: float

    @classmethod
    def fit(
        cls,
        pieces: Pieces,
        lattices: Iterable[Lattice],
        reads_rivals: bool,
        groups: NDArray,
        rng: np.random.Generator,
    ) -> Self:
        figures = pieces.figures[pieces.best, :N_WATCHED]
        scale, counted = FigureScale.fit(figures), np.ones(N_WATCHED, bool)
        rows = RowFeatures.of(scale.standardised(torch.from_numpy(figures)))
        guard = Guard(Familiarity.fit(rows, counted, np.zeros_like(groups), groups, rng))
        kinds = np.unique(_kinds(lattices)) if reads_rivals else np.arange(_N_KINDS)
        least_weight = max(0.0, 1 - len(figures) / _ENOUGH_WORDS)
        return cls(scale, np.isnan(figures).max(axis=0), kinds, guard, least_weight)

    def prior_weight(self, pieces: Pieces, lattices: Iterable[Lattice]) -> NDArray[np.float64]:
        figures = pieces.figures[pieces.best, :N_WATCHED]
        is_wild = (np.isnan(figures) & ~self.had_gaps).any(axis=1)
        is_wild |= ~np.isin(_kinds(lattices), self.kinds)
        features = self.scale.standardised(torch.from_numpy(figures))
        return np.maximum(self.guard.prior_weight(features), is_wild).clip(self.least_weight)


def _kinds(lattices: Iterable[Lattice]) -> NDArray[np.intp]:
    """For each word, whether its lattice has one path, and whether it has acoustic scores."""
    return np.concatenate(
        [np.full(len(own.best_arcs()), 2 * own.is_linear + own.acoustic.any()) for own in lattices]
    )
