"""Layers with separate weights for each member, applied in one batched call.

They take and give ``(members, features, rows)``. With the rows last in memory, vector instructions
run along them, and so do those of a head that reads a few outputs at a time.

They draw on the generator they are given and never on torch's global one. They compute in the
precision of their input, so one set of weights serves float32 and float64.
"""

import math

import torch
from torch import Tensor, nn

_FREQUENCY_RANGE = 16.0
# Fast cosines start faint, and grow only where they help.
_AMPLITUDE_DECAY = 0.75


def uniform(shape: tuple[int, ...], bound: float, generator: torch.Generator) -> nn.Parameter:
    """Weights between ``-bound`` and ``bound``."""
    values = torch.empty(shape, dtype=torch.float32)
    return nn.Parameter(values.uniform_(-bound, bound, generator=generator))


class Linear(nn.Module):
    """An affine map. ``gain`` scales the initial weights."""

    def __init__(
        self, n_members: int, n_in: int, n_out: int, generator: torch.Generator, gain: float = 1.0
    ) -> None:
        super().__init__()
        self.weight = uniform((n_members, n_out, n_in), gain / math.sqrt(n_in), generator)
        self.bias = nn.Parameter(self.weight.new_zeros(n_members, n_out, 1))

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight.to(x.dtype)
        if weight.shape[0] != x.shape[0]:  # one member, given several tiles of rows
            weight = weight.expand(x.shape[0], -1, -1)
        return torch.baddbmm(self.bias.to(x.dtype), weight, x)


class SiLU(nn.Module):
    """Overwrites its input where no gradient needs it, which halves the memory passed through."""

    def forward(self, x: Tensor) -> Tensor:
        return nn.functional.silu(x, inplace=not x.requires_grad)


class PeriodicEmbedding(nn.Module):
    """Appends a few learned cosines of the first features, so sharp responses are easy to learn."""

    def __init__(
        self,
        n_members: int,
        n_features: int,
        n_cosines: int,
        top_frequency: float,
        generator: torch.Generator,
    ) -> None:
        super().__init__()
        shape = (n_members, n_cosines, n_features, 1)
        # One frequency from each step of a ladder, so that no member lacks the high ones.
        jitter = torch.rand(shape, dtype=torch.float32, generator=generator)
        steps = torch.arange(n_cosines).view(-1, 1, 1) + jitter
        share_of_top = _FREQUENCY_RANGE ** (-steps / n_cosines)
        self.frequency = nn.Parameter(top_frequency * share_of_top)
        self.phase = uniform(shape, math.pi, generator)
        self.amplitude = nn.Parameter(self.frequency.detach().clamp(min=1) ** -_AMPLITUDE_DECAY)

    def forward(self, x: Tensor) -> Tensor:
        x = x.contiguous().unsqueeze(1)
        frequency = self.frequency
        cosines = (frequency * x.narrow(2, 0, frequency.shape[2])).add_(self.phase).cos()
        return torch.cat([x.squeeze(1), (self.amplitude * cosines).flatten(1, 2)], dim=1)


def dropout_masks(n_masks: int, width: int, rate: float, generator: torch.Generator) -> Tensor:
    """Of shape ``(n_masks, width, 1)``, and scaled as `Dropout` scales.

    Every unit is dropped about equally often, so a few masks stand in for many random ones.
    """
    if not n_masks:
        return torch.empty(0, width, 1, dtype=torch.float32)
    draws = torch.rand(1 + n_masks, width, 1, dtype=torch.float32, generator=generator)
    return ((draws[1:].argsort(0) + draws[0]) / n_masks).ge_(rate).div_(1 - rate)


class Dropout(nn.Module):
    """Dropout with its own random stream.

    The members share each mask. They train on different rows, so that does not couple them.
    """

    def __init__(self, rate: float, generator: torch.Generator) -> None:
        super().__init__()
        self.rate = rate
        self.seed = int(torch.randint(2**62, (), generator=generator))
        self.stream: torch.Generator | None = None

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        if self.stream is None:  # made late, because it must live on the device that trains
            self.stream = torch.Generator(x.device).manual_seed(self.seed)
        mask = x.new_empty(x.shape[1:]).uniform_(generator=self.stream)
        return x * mask.ge_(self.rate).div_(1 - self.rate)

    def __getstate__(self) -> dict[str, object]:
        return {**super().__getstate__(), "stream": None}
