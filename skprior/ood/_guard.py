"""How much of each row's prediction comes from the prior."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from skprior.ood._familiarity import Familiarity

# The prior takes over between the edge of the data and this novelty: about twice the distance.
_FAR_NOVELTY = 4.0
# It also takes over as one cell leaves its column's range by more than is ordinary. That is
# complete halfway, in logs, to this many standard deviations, which even heavy tails rarely reach.
_WILD_OVERSHOOT = 80.0
# And as a network that was shown outliers goes from undecided to sure that a row is one.
_OUTLIER_PROBABILITY_RAMP = (0.5, 0.95)
# With fewer training rows than this, no row is wholly familiar.
_ROWS_TO_BE_FAMILIAR = 10


@dataclass(frozen=True)
class Guard:
    """The weight is exactly 1 far from the data, and exactly 0 for typical rows.

    Attributes
    ----------
    familiarity : Familiarity or None
        None turns off the model of the inputs.
    weight_at_edge : float
        The weight rises gently to this at the edge of the data, which ranks borderline rows.
    trusts_network : bool
        Whether the network's in-domain output was trained, and counts too.
    """

    familiarity: Familiarity | None
    weight_at_edge: float
    trusts_network: bool

    def prior_weight(self, features: Tensor, in_domain_logit: Tensor) -> Tensor:
        """For features ``(n_rows, n_features)`` and the members' logits ``(n_members, n_rows)``."""
        within = ramp = features.new_zeros(len(features))
        if self.familiarity is not None:
            novelty = self.familiarity.novelty(features)
            within = self.weight_at_edge * novelty.clamp(0, 1).square()
            within = within.clamp(min=1 - self.familiarity.n_rows / _ROWS_TO_BE_FAMILIAR)
            edge = self.familiarity.edge_overshoot
            far = max(math.sqrt(edge * _WILD_OVERSHOOT), 2 * edge)
            ramp = torch.maximum(
                _between(novelty, 1, _FAR_NOVELTY),
                _between(self.familiarity.overshoot(features), edge, far),
            )
        if self.trusts_network:
            outlier_probability = (-in_domain_logit).sigmoid().mean(0)
            ramp = torch.maximum(ramp, _between(outlier_probability, *_OUTLIER_PROBABILITY_RAMP))
        ramp = ramp.double().clamp(0, 1)
        return torch.lerp(within.double(), torch.ones_like(ramp), ramp * ramp * (3 - 2 * ramp))


def _between(values: Tensor, start: float, end: float) -> Tensor:
    return (values - start) / (end - start)
