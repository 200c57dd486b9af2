"""The part of a network that turns input rows into features."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from skprior.nn._layers import Dropout, Linear, PeriodicEmbedding, SiLU, dropout_masks


@dataclass(frozen=True)
class MLPShape:
    """The first ``n_embedded`` features each get ``n_cosines`` learned cosines.

    With ``n_masks``, the one member predicts as that many, each under a fixed dropout mask.
    """

    n_members: int
    n_features: int
    hidden_layer_sizes: tuple[int, ...]
    n_embedded: int
    n_cosines: int
    n_masks: int


class MLP(nn.Module):
    """Fully connected SiLU layers, after a periodic embedding.

    Attributes
    ----------
    n_outputs : int
        Width of the last layer.
    widest : int
        Width of the widest layer, which sets how many rows fit in the processor's cache.
    """

    masks: Tensor

    def __init__(
        self,
        shape: MLPShape,
        generator: torch.Generator,
        top_frequency: float = 1.0,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        n_members, n_embedded, n_cosines = shape.n_members, shape.n_embedded, shape.n_cosines
        widths = [shape.n_features + n_embedded * n_cosines, *shape.hidden_layer_sizes]
        self.shape, self.n_outputs, self.widest = shape, widths[-1], max(widths)
        self.layers = nn.Sequential()
        if n_embedded and n_cosines:
            self.layers.append(
                PeriodicEmbedding(n_members, n_embedded, n_cosines, top_frequency, generator)
            )
        for n_in, n_out in pairwise(widths):
            self.layers.extend([Linear(n_members, n_in, n_out, generator), SiLU()])
            if dropout:
                self.layers.append(Dropout(dropout, generator))
        masks = dropout_masks(shape.n_masks, sum(widths[1:]), dropout, generator)
        self.register_buffer("masks", masks)

    def spread_features(self, n_features: int, positions: NDArray[np.intp]) -> None:
        """Take ``n_features``, with the present ones at ``positions``. The others get no weight."""
        first = next(layer for layer in self.layers if isinstance(layer, Linear)).weight
        n_cosines = first.shape[2] - self.shape.n_features
        columns = torch.from_numpy(np.append(positions, n_features + np.arange(n_cosines)))
        spread = first.new_zeros(*first.shape[:2], n_features + n_cosines)
        first.data = spread.index_copy(2, columns, first.data)
        self.shape = replace(self.shape, n_features=n_features)

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(x.mT).mT

    def under_masks(self, x: Tensor) -> Tensor:
        """The one member's features under each mask. All the masks share its first layer's work."""
        masks, x = iter(self.masks.to(x.dtype).split(self.shape.hidden_layer_sizes, 1)), x.mT
        for layer in self.layers:
            x = layer(x) * next(masks) if isinstance(layer, SiLU) else layer(x)
        return x.mT
