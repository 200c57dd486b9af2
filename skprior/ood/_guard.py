"""How much of each row's prediction comes from the prior."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from skprior.nn.heads import in_domain_logit
from skprior.ood._familiarity import Familiarity
from skprior.ood._prototypes import Prototypes

# The prior takes over between the edge of the data and this novelty: about twice the distance.
_FAR_NOVELTY = 4.0
# It also takes over as one cell leaves its column's range by more than is ordinary. That is
# complete halfway, in logs, to this many standard deviations, which even heavy tails rarely reach.
_WILD_OVERSHOOT = 80.0
# And as a network that was shown outliers goes from undecided to sure that a row is one.
_OUTLIER_PROBABILITY_RAMP = (0.5, 0.95)
# With fewer training rows than this, no row is wholly familiar.
_ROWS_TO_BE_FAMILIAR = 10
# A learned novelty of 1, which a tenth of ordinary rows exceed, earns a weight in proportion to the
# members' usual disagreement. Less would be lost among their own doubts, and more would swamp them.
_WEIGHT_PER_NAT = 2.0
# The upper bound keeps this signal's share of the cost to ordinary rows below about 0.01 nats.
_LEARNED_WEIGHT_BOUNDS = (0.002, 0.04)
# For greater novelties, it levels off at this many times as much.
_LEARNED_LIMIT = 6.0
_RISE = np.array([0.0, 1.0])


@dataclass(frozen=True)
class Guard:
    """The weight is exactly 1 far from the data, and exactly 0 for typical rows.

    Attributes
    ----------
    familiarity : Familiarity or None
        None turns off the model of the inputs.
    prototypes : Prototypes or None
        A classifier's model of its own features. It ranks rows that the inputs do not give away.
    n_members : int
        Of the network.
    trusts_network : bool
        Whether the members' in-domain outputs were trained, and count too.
    doubts_unknowns : bool
        Whether first gaps, new labels and later dates add doubt of their own.
    """

    familiarity: Familiarity | None = None
    prototypes: Prototypes | None = None
    n_members: int = 1
    trusts_network: bool = False
    doubts_unknowns: bool = False

    def prior_weight(self, features: Tensor, *activations: Tensor) -> NDArray[np.float64]:
        """For a table's features, and a network's `activations` there."""
        within = ramp = np.zeros(features.shape[0])
        if self.familiarity is not None:
            within = np.maximum(within, 1 - self.familiarity.n_rows / _ROWS_TO_BE_FAMILIAR)
            ramp = remoteness(self.familiarity, features)
        if self.trusts_network:
            ramp = np.maximum(ramp, outlier_likeness(activations[1], self.n_members))
        if self.prototypes is not None:
            rise = np.maximum(self.prototypes.novelty(self.n_members, *activations), 0) ** 2
            unit = np.clip(_WEIGHT_PER_NAT * self.prototypes.disagreement, *_LEARNED_WEIGHT_BOUNDS)
            within = np.maximum(within, unit * rise / (1 + rise / _LEARNED_LIMIT))
        return joined_weight(within, ramp)


def joined_weight(within: NDArray, ramp: NDArray) -> NDArray[np.float64]:
    """The prior's weight: ``within`` at the foot of a ramp, and rising smoothly to 1 at its top."""
    return 1 - (1 - within) * (1 - ramp * ramp * (3 - 2 * ramp))


def outlier_likeness(outputs: Tensor, n_members: int) -> NDArray[np.float64]:
    """A ramp, from the outputs of a network that was shown outliers."""
    probability = (-in_domain_logit(outputs).reshape(n_members, -1)).sigmoid().mean(0)
    return np.interp(probability, _OUTLIER_PROBABILITY_RAMP, _RISE)


def remoteness(familiarity: Familiarity, features: Tensor) -> NDArray[np.float64]:
    """0 up to the edge of the data, and 1 from where the prior has taken over."""
    novelty, overshoot = familiarity.novelty_and_overshoot(features)
    edge = familiarity.edge_overshoot
    far = max(math.sqrt(edge * _WILD_OVERSHOOT), 2 * edge)
    return np.maximum(
        np.interp(novelty, (1, _FAR_NOVELTY), _RISE), np.interp(overshoot, (edge, far), _RISE)
    )
