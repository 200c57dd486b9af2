"""A head and a loss, as the single number that skorch minimises."""

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from skprior.nn.heads import Head, in_domain_logit
from skprior.nn.losses import Loss, Targets

# Real outliers can lie close to the data, and be learned long after the targets are. This keeps
# training going until then.
_COST_OF_DOUBT = 0.25


class Objective(nn.Module):
    """The weighted mean loss on the data plus ``ood_weight`` times that on outliers (eq. 3.25)."""

    def __init__(self, head: Head, loss: Loss, ood_weight: float, has_real_outliers: bool) -> None:
        super().__init__()
        self.head, self.loss, self.ood_weight = head, loss, ood_weight
        self.cost_of_doubt = _COST_OF_DOUBT * has_real_outliers

    def held_out_charge(self, outputs: Tensor) -> Tensor | float:
        """What stopping adds to each held-out row's loss, for being taken for an outlier."""
        return self.cost_of_doubt and self.cost_of_doubt * softplus(-in_domain_logit(outputs))

    def forward(self, outputs: Tensor, y: Tensor, weights: Tensor) -> Tensor:
        """Rows of ``outputs`` beyond those that have a target and a weight are outliers."""
        n_members, n_rows = weights.shape
        n_outliers = outputs.shape[1] - n_rows
        if not n_outliers:
            return (self.loss(self.head(outputs), Targets(y, None)) * weights).mean()

        y = torch.cat([y, y.new_zeros(n_members, n_outliers, *y.shape[2:])], dim=1)
        is_data = torch.cat([weights.new_ones(n_rows), weights.new_zeros(n_outliers)])
        losses = self.loss(self.head(outputs), Targets(y, is_data))
        if self.loss.classifies_outliers:
            logit = in_domain_logit(outputs)
            on_data, on_outliers = self.ood_weight * softplus(-logit), softplus(logit)
            losses = losses + torch.lerp(on_outliers, on_data, is_data)

        outlier_weights = weights.new_full((n_members, n_outliers), self.ood_weight / n_outliers)
        return (losses * torch.cat([weights / n_rows, outlier_weights], dim=1)).sum(1).mean()
