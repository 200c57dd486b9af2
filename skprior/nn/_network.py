"""A backbone, an output layer and a head."""

import copy
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from skprior.distributions import Distribution
from skprior.nn._backbones import MLP
from skprior.nn._layers import Linear
from skprior.nn._stem import BaseStem
from skprior.nn._tiles import in_blocks, rows_per_block, tiled
from skprior.nn.heads import Head, RegressionHead, Widening

Part = TypeVar("Part")

_MOST_STEM_CELLS = 2**21


class Network(nn.Module):
    """All the members of a model, as one module.

    Calling it gives raw outputs, which ``head`` reads as a distribution once they are adjusted by
    `widening`. Every parameter outside the ``stem`` leads with the member axis.

    Attributes
    ----------
    n_trained : int
        How many sets of weights there are, which is the member axis in training.
    n_members : int
        The member axis in prediction. It is larger under MC dropout.
    """

    member_widening: Tensor
    ensemble_widening: Tensor
    is_resumed = False

    def __init__(
        self, backbone: MLP, head: Head, generator: torch.Generator, stem: BaseStem | None
    ) -> None:
        super().__init__()
        self.n_trained = backbone.shape.n_members
        self.n_members = backbone.shape.n_masks or self.n_trained
        self.stem = stem
        self.backbone = backbone
        self.head = head
        # Small weights, so that training starts from the head's chosen first guess.
        bias = head.initial_outputs()
        self.output = Linear(self.n_trained, backbone.n_outputs, len(bias), generator, gain=0.1)
        self.output.bias.data.copy_(bias.unsqueeze(1))
        zeros = self.output.bias.new_zeros
        self.register_buffer("member_widening", zeros(self.n_members, 1, head.n_widths))
        self.register_buffer("ensemble_widening", zeros(head.n_widths))
        self.block_rows = rows_per_block(self.n_members * max(backbone.widest, len(bias)))
        if stem is not None:
            affordable = _MOST_STEM_CELLS // (self.n_trained * stem.n_inputs)
            self.block_rows = min(self.block_rows, max(affordable, 2))

    def forward(self, features: Tensor) -> Tensor:
        return self.after_stem(features if self.stem is None else self.stem(features))

    def after_stem(self, features: Tensor) -> Tensor:
        """The outputs, given what the stem made of the rows."""
        return self._read(self.backbone(features))

    def as_predicted(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The last hidden layer and the outputs. Unlike a call, it applies any fixed masks."""
        stem, backbone = self.stem, self.backbone
        features = features if stem is None else stem(features)
        is_masked = backbone.shape.n_masks > 0
        hidden = backbone.under_masks(features) if is_masked else backbone(features)
        return hidden, self._read(hidden)

    def _read(self, hidden: Tensor) -> Tensor:
        return self.output(hidden.mT).mT

    @property
    def widening(self) -> Widening:
        """What calibration found."""
        return Widening(self.member_widening, self.ensemble_widening)

    def activations(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """`as_predicted`, for one block of ``(n_rows, n_features)`` rows.

        A single network has tiles of the rows where the members would be.
        """
        is_tiled = self.n_members == 1 and self.stem is None
        return self.as_predicted(tiled(rows) if is_tiled else rows.expand(self.n_trained, -1, -1))

    def join(self, outputs: Sequence[Tensor]) -> Tensor:
        """Blocks of outputs from `activations` as ``(n_members, n_rows, n_outputs)``."""
        if len(outputs) == 1 and outputs[0].shape[0] == self.n_members:
            return outputs[0]
        tiles = [tile for block in outputs for tile in block.mT.split(self.n_members)]
        return torch.cat(tiles, dim=2).mT

    @torch.no_grad()
    def outputs_for(self, blocks: Iterable[Tensor]) -> Tensor:
        """Every member's outputs for several blocks of rows, of any size."""
        parts = (part for block in blocks for part in in_blocks(block, self.block_rows))
        return self.join([self.activations(part)[1] for part in parts])

    def distribution(self, outputs: Tensor, prior_weight: NDArray | None = None) -> Distribution:
        """The calibrated prediction for all the members' outputs, mixed with the prior."""
        prior_weight = np.zeros(outputs.shape[1]) if prior_weight is None else prior_weight
        return self.head.distribution(self.head(outputs.double(), self.widening), prior_weight)

    def take_over(self, earlier: "Network") -> None:
        """Copy what a network of the same shape has learned, beyond its stem."""
        self.load_arrays(earlier.arrays())
        self.is_resumed = True

    def copy_of_stem(self) -> BaseStem | None:
        """For a network that goes on from this one."""
        return copy.deepcopy(self.stem)

    def with_features(self, n_features: int, positions: NDArray[np.intp]) -> "Network":
        """A copy that reads its features at ``positions`` among more, and ignores the others."""
        network = copy.deepcopy(self)
        if self.stem is None:
            network.backbone.spread_features(n_features, positions)
        elif n_features != self.stem.n_inputs:
            raise ValueError(
                "These rows bring new labels or a column's first gap, which need more features "
                "than your backbone takes. Fit afresh, on rows that include them."
            )
        return network

    def rescale_targets(self, scale: NDArray, shift: NDArray) -> None:
        """Make a regressor predict ``scale * y + shift`` where it predicted y."""
        assert isinstance(self.head, RegressionHead)
        gain, offset = self.head.rescaling(torch.tensor(scale), torch.tensor(shift))
        self.output.weight.data *= gain.unsqueeze(1)
        self.output.bias.data.mul_(gain.unsqueeze(1)).add_(offset.unsqueeze(1))
        self.head.scale_floor = self.head.scale_floor * torch.tensor(scale)

    def trained_state(self) -> list[list[Tensor]]:
        """For each set of weights, views of all that training changes."""
        return [
            [weight.detach()[member] for weight in self._batched_weights()]
            + [own.detach() for own in (self.stem.learned(member) if self.stem else ())]
            for member in range(self.n_trained)
        ]

    def arrays(self) -> list[NDArray]:
        """All that fitting set beyond the stem: weights in the layers' order, then the rest."""
        return [values.detach().numpy() for values in self._learned()]

    def load_arrays(self, arrays: Sequence[NDArray]) -> None:
        """The reverse of `arrays`."""
        load_into(self._learned(), arrays)

    def all_arrays(self) -> tuple[NDArray, ...]:
        """`arrays`, and then each member's in the stem."""
        return *self.arrays(), *(values.detach().numpy() for values in self._learned_by_stem())

    def load_all_arrays(self, arrays: Sequence[NDArray]) -> None:
        """The reverse of `all_arrays`."""
        load_into([*self._learned(), *self._learned_by_stem()], arrays)

    def _learned_by_stem(self) -> list[Tensor]:
        stem, members = self.stem, range(self.n_trained)
        return [own for member in members for own in stem.learned(member)] if stem else []

    def _batched_weights(self) -> list[Tensor]:
        return [*self.backbone.parameters(), *self.output.parameters()]

    def _learned(self) -> list[Tensor]:
        return [
            *self._batched_weights(),
            self.backbone.masks,
            self.member_widening,
            self.ensemble_widening,
            *self.head.learned(),
        ]


def load_into(learned: Sequence[Tensor], arrays: Sequence[NDArray]) -> None:
    """Give each tensor its array's values."""
    for values, array in zip(learned, arrays, strict=True):
        values.data = torch.tensor(array).view_as(values)


@torch.inference_mode(False)
def rebuilt(
    build: Callable[[torch.Generator], tuple[Network, Part]], arrays: Sequence[NDArray]
) -> tuple[Network, Part]:
    """A trained network from its `Network.all_arrays`, with whatever else ``build`` gives."""
    network, part = build(torch.Generator())  # its draws are overwritten
    network.load_all_arrays(arrays)
    return network.eval(), part
