"""The deep ensemble for regression."""

from dataclasses import dataclass

from skprior.estimators._parameters import Recipe, check_count
from skprior.estimators._tasks import NetworkEnsemble, NetworkRegressor
from skprior.nn.heads import GaussianMixtureHead
from skprior.nn.losses import MixtureLikelihood
from skprior.training import Rows


@dataclass(eq=False, repr=False, kw_only=True)
class DeepEnsembleRegressor(NetworkRegressor, NetworkEnsemble):
    """DOC"""

    n_components: int = 3

    _recipe = Recipe((64, 64, 64), frequency_scale=2.0, n_steps=1200, batch_size=64, ood_weight=0.0)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_count("n_components", self.n_components)

    def _make_head_and_loss(self, rows: Rows) -> tuple[GaussianMixtureHead, MixtureLikelihood]:
        head = GaussianMixtureHead(int(self.n_components), self._scale_floor(), self._target_shape)
        return head, MixtureLikelihood(classifies_outliers=self.ood_guard)
