"""An ensemble is a kind of member, and a way to come by several of them."""

from dataclasses import dataclass

import numpy as np

from skprior._checks import check_count, check_flag, check_number
from skprior.estimators._incremental import IncrementalNetwork
from skprior.estimators._tasks import NetworkClassifier, NetworkRegressor
from skprior.estimators._training_parameters import MemberParameters
from skprior.nn.heads import CategoricalHead, GaussianMixtureHead
from skprior.nn.losses import CrossEntropy, MixtureLikelihood
from skprior.training import Rows, Split


class SoftmaxMembers(NetworkClassifier):
    """Each predicts class probabilities."""

    _guard_reads_network = True

    def _make_head_and_loss(self, rows: Rows) -> tuple[CategoricalHead, CrossEntropy]:
        head = CategoricalHead(self._class_frequencies(rows))
        return head, CrossEntropy(classifies_outliers=self.ood_guard)


@dataclass(eq=False, repr=False, kw_only=True)
class MixtureMembers(NetworkRegressor):
    """Each predicts a mixture of Gaussians."""

    n_components: int = 3

    _guard_reads_network = True

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_count("n_components", self.n_components)

    def _make_head_and_loss(self, rows: Rows) -> tuple[GaussianMixtureHead, MixtureLikelihood]:
        head = GaussianMixtureHead(int(self.n_components), self._scale_floor(), self._target_shape)
        return head, MixtureLikelihood(classifies_outliers=self.ood_guard)


@dataclass(eq=False, repr=False, kw_only=True)
class SeparateNetworks(MemberParameters, IncrementalNetwork):
    """The members have their own weights, and train as one batched module."""

    bootstrap: bool = False

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_flag("bootstrap", self.bootstrap)

    def _resampled(self, split: Split, rng: np.random.Generator) -> Split:
        return split.bootstrapped(rng) if self.bootstrap else split


@dataclass(eq=False, repr=False, kw_only=True)
class DropoutMasks(IncrementalNetwork):
    """The members are one network under different masks."""

    n_members: int = 16

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_count("n_members", self.n_members)
        check_number("dropout", self.dropout, below=1)
        if not self._layer_sizes():
            raise ValueError("hidden_layer_sizes must have a layer, for dropout to act on.")

    def _mask_count(self) -> int:
        return int(self.n_members)
