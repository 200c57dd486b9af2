"""A backbone, an output layer and a head."""

import torch
from torch import Tensor, nn

from skprior.nn._backbones import MLP
from skprior.nn._layers import Linear
from skprior.nn.heads import Head, Widening

# Rows are predicted in blocks whose activations have about this many elements.
_BLOCK_ELEMENTS = 2**19


class Network(nn.Module):
    """All the members of a model, as one module. Every parameter leads with the member axis.

    Calling it gives raw outputs, which ``head`` reads as a distribution once they are adjusted by
    `widening`.
    """

    member_widening: Tensor
    ensemble_widening: Tensor

    def __init__(self, backbone: MLP, head: Head, generator: torch.Generator) -> None:
        super().__init__()
        self.n_members = backbone.n_members
        self.backbone = backbone
        self.head = head
        # Small weights, so that training starts from the head's chosen first guess.
        bias = head.initial_outputs()
        self.output = Linear(self.n_members, backbone.n_outputs, len(bias), generator, gain=0.1)
        self.output.bias.data.copy_(bias)
        zeros = self.output.bias.new_zeros
        self.register_buffer("member_widening", zeros(self.n_members, 1, head.n_widths))
        self.register_buffer("ensemble_widening", zeros(head.n_widths))

    def forward(self, features: Tensor) -> Tensor:
        return self.output(self.backbone(features))

    @property
    def widening(self) -> Widening:
        """What calibration found."""
        return Widening(self.member_widening, self.ensemble_widening)

    @property
    def block_rows(self) -> int:
        """How many rows to pass through at a time."""
        widest = max(self.backbone.widest, self.output.bias.shape[-1])
        return max(64, _BLOCK_ELEMENTS // (self.n_members * widest))

    @torch.no_grad()
    def outputs_for(self, rows: Tensor) -> Tensor:
        """Every member's outputs for the same ``(n_rows, n_features)`` rows."""
        blocks = rows.split(self.block_rows)
        return torch.cat([self(block.expand(self.n_members, -1, -1)) for block in blocks], dim=1)
