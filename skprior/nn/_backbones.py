"""The part of a network that turns input rows into features."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from skprior.nn._layers import Dropout, Linear, PeriodicEmbedding, SiLU


@dataclass(frozen=True)
class MLPShape:
    """The first ``n_embedded`` features each get ``n_cosines`` learned cosines."""

    n_members: int
    n_features: int
    hidden_layer_sizes: tuple[int, ...]
    n_embedded: int
    n_cosines: int


class MLP(nn.Module):
    """Fully connected SiLU layers, after a periodic embedding.

    Attributes
    ----------
    n_outputs : int
        Width of the last layer.
    widest : int
        Width of the widest layer, which sets how many rows fit in the processor's cache.
    """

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

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(x.mT).mT
