"""A monotone map from the recogniser's confidence to the chance of being right."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit
from sklearn.isotonic import isotonic_regression

from skprior._types import Floats, Positions
from skprior.distributions import CategoricalEnsemble

_SURE = 1e-4
_WORDS_PER_KNOT, _MOST_KNOTS = 100, 40
# So that the map never ties two words that the recogniser told apart.
_LEAST_SLOPE = 0.01


def log_odds(confidence: Floats) -> Floats:
    """Finite even for 0 and 1."""
    return logit(_SURE + (1 - 2 * _SURE) * confidence)


@dataclass(frozen=True)
class MonotoneMaps:
    """Each member's log odds at some ``knots``, between which they are straight."""

    knots: Floats
    members: Floats

    @classmethod
    def fit(
        cls,
        confidence: Floats,
        words: tuple[Positions, Floats, Positions],
        n_members: int,
        rng: np.random.Generator,
    ) -> Self:
        """Isotonic regression, on the groups under random weights for each member."""
        if np.isnan(confidence).any():
            raise ValueError("model='calibration' needs the recogniser's confidence in every word.")
        (labels, weights, groups), scores = words, log_odds(confidence)
        n_knots = np.clip(len(scores) // _WORDS_PER_KNOT, 3, _MOST_KNOTS)
        knots = np.unique(np.quantile(scores, (0.5 + np.arange(n_knots)) / n_knots))
        nearest = np.interp(scores, knots, np.arange(len(knots))).round().astype(np.intp)

        def member(own: NDArray) -> Floats:
            right, total = (np.bincount(nearest, w, len(knots)) for w in (own * labels, own))
            return logit(isotonic_regression((right + 0.5) / (total + 1), sample_weight=total + 1))

        shape = n_members, groups.max() + 1
        draws = rng.exponential(size=shape) if n_members > 1 else np.ones(shape)
        return cls(
            knots, np.array([member(own[groups] * weights / weights.mean()) for own in draws])
        )

    def predict(self, confidence: Floats) -> CategoricalEnsemble:
        """A word that has no confidence gets the prior."""
        scores = np.nan_to_num(log_odds(confidence))
        odds = np.column_stack([np.interp(scores, self.knots, own) for own in self.members])
        odds += _LEAST_SLOPE * (scores[:, None] - np.median(self.knots))
        return CategoricalEnsemble(np.dstack([0 * odds, odds]), np.isnan(confidence) * 1.0)
