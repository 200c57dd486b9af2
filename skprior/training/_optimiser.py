"""AdamW, run along the principal axes of each layer's gradients."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

# The axes are found often early on, while the gradients change fast, and then at intervals.
_FIRST_REFRESHES = (1, 5, 20)
_REFRESH_INTERVAL = 60
_SCATTER_INTERVAL = 4
_SCATTER_DECAY = 0.9
_ITERATIONS = 3
_PADDING = 3e-6
# Rotating a layer costs the square of its inputs. Beyond this, the steps saved do not repay it.
_MOST_INPUTS = 256

State = dict[str, Tensor]


class RotatedAdamW(torch.optim.Optimizer):
    """One-sided SOAP (Vyas et al., 2024), for weights of shape ``(members, outputs, inputs)``.

    Adam scales each weight's step on its own, so it crawls where a layer's inputs are correlated,
    as hidden units always are. In the eigenbasis of the gradients they are not. Parameter groups
    without ``rotate`` get plain AdamW.
    """

    def __init__(self, params: Iterable[Any], lr: float) -> None:
        defaults = {"lr": lr, "betas": (0.9, 0.95), "weight_decay": 0.0, "rotate": False}
        super().__init__(params, defaults)

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        # torch wraps its own for the compiler, whose import would add seconds to the first fit.
        inspect.unwrap(torch.optim.Optimizer.add_param_group)(self, param_group)

    def step(self, closure: Callable[[], Any]) -> Any:  # type: ignore[override]
        loss = closure()
        with torch.no_grad():
            for group in self.param_groups:
                self._step_group(group)
        return loss

    def zero_grad(self, set_to_none: bool = True) -> None:
        # torch's own takes as long as a small layer, in hooks for its profiler and compiler.
        for group in self.param_groups:
            for weight in group["params"]:
                weight.grad = None

    def _step_group(self, group: dict[str, Any]) -> None:
        step = group["step"] = group.get("step", 0) + 1
        plain: list[tuple[Any, State]] = []
        rotated: list[tuple[Any, State]] = []
        for weight in group["params"]:
            if weight.grad is not None:
                state = self.state[weight] = self.state[weight] or _new_state(weight, group)
                (rotated if "axes" in state else plain).append((weight, state))

        lr, decay = group["lr"], group["weight_decay"]
        if plain:
            _adamw([(weight, weight.grad, state) for weight, state in plain], group, lr, decay)
        if rotated:
            # At a rate and a decay of 1, AdamW replaces what it is given by its move.
            moves = [(s["move"], _rotate(weight.grad, s, step), s) for weight, s in rotated]
            _adamw(moves, group, lr=1.0, decay=1.0)
            for weight, state in rotated:
                weight.baddbmm_(state["move"], state["axes"].mT, beta=1 - lr * decay, alpha=lr)


def _new_state(weight: Tensor, group: dict[str, Any]) -> State:
    state = {"mean": torch.zeros_like(weight), "square": torch.zeros_like(weight)}
    if group["rotate"] and weight.shape[2] <= _MOST_INPUTS:
        state["move"] = torch.zeros_like(weight)
        state["axes"] = torch.diag_embed(torch.ones_like(weight[:, 0]))
        state["scatter"] = torch.zeros_like(state["axes"])
    return state


def _adamw(
    items: list[tuple[Tensor, Tensor, State]], group: dict[str, Any], lr: float, decay: float
) -> None:
    """torch's fused update of each ``(value, gradient, state)``, without its costly wrapper."""
    values, gradients, states = map(list, zip(*items, strict=True))
    torch._fused_adamw_(
        values,
        gradients,
        [state["mean"] for state in states],
        [state["square"] for state in states],
        [],
        [values[0].new_full((), group["step"])] * len(values),
        lr=lr,
        beta1=group["betas"][0],
        beta2=group["betas"][1],
        weight_decay=decay,
        eps=1e-8,
        amsgrad=False,
        maximize=False,
    )


def _rotate(gradient: Tensor, state: State, step: int) -> Tensor:
    """The gradient along the layer's axes, which it also helps to keep up to date."""
    if step <= _FIRST_REFRESHES[1] or step % _SCATTER_INTERVAL == 0:
        state["scatter"].baddbmm_(gradient.mT, gradient, beta=_SCATTER_DECAY)
    if step in _FIRST_REFRESHES or step % _REFRESH_INTERVAL == 0:
        axes = _principal_axes(state["scatter"], state["axes"])
        turn = state["axes"].mT @ axes
        state.update(axes=axes, mean=state["mean"] @ turn, square=state["square"] @ turn.square())
    return torch.bmm(gradient, state["axes"])


def _principal_axes(scatter: Tensor, axes: Tensor) -> Tensor:
    """Move ``axes`` toward the eigenvectors of ``scatter``, by orthogonal iteration.

    An eigensolver would make the host wait for a GPU, and take as long there as all the steps.
    """
    # Scaled and padded, so that no gradients are too alike, small or large for a Cholesky factor.
    trace = scatter.diagonal(dim1=1, dim2=2).sum(1)[:, None, None]
    scaled, axes = (scatter / trace).nan_to_num(0, 0, 0).double(), axes.double()
    scaled.diagonal(dim1=1, dim2=2).add_(_PADDING)
    for _ in range(_ITERATIONS):
        images = scaled @ axes
        lengths, order = images.square().sum(1, keepdim=True).sort(descending=True, stable=True)
        images = images.take_along_dim(order, dim=2) * lengths.rsqrt()
        upper = torch.linalg.cholesky_ex(images.mT @ images).L.mT
        axes = torch.linalg.solve_triangular(upper, images, upper=True, left=False)
    return axes.to(scatter.dtype)
