"""Ordinary torch modules, one for each member, in front of the batched layers."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from skprior.nn._cnn import ImageShape, channels_first, make_cnn
from skprior.nn._tiles import in_blocks

# Outside training, a module is given about this many numbers at a time.
_CHUNK_CELLS = 2**16


class BaseStem(nn.Module):
    """Maps ``(members, rows, n_inputs)`` to ``(members, rows, n_outputs)``."""

    n_outputs: int
    keeps_statistics = False

    def __init__(self, members: Sequence[nn.Module], n_inputs: int) -> None:
        super().__init__()
        self.members, self.n_inputs = nn.ModuleList(members), n_inputs

    def learned(self, member: int) -> list[Tensor]:
        """One member's weights and running statistics."""
        module = self.members[member]
        return [*module.parameters(), *running_statistics(module)]


class Stem(BaseStem):
    """For a table's features, or with an ``image_shape`` for pixels, channels last."""

    def __init__(
        self,
        members: Sequence[nn.Module],
        image_shape: ImageShape | None,
        n_inputs: int,
        is_users: bool,
    ) -> None:
        super().__init__(members, n_inputs)
        self.image_shape, self.is_users, self.takes_float64 = image_shape, is_users, True
        # A list, so that torch does not take them for more weights to train.
        self._in_float64: list[nn.Module] = []
        self.eval()
        with torch.no_grad():  # this also gives lazy modules their weights
            blank = torch.zeros(len(members), 2, n_inputs, dtype=torch.float32)
            self.n_outputs = self(blank).shape[2]
            try:
                self(blank.double())
            except (RuntimeError, ValueError):  # it makes float32 tensors of its own
                self.takes_float64 = False
        self._in_float64 = []

    @classmethod
    def of_cnns(cls, n_members: int, image_shape: ImageShape, generator: torch.Generator) -> Stem:
        cnns = [make_cnn(image_shape, generator) for _ in range(n_members)]
        return cls(cnns, image_shape, math.prod(image_shape), is_users=False)

    @classmethod
    def of_users(
        cls,
        backbone: nn.Module | Callable[[], nn.Module],
        n_members: int,
        image_shape: ImageShape | None,
        sample: Tensor,
    ) -> Stem:
        """Copies of a module, or what a function makes, once they pass a trial on ``sample``."""
        made: list[Any] = [
            backbone if isinstance(backbone, nn.Module) else backbone() for _ in range(n_members)
        ]
        if not isinstance(made[0], nn.Module):
            raise TypeError(f"backbone must make a torch.nn.Module; got {made[0]!r}.")
        try:
            members = [copy.deepcopy(module).to("cpu", torch.float32) for module in made]
        except RuntimeError as error:
            raise ValueError(f"backbone must be a module that can be copied. ({error})") from error
        rows = sample.expand(n_members, -1, -1)
        try:
            stem = cls(members, image_shape, sample.shape[1], is_users=True)
            with torch.no_grad():
                together, alone = stem(rows), stem(rows[:, -1:])
        except (AttributeError, IndexError, RuntimeError, TypeError, ValueError) as error:
            shape = sample.shape[1:] if image_shape is None else (image_shape[2], *image_shape[:2])
            raise ValueError(
                f"backbone must map a batch of shape {('n_rows', *shape)} to one tensor of "
                f"features. Lazy layers, such as torch.nn.LazyLinear, take any width. ({error})"
            ) from error
        tolerance = 1e-3 * float(together.abs().max())
        if not torch.allclose(together[:, -1:], alone, atol=tolerance):
            raise ValueError(
                "In eval mode, backbone must give a row the same finite features on every call "
                "and in any batch."
            )
        return stem

    def forward(self, x: Tensor) -> Tensor:
        if x.dtype == torch.float64 and not self.takes_float64:
            return self(x.float()).double()
        if x.dtype == torch.float64 and not self._in_float64:
            self._in_float64 = [copy.deepcopy(module).double() for module in self.members]
        members = self._in_float64 if x.dtype == torch.float64 else self.members
        size = x.shape[1] if self.training else max(1, _CHUNK_CELLS // self.n_inputs)
        return torch.stack(
            [
                torch.cat([self._features(module, chunk) for chunk in in_blocks(rows, size)])
                for module, rows in zip(members, x, strict=True)
            ]
        )

    def _features(self, module: nn.Module, rows: Tensor) -> Tensor:
        if self.image_shape is not None:
            rows = channels_first(rows, self.image_shape)
        if self.is_users:  # which may view its input, or write on it
            rows = rows.clone(memory_format=torch.contiguous_format)
        return module(rows).reshape(len(rows), -1)

    def train(self, mode: bool = True) -> Stem:
        """Whatever has only frozen weights stays in eval mode, so that it does not change."""
        super().train(mode)
        self._in_float64 = []
        for module in self.members.modules():
            weights = list(module.parameters())
            is_frozen = weights and not any(weight.requires_grad for weight in weights)
            if is_frozen or (self.keeps_statistics and hasattr(module, "running_mean")):
                module.eval()
        return self


def running_statistics(module: nn.Module) -> list[Tensor]:
    """The buffers that normalisation layers learn. Others, such as masks, are constants."""
    return [
        own
        for name, own in module.named_buffers()
        if name.endswith(("running_mean", "running_var"))
    ]
