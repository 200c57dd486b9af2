"""The part of a network that turns input rows into features."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from skprior.nn._layers import Dropout, Linear, PeriodicEmbedding, SiLU


class MLP(nn.Module):
    """Fully connected SiLU layers, after ``n_cosines`` learned cosines of each input.

    Attributes
    ----------
    n_outputs : int
        Width of the last layer.
    widest : int
        Width of the widest layer, which sets how many rows fit in the processor's cache.
    """

    def __init__(
        self,
        n_members: int,
        n_features: int,
        hidden_layer_sizes: Sequence[int],
        *,
        n_cosines: int,
        top_frequency: float,
        dropout: float,
        generator: torch.Generator,
    ) -> None:
        super().__init__()
        widths = [n_features * (1 + n_cosines), *hidden_layer_sizes]
        self.n_members, self.n_outputs, self.widest = n_members, widths[-1], max(widths)
        self.layers = nn.Sequential()
        if n_cosines:
            self.layers.append(
                PeriodicEmbedding(n_members, n_features, n_cosines, top_frequency, generator)
            )
        for n_in, n_out in zip(widths, hidden_layer_sizes, strict=False):
            self.layers.extend([Linear(n_members, n_in, n_out, generator), SiLU()])
            if dropout:
                self.layers.append(Dropout(dropout, generator))

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(x.mT).mT
