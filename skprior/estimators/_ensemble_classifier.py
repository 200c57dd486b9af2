"""The deep ensemble for classification."""

from dataclasses import dataclass

from skprior.estimators._parameters import Recipe
from skprior.estimators._tasks import NetworkClassifier, NetworkEnsemble
from skprior.nn.heads import CategoricalHead
from skprior.nn.losses import CrossEntropy
from skprior.training import Rows


@dataclass(eq=False, repr=False, kw_only=True)
class DeepEnsembleClassifier(NetworkClassifier, NetworkEnsemble):
    """DOC"""

    dropout: float = 0.1
    weight_decay: float = 0.1

    _recipe = Recipe((128, 128), frequency_scale=1.0, n_steps=1500, batch_size=64, ood_weight=0.0)

    def _make_head_and_loss(self, rows: Rows) -> tuple[CategoricalHead, CrossEntropy]:
        head = CategoricalHead(self._class_frequencies(rows))
        return head, CrossEntropy(classifies_outliers=self.ood_guard)
