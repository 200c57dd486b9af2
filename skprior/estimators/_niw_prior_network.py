"""The Prior Network for regression."""

from dataclasses import dataclass

from skprior.estimators._parameters import Recipe, check_number
from skprior.estimators._tasks import NetworkRegressor
from skprior.nn.heads import NIWHead
from skprior.nn.losses import NIWReverseKL
from skprior.training import Rows


@dataclass(eq=False, repr=False, kw_only=True)
class NIWPriorNetworkRegressor(NetworkRegressor):
    """DOC"""

    target_concentration: float = 100.0

    _recipe = Recipe(
        (96, 96, 96), frequency_scale=2.0, n_steps=1500, batch_size=128, ood_weight=1.0
    )

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("target_concentration", self.target_concentration)

    def _make_head_and_loss(self, rows: Rows) -> tuple[NIWHead, NIWReverseKL]:
        beta = float(self.target_concentration)
        return NIWHead(beta, self._scale_floor(), self._target_shape), NIWReverseKL(beta)
