"""The forward and backward pass of a step, replayed as a CUDA graph.

A step is a few hundred tiny kernels. Launching them one by one takes far longer than running them.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

from skprior.nn._layers import Dropout

# Takes a batch's tensors, and gives the loss and the network's outputs.
Forward = Callable[..., tuple[Tensor, Tensor]]


class ReplayedPass:
    """Stands in for ``forward`` and then ``loss.backward()``, on batches of one shape."""

    def __init__(self) -> None:
        self.recorded_for: list[tuple[int, bool]] = []

    def __call__(
        self, module: nn.Module, forward: Forward, batch: Sequence[Tensor]
    ) -> tuple[Tensor, Tensor]:
        # A callback may freeze or replace a weight, which a recording would not notice.
        weights = list(module.parameters())
        layout = [(weight.data_ptr(), weight.requires_grad) for weight in weights]
        if layout != self.recorded_for:
            self.learning = [weight for weight in weights if weight.requires_grad]
            self._record(module, forward, batch)
            self.recorded_for = layout

        for recorded, given in zip(self.batch, batch, strict=True):
            recorded.copy_(given)
        self.graph.replay()
        for weight, gradient in zip(self.learning, self.gradients, strict=True):
            weight.grad = gradient
        return self.loss.clone(), self.outputs.clone()  # the next replay overwrites them

    def _record(self, module: nn.Module, forward: Forward, batch: Sequence[Tensor]) -> None:
        self.batch = [values.clone() for values in batch]
        self.graph, stream = torch.cuda.CUDAGraph(), _recording_stream(batch[0].device)
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            self._run(forward)  # libraries set themselves up on first use, which cannot be recorded
        for layer in module.modules():
            if isinstance(layer, Dropout):
                self.graph.register_generator_state(layer.stream)
        with torch.cuda.graph(self.graph, stream=stream, capture_error_mode="thread_local"):
            self._run(forward)

    def _run(self, forward: Forward) -> None:
        loss, outputs = forward(*self.batch)
        gradients = torch.autograd.grad(loss, self.learning)
        self.loss, self.outputs = loss.detach(), outputs.detach()
        # Laid out as the weights are, which the fused optimiser requires.
        self.gradients = [gradient.contiguous() for gradient in gradients]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()  # a checkpoint pickles the net, and a graph cannot be pickled


@cache
def _recording_stream(device: torch.device) -> torch.cuda.Stream:
    """One for all fits, because cuBLAS keeps a workspace for every stream that it has met."""
    return torch.cuda.Stream(device)
