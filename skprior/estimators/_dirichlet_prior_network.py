"""The Prior Network for classification."""

from dataclasses import dataclass
from typing import Literal

from skprior.estimators._parameters import Auto, Recipe, check_choice, check_number, is_auto
from skprior.estimators._tasks import NetworkClassifier
from skprior.nn import losses
from skprior.nn.heads import DirichletHead
from skprior.training import Rows

_LOSSES: dict[str, type[losses.DirichletLoss]] = {
    "reverse_kl": losses.ReverseKL,
    "forward_kl": losses.ForwardKL,
    "nll_bound": losses.LikelihoodBound,
    "cross_entropy": losses.DirichletCrossEntropy,
}
# No probability can exceed (beta + 1) / (beta + n_classes), so beta has to grow with the classes.
_CONCENTRATION_PER_CLASS = 300.0


@dataclass(eq=False, repr=False, kw_only=True)
class DirichletPriorNetworkClassifier(NetworkClassifier):
    """DOC"""

    loss: Literal["reverse_kl", "forward_kl", "nll_bound", "cross_entropy"] = "reverse_kl"
    target_concentration: float | Auto = "auto"
    dropout: float = 0.1
    weight_decay: float = 0.1

    _recipe = Recipe((256, 256), frequency_scale=1.0, n_steps=1500, batch_size=128, ood_weight=1.0)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("loss", self.loss, list(_LOSSES))
        if not is_auto(self.target_concentration):
            check_number("target_concentration", self.target_concentration)

    def _make_head_and_loss(self, rows: Rows) -> tuple[DirichletHead, losses.Loss]:
        beta = self.target_concentration
        if beta == "auto":
            beta = _CONCENTRATION_PER_CLASS * len(self.classes_)
        head = DirichletHead(self._class_frequencies(rows), beta, bounded=self.loss != "forward_kl")
        return head, _LOSSES[self.loss](float(beta))
