"""A bidirectional recurrent network over a graph, with attention where its arcs merge."""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from skprior._types import Positions
from skprior.nn._recurrent import seeded
from skprior.preprocessing._row_features import sent


class Levels(NamedTuple):
    """Each arc once in each direction, in the order of reading, and cut into steps.

    Backward, an arc runs from its target to its source, and both are numbered ``n_nodes`` higher.
    So one step reads a level of every lattice in both directions.

    Attributes
    ----------
    order : Tensor
        Arcs, with ``n_arcs`` added for the backward direction. ``places`` is its inverse.
    heads : Tensor
        Of the arcs in that order.
    steps : list
        For each, its arcs' tails, their heads among the step's own, and those nodes.
    """

    n_nodes: int
    order: Tensor
    places: Tensor
    heads: Tensor
    sizes: list[int]
    steps: list[tuple[Tensor, Tensor, Tensor]]

    @classmethod
    def of(cls, nodes: Positions, steps: Positions, device: torch.device | str) -> Self:
        """From `Pieces`' arrays of those names."""
        names, nodes = np.unique(nodes, return_inverse=True)
        tails, heads = np.vstack([nodes, len(names) + nodes[:, ::-1]]).T
        order = np.lexsort([heads, steps.T.ravel()])
        tails, heads = tails[order], heads[order]
        sizes = np.unique(steps, return_counts=True)[1]
        stops, is_new = sizes.cumsum(), np.append(True, heads[1:] != heads[:-1])
        merged = is_new.cumsum() - 1
        firsts = merged[stops - sizes]
        by_step = (
            sent(tails, device).split(sizes.tolist()),
            sent(merged - firsts.repeat(sizes), device).split(sizes.tolist()),
            sent(heads[is_new], device).split(np.diff(firsts, append=is_new.sum()).tolist()),
        )
        tensors = (sent(own, device) for own in (order, order.argsort(), heads))
        return cls(2 * len(names), *tensors, sizes.tolist(), list(zip(*by_step, strict=True)))  # type: ignore[call-arg, arg-type]


class LatticeRNN(nn.Module):
    """An arc's state is a gated step from its tail's. A node's is attention over its arcs'.

    The attention starts from the arcs' posteriors. On a 1-best list it has nothing to choose, and
    this is a plain bidirectional network. The directions differ in their input weights.
    """

    def __init__(self, n_features: int, n_state: int, generator: torch.Generator) -> None:
        super().__init__()
        self.n_state = n_state
        self.inputs = seeded(nn.Linear, generator, n_features, 2 * 2 * n_state)
        self.recurrence = seeded(nn.Linear, generator, n_state, 2 * n_state, bias=False)
        self.attention = seeded(nn.Linear, generator, n_state, 1, bias=False)

    def forward(self, x: Tensor, log_posteriors: Tensor, levels: Levels, wanted: Tensor) -> Tensor:
        """For the ``wanted`` arcs, their own states and their heads', in both directions."""
        inputs = torch.cat(self.inputs(x).chunk(2, dim=1)).index_select(0, levels.order)
        priors = log_posteriors.repeat(2).index_select(0, levels.order).unsqueeze(1)
        nodes, states = x.new_zeros(levels.n_nodes, self.n_state), []
        by_step = inputs.split(levels.sizes), priors.split(levels.sizes), levels.steps
        for own, prior, (tails, merges, heads) in zip(*by_step, strict=True):
            state, weight = self.step(own, prior, nodes.index_select(0, tails))
            states.append(state)
            if len(heads) < len(tails):
                totals = weight.new_zeros(len(heads), 1).index_add(0, merges, weight)
                sums = state.new_zeros(len(heads), self.n_state).index_add(
                    0, merges, weight * state
                )
                state = sums / totals
            nodes.index_copy_(0, heads, state)
        places = levels.places[torch.stack([wanted, len(x) + wanted], dim=1)].flatten()
        both = (
            torch.cat(states).index_select(0, places),
            nodes.index_select(0, levels.heads[places]),
        )
        return torch.cat(both, dim=1).view(len(wanted), -1)

    def step(self, inputs: Tensor, log_posteriors: Tensor, before: Tensor) -> tuple[Tensor, Tensor]:
        """Some arcs' states, and their weights where they merge."""
        gate, new = torch.addmm(inputs, before, self.recurrence.weight.T).chunk(2, dim=1)
        state = torch.lerp(before, new.tanh(), gate.sigmoid())
        return state, torch.addmm(log_posteriors, state, self.attention.weight.T).exp()
