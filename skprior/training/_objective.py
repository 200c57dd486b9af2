"""A head and a loss, as the single number that skorch minimises."""

from torch import Tensor, nn
from torch.nn.functional import softplus

from skprior.nn.heads import Head, in_domain_logit
from skprior.nn.losses import Loss


class Objective(nn.Module):
    """The weighted loss on the data plus ``ood_weight`` times that on outliers (eq. 3.25)."""

    def __init__(self, head: Head, loss: Loss, ood_weight: float) -> None:
        super().__init__()
        self.head, self.loss, self.ood_weight = head, loss, ood_weight

    def forward(self, on_data: Tensor, on_outliers: Tensor, y: Tensor, weights: Tensor) -> Tensor:
        per_row = self.loss.on_data(self.head(on_data), y)
        if not on_outliers.shape[1]:
            return (per_row * weights).mean()

        per_outlier = self.loss.on_outliers(self.head(on_outliers))
        if self.loss.classifies_outliers:
            per_row = per_row + self.ood_weight * softplus(-in_domain_logit(on_data))
            per_outlier = per_outlier + softplus(in_domain_logit(on_outliers))
        return (per_row * weights).mean() + self.ood_weight * per_outlier.mean()
