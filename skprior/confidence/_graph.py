"""The shape of a lattice, and sums and maxima over its paths. Nothing here recurses."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from skprior._types import Floats, Positions


class ShapeError(ValueError):
    """It names an ``arc`` or a ``node``, so that a reader can name the line."""

    def __init__(self, message: str, arc: int | None = None, node: int | None = None) -> None:
        super().__init__(message)
        self.arc, self.node = arc, node


@dataclass(frozen=True)
class Graph:
    """Arcs between nodes that are numbered from 0, with one first node and one last."""

    source: Positions
    target: Positions

    @cached_property
    def n_nodes(self) -> int:
        return 1 + int(max(self.source.max(initial=0), self.target.max(initial=0)))

    @cached_property
    def levels(self) -> Positions:
        """The most arcs on any path to each node. It raises if this is no lattice."""
        if np.array_equal([self.source, self.target - 1], [np.arange(len(self.source))] * 2):
            return np.arange(self.n_nodes)
        waiting = np.bincount(self.target, minlength=self.n_nodes).tolist()
        successors: list[list[int]] = [[] for _ in waiting]
        for source, target in zip(self.source.tolist(), self.target.tolist(), strict=True):
            successors[source].append(target)
        levels, ready = [0] * len(waiting), [node for node, n in enumerate(waiting) if not n]
        for node in ready:  # which grows
            for successor in successors[node]:
                waiting[successor] -= 1
                if not waiting[successor]:
                    levels[successor] = levels[node] + 1
                    ready.append(successor)
        if len(ready) < len(waiting):
            arc = self._arc_on_a_cycle()
            raise ShapeError(f"A lattice must have no cycle; arc {arc} is on one.", arc=arc)
        self._check_ends(np.array(levels))
        return np.array(levels)

    def sums(self, weights: Floats) -> tuple[Floats, Floats]:
        """The log of the total weight of the paths before each node, and of those after it."""
        totals = []
        for order, tails, heads, first in self._directions:
            total = [-math.inf] * self.n_nodes
            total[first] = 0.0
            for tail, head, weight in zip(tails, heads, weights[order].tolist(), strict=True):
                new, old = total[tail] + weight, total[head]
                total[head] = max(new, old) + math.log1p(math.exp(-abs(new - old)))
            totals.append(np.array(total))
        return totals[0], totals[1]

    def posteriors(self, weights: Floats) -> Floats:
        """Each arc's share of the total weight of all paths."""
        before, after = self.sums(weights)
        total = before[self.levels.argmax()]
        return np.exp((before[self.source] + weights + after[self.target] - total).clip(max=0))

    def best_arcs(self, weights: Floats, backward: bool = False) -> tuple[Floats, list[int]]:
        """The weight of the best path to each node, and that path's last arc or -1."""
        order, tails, heads, first = self._directions[backward]
        best, arcs = [-math.inf] * self.n_nodes, [-1] * self.n_nodes
        best[first] = 0.0
        steps = zip(order.tolist(), tails, heads, weights[order].tolist(), strict=True)
        for arc, tail, head, weight in steps:
            if best[tail] + weight > best[head]:
                best[head], arcs[head] = best[tail] + weight, arc
        return np.array(best), arcs

    def best_path(self, weights: Floats) -> Positions:
        """Its arcs, in order."""
        path = self.follow(self.best_arcs(weights)[1], int(self.levels.argmax()))
        return np.array(path[::-1], np.intp)

    def follow(self, arcs: list[int], node: int, backward: bool = False) -> list[int]:
        """The arcs of the path to ``node`` that `best_arcs` found, from the node outward."""
        path, tails = [], self.target if backward else self.source
        while (arc := arcs[node]) >= 0:
            path.append(arc)
            node = tails[arc]
        return path

    @cached_property
    def _directions(self) -> list[tuple[Positions, list[int], list[int], int]]:
        """Forward and backward: an order of the arcs, their tails and heads, and the first node."""
        order = self.levels[self.source].argsort(kind="stable")
        sources, targets = self.source[order].tolist(), self.target[order].tolist()
        return [
            (order, sources, targets, int(self.levels.argmin())),
            (order[::-1], targets[::-1], sources[::-1], int(self.levels.argmax())),
        ]

    def _arc_on_a_cycle(self) -> int:
        links = coo_array(
            (np.ones(len(self.source)), (self.source, self.target)), (self.n_nodes,) * 2
        )
        part = connected_components(links, connection="strong")[1]
        return int(np.flatnonzero(part[self.source] == part[self.target])[-1])

    def _check_ends(self, levels: Positions) -> None:
        """Of several first or last nodes, it names the one that looks least like a true end."""
        nodes = np.arange(self.n_nodes)
        lasts, firsts = np.setdiff1d(nodes, self.source), np.setdiff1d(nodes, self.target)
        if len(lasts) > 1:
            node = int(lasts[levels[lasts].argmin()])
            raise ShapeError(f"Node {node} dangles: no arc leaves it.", node=node)
        if len(firsts) > 1:
            node = int(firsts[np.bincount(self.source, minlength=len(nodes))[firsts].argmin()])
            raise ShapeError(f"Node {node} dangles: no arc enters it.", node=node)
