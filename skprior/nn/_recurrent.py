"""A bidirectional LSTM over sequences that are stored end to end, and batched by length."""

import math
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from skprior.nn._layers import uniform

Layer = TypeVar("Layer", bound=nn.Module)

# The longest sequence of a batch is at most this many times the shortest.
_LENGTH_RATIO = 2.0
_SHORTEST = 8


def seeded(kind: type[Layer], generator: torch.Generator, *sizes: int, **options: Any) -> Layer:
    """One of torch's layers, with weights that are drawn from ``generator``."""
    layer = kind(*sizes, device="meta", dtype=torch.float32, **options)
    weights = {name: _drawn(own.shape, generator) for name, own in layer.named_parameters()}
    layer.load_state_dict(weights, assign=True)
    return layer


def embedding(n_items: int, size: int, generator: torch.Generator) -> nn.Embedding:
    """Unlike `seeded`, it does not wait seconds for torch to import its compiler."""
    return nn.Embedding.from_pretrained(_drawn((n_items, size), generator), freeze=False)


def _drawn(shape: tuple[int, ...], generator: torch.Generator) -> Tensor:
    return uniform(shape, 1 / math.sqrt(shape[-1]), generator).data


class LengthBatches(NamedTuple):
    """How to pad sequences of like lengths, for each direction along the first axis.

    ``steps`` holds each batch's positions among the inputs, ``(2, n_steps, n_sequences)``, and
    ``unpadded`` where each input's state then lies among all the batches' states.
    """

    steps: list[Tensor]
    unpadded: Tensor

    @classmethod
    def of(cls, lengths: NDArray[np.intp], device: torch.device | str) -> "LengthBatches":
        bands = np.ceil(np.emath.logn(_LENGTH_RATIO, np.maximum(lengths / _SHORTEST, 1)))
        return cls.in_bands(lengths, bands, device)

    @classmethod
    def in_bands(
        cls, lengths: NDArray[np.intp], bands: NDArray, device: torch.device | str
    ) -> "LengthBatches":
        """A batch for each value of ``bands``."""
        starts, steps, n_padded = np.cumsum(lengths) - lengths, [], 0
        unpadded = np.empty((2, lengths.sum()), np.intp)
        for band in np.unique(bands):
            start, length = starts[bands == band], lengths[bands == band]
            step = np.arange(length.max())[:, None]
            # Padding comes last in both directions, so no real state depends on it.
            both = start + np.stack([np.minimum(step, length - 1), (length - 1 - step).clip(0)])
            is_real = step < length
            unpadded[[[0], [1]], both[:, is_real]] = n_padded + np.flatnonzero(is_real)
            n_padded += is_real.size
            steps.append(torch.from_numpy(both).to(device))
        return cls(steps, torch.from_numpy(unpadded).to(device))


class BiLSTM(nn.Module):
    """Maps ``(n_inputs, n_features)`` to ``(n_inputs, 2 * n_hidden)`` (eq. 8.21)."""

    def __init__(self, n_features: int, n_hidden: int, generator: torch.Generator) -> None:
        super().__init__()
        self.directions = nn.ModuleList(
            seeded(nn.LSTM, generator, n_features, n_hidden) for _ in range(2)
        )

    def forward(self, x: Tensor, batches: LengthBatches) -> Tensor:
        halves = []
        for way, lstm in enumerate(self.directions):
            padded = (nn.functional.embedding(steps[way], x) for steps in batches.steps)
            states = torch.cat([lstm(batch)[0].flatten(0, 1) for batch in padded])
            halves.append(states.index_select(0, batches.unpadded[way]))
        return torch.cat(halves, dim=1)
