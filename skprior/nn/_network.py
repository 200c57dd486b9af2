"""A backbone, an output layer and a head."""

import copy
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from skprior.distributions import Distribution
from skprior.nn._backbones import MLP
from skprior.nn._layers import Linear
from skprior.nn._tiles import rows_per_block, tiled
from skprior.nn.heads import Head, RegressionHead, Widening


class Network(nn.Module):
    """All the members of a model, as one module. Every parameter leads with the member axis.

    Calling it gives raw outputs, which ``head`` reads as a distribution once they are adjusted by
    `widening`.
    """

    member_widening: Tensor
    ensemble_widening: Tensor
    is_resumed = False

    def __init__(self, backbone: MLP, head: Head, generator: torch.Generator) -> None:
        super().__init__()
        self.n_members = backbone.shape.n_members
        self.backbone = backbone
        self.head = head
        # Small weights, so that training starts from the head's chosen first guess.
        bias = head.initial_outputs()
        self.output = Linear(self.n_members, backbone.n_outputs, len(bias), generator, gain=0.1)
        self.output.bias.data.copy_(bias.unsqueeze(1))
        zeros = self.output.bias.new_zeros
        self.register_buffer("member_widening", zeros(self.n_members, 1, head.n_widths))
        self.register_buffer("ensemble_widening", zeros(head.n_widths))
        self.block_rows = rows_per_block(self.n_members * max(backbone.widest, len(bias)))

    def forward(self, features: Tensor) -> Tensor:
        return self._read(self.backbone(features))

    def _read(self, hidden: Tensor) -> Tensor:
        return self.output(hidden.mT).mT

    @property
    def widening(self) -> Widening:
        """What calibration found."""
        return Widening(self.member_widening, self.ensemble_widening)

    def activations(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The last hidden layer and the outputs, for one block of ``(n_rows, n_features)`` rows.

        A single network has tiles of the rows where the members would be.
        """
        stacked = tiled(rows) if self.n_members == 1 else rows.expand(self.n_members, -1, -1)
        hidden = self.backbone(stacked)
        return hidden, self._read(hidden)

    def join(self, outputs: Sequence[Tensor]) -> Tensor:
        """Blocks of outputs from `activations` as ``(n_members, n_rows, n_outputs)``."""
        if len(outputs) == 1 and outputs[0].shape[0] == self.n_members:
            return outputs[0]
        tiles = [tile for block in outputs for tile in block.mT.split(self.n_members)]
        return torch.cat(tiles, dim=2).mT

    @torch.no_grad()
    def outputs_for(self, blocks: Iterable[Tensor]) -> Tensor:
        """Every member's outputs for several blocks of rows."""
        return self.join([self.activations(block)[1] for block in blocks])

    def distribution(self, outputs: Tensor, prior_weight: NDArray) -> Distribution:
        """The calibrated prediction for all the members' outputs, mixed with the prior."""
        return self.head.distribution(self.head(outputs.double(), self.widening), prior_weight)

    def take_over(self, earlier: "Network") -> None:
        """Copy what a network of the same shape has learned."""
        self.load_arrays(earlier.arrays())
        self.is_resumed = True

    def with_features(self, n_features: int, positions: NDArray[np.intp]) -> "Network":
        """A copy that reads its features at ``positions`` among more, and ignores the others."""
        network = copy.deepcopy(self)
        network.backbone.spread_features(n_features, positions)
        return network

    def rescale_targets(self, scale: NDArray, shift: NDArray) -> None:
        """Make a regressor predict ``scale * y + shift`` where it predicted y."""
        assert isinstance(self.head, RegressionHead)
        gain, offset = self.head.rescaling(torch.tensor(scale), torch.tensor(shift))
        self.output.weight.data *= gain.unsqueeze(1)
        self.output.bias.data.mul_(gain.unsqueeze(1)).add_(offset.unsqueeze(1))
        self.head.scale_floor = self.head.scale_floor * torch.tensor(scale)

    def arrays(self) -> list[NDArray]:
        """All that training and calibration set: weights in the layers' order, then the rest."""
        return [values.detach().numpy() for values in self._learned()]

    def load_arrays(self, arrays: Sequence[NDArray]) -> None:
        """The reverse of `arrays`."""
        for values, array in zip(self._learned(), arrays, strict=True):
            values.data = torch.tensor(array).view_as(values)

    def _learned(self) -> list[Tensor]:
        return [
            *self.parameters(),
            self.member_widening,
            self.ensemble_widening,
            *self.head.learned(),
        ]
