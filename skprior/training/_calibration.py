"""Widening or narrowing a trained network's predictions to fit its held-out rows."""

import math
from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize
from torch import Tensor

from skprior.nn import Network
from skprior.nn.heads import RegressionHead, Widening
from skprior.training._batches import Rows

_LOG_FACTOR_BOUNDS = (-2.0, 8.0)
# A scale chosen on n rows, at their best epoch, is too small by 1 + 1/n to this power.
_OPTIMISM = 3.0
# With many classes or targets, fewer rows are used, so that their distributions fit in memory.
_MOST_CELLS = 2**23


def widening_penalty(log_factor: Tensor) -> Tensor:
    """In nats. It keeps a few lucky held-out rows from making a model very sharp."""
    return log_factor.square()


def calibrate(network: Network, rows: Rows, held_out: list[NDArray[np.intp]]) -> None:
    """Set the network's widening: first each member's, and then the ensemble's."""
    positions = np.unique(np.concatenate(held_out))
    cells = len(positions) * network.n_members * network.head.row_cells
    positions = positions[:: math.ceil(cells / _MOST_CELLS)]
    is_unseen = torch.from_numpy(np.stack([np.isin(positions, own) for own in held_out]))
    outputs = network.outputs_for(rows.features.blocks(positions, network.block_rows)).double()
    y, weights = rows.targets[positions], rows.weights[positions]
    weights = weights / weights.mean()
    head = network.head

    own = is_unseen.byte().argsort(dim=1, descending=True, stable=True)[:, : is_unseen.sum(1).max()]
    own_outputs = outputs.take_along_dim(own.unsqueeze(-1), dim=1)
    own_y, own_weights = y[own], weights[own] * is_unseen.gather(1, own)

    def members_nll(member: Tensor) -> Tensor:
        parameters = head(own_outputs, Widening(member))
        return (head.held_out_loss(parameters, own_y, own.shape[1]) * own_weights).sum()

    member = _minimise(members_nll, network.member_widening.shape)
    network.member_widening.copy_(member)
    calibrated = head(own_outputs, Widening(member))
    head.fit_held_out(calibrated, own_y, own_weights)

    shared = is_unseen.sum(0) >= 2
    if shared.any():
        network.ensemble_widening.copy_(
            _ensemble_widening(
                network, outputs[:, shared], y[shared], weights[shared], is_unseen[:, shared]
            )
        )
    if isinstance(head, RegressionHead):
        misses = head.outcome(own_y) - head.expected_target(calibrated)
        n_rows = _independent_rows(misses, own_weights, rows.groups[positions][own])
        network.member_widening += _OPTIMISM * math.log1p(1 / min(n_rows, len(positions)))


def _independent_rows(misses: Tensor, weights: Tensor, groups: Tensor) -> float:
    """How many rows these are worth, given unequal weights and groups that miss the same way."""
    votes = (misses.sign() * weights.unsqueeze(-1)).flatten(0, 1)
    labels, group = groups.flatten().unique(return_inverse=True)
    by_group = torch.zeros_like(votes).index_add_(0, group, votes)
    worth = float(weights.sum().square() / by_group.square().sum(0).mean())
    # A few groups may miss in different ways by luck, so go halfway to counting each as one row.
    return min(worth, math.sqrt(worth * len(labels)))


def _ensemble_widening(
    network: Network, outputs: Tensor, y: Tensor, weights: Tensor, is_unseen: Tensor
) -> Tensor:
    """Undo the excess width of a mixture of members that are each calibrated alone.

    Averaging cancels part of the members' errors, while their disagreement adds to the spread.
    Only the members that never saw a row can show this, usually two. The effect grows as
    ``1 - 1 / n_members``, which carries the estimate over to the whole ensemble.
    """
    head, n_judges = network.head, int(is_unseen.sum(0).min())
    judges = is_unseen.byte().argsort(dim=0, descending=True, stable=True)[:n_judges]
    outputs = outputs.take_along_dim(judges.unsqueeze(-1), dim=0)
    member = network.member_widening[judges, 0].double()

    def pooled_nll(ensemble: Tensor) -> Tensor:
        losses = head.held_out_loss(head(outputs, Widening(member, ensemble)), y, len(y))
        return ((math.log(n_judges) - (-losses).logsumexp(0)) * weights).sum()

    log_factor = _minimise(pooled_nll, network.ensemble_widening.shape)
    return log_factor * (1 - 1 / network.n_members) / (1 - 1 / n_judges)


def _minimise(nll: Callable[[Tensor], Tensor], shape: torch.Size) -> Tensor:
    """The log factors that minimise ``nll`` plus the penalty."""

    def value_and_gradient(flat: NDArray) -> tuple[float, NDArray]:
        log_factor = torch.tensor(flat, requires_grad=True)
        total = nll(log_factor.view(shape)) + widening_penalty(log_factor).sum()
        return total.item(), torch.autograd.grad(total, log_factor)[0].numpy()

    start = np.zeros(shape.numel())
    bounds = [_LOG_FACTOR_BOUNDS] * len(start)
    result = minimize(value_and_gradient, start, jac=True, bounds=bounds, options={"ftol": 1e-6})
    return torch.from_numpy(result.x).view(shape)
