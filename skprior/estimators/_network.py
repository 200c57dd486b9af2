"""The steps that every network shares, whether it learns from labels or from a teacher."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from skorch import History
from torch import Tensor

from skprior.estimators._base import TableEstimator
from skprior.estimators._network_parameters import NetworkParameters
from skprior.nn import Network
from skprior.nn._tiles import in_blocks
from skprior.preprocessing import RowFeatures
from skprior.training import (
    Objective,
    Rows,
    Schedule,
    Split,
    borrowed_randomness,
    torch_generator,
    train,
)

# A distribution is small beside a network's activations, so it can take more rows at a time.
_NETWORK_BLOCKS_PER_DISTRIBUTION = 4
_MOST_FEATURES_AT_A_TIME = 2**18


class NetworkEstimator(NetworkParameters, TableEstimator):
    """Table, preprocessing, backbone, head, distribution."""

    _fitted_types: ClassVar[dict[str, Any]] = {"_network": Network, "history_": History}
    _network: Network
    history_: History

    def _train(
        self,
        objective: Objective,
        rows: Rows,
        outlier_pools: Sequence[RowFeatures],
        split: Split,
        schedule: Schedule,
        rng: np.random.Generator,
    ) -> None:
        """Replace the network by one that goes on from it, or starts afresh with no history."""
        generator = torch_generator(rng)
        earlier = self._network if self.history_ else None
        with borrowed_randomness(generator, schedule.device, if_needed=self._has_users_model()):
            stem = (
                earlier.copy_of_stem()
                if earlier
                else self._make_stem(rows, self._reader.image_shape, generator)
            )
            backbone = self._make_backbone(split.most_rows, self._encoder, stem, generator)
            self._network = Network(backbone, objective.head, generator, stem)
            epochs = train(
                self._network, objective, rows, outlier_pools, split, schedule, rng, earlier
            )
        numbered = (epoch | {"epoch": len(self.history_) + epoch["epoch"]} for epoch in epochs)
        self.history_ = History([*self.history_, *numbered])

    def _rows_per_distribution(self) -> int:
        n_rows = self._network.block_rows
        n_blocks = _MOST_FEATURES_AT_A_TIME // (n_rows * self._encoder.n_features)
        return n_rows * min(max(n_blocks, 1), _NETWORK_BLOCKS_PER_DISTRIBUTION)

    def _predict_features(self, features: Tensor) -> Any:
        blocks = map(self._forward, in_blocks(features, self._network.block_rows))
        outputs, prior_weights = zip(*blocks, strict=True)
        return self._network.distribution(
            self._network.join(outputs), np.concatenate(prior_weights)
        )

    def _forward(self, features: Tensor) -> tuple[Tensor, NDArray]:
        """The network's outputs for one block of rows, and the prior's weight."""
        hidden, outputs = self._network.activations(features)
        return outputs, self._guard.prior_weight(features, hidden, outputs)
