"""Which arcs are rivals: those that cover the same moment."""

import numpy as np
from numpy.typing import NDArray

from skprior._types import Floats, Positions
from skprior.confidence._graph import Graph


def total_at(start: Floats, end: Floats, values: Floats, kinds: Positions) -> Floats:
    """For each arc, the sum of ``values`` over the arcs of its kind that cover its midpoint.

    It is NaN unless every arc has times.
    """
    if not len(start) or np.isnan(start + end).any():
        return np.full(len(start), np.nan)
    ranks = np.unique([start, end, (start + end) / 2], return_inverse=True)[1]
    starts, ends, middles = ranks + kinds * ranks.size

    def up_to_middles(times: Positions) -> Floats:
        order = times.argsort()
        return np.append(0, values[order].cumsum())[times[order].searchsorted(middles, "right")]

    return up_to_middles(starts) - up_to_middles(ends)


def slots_of(
    graph: Graph, words: NDArray, start: Floats, end: Floats, posteriors: Floats
) -> list[int]:
    """A slot for each word's arc, such that slots rise along every path.

    Of the slots that an arc spans, it joins the one that has most of the same word, or else the
    one whose likeliest word overlaps it most. The likeliest arcs choose first.
    """
    if np.isnan(start + end).any():
        start, end = graph.levels[[graph.source, graph.target]].astype(np.float64)
    boundaries = _boundaries(graph, words != "", end)
    slots = [-1] * len(words)
    masses: list[dict[str, float]] = [{} for _ in range(max(boundaries))]
    leaders: list[tuple[float, float, float]] = [(0, 0, 0)] * len(masses)

    def appeal(slot: int) -> tuple[float, float, float]:
        chance, first, last = leaders[slot]
        overlap = max(0, min(last, end[arc]) - max(first, start[arc]))
        return masses[slot].get(word, 0), chance * overlap, -abs(2 * slot + 1 - low - high)

    for arc in np.argsort(-posteriors, kind="stable").tolist():
        if word := words[arc]:
            low, high = boundaries[graph.source[arc]], boundaries[graph.target[arc]]
            slot = slots[arc] = max(range(low, high), key=appeal)
            if not masses[slot]:
                leaders[slot] = posteriors[arc], start[arc], end[arc]
            masses[slot][word] = masses[slot].get(word, 0) + posteriors[arc]
    return slots


def _boundaries(graph: Graph, is_word: NDArray[np.bool_], end: Floats) -> list[int]:
    """Nodes in order of time share a boundary until a word runs between two of them."""
    times = [-np.inf] * graph.n_nodes
    for arc in graph.levels[graph.source].argsort().tolist():
        node = graph.target[arc]
        times[node] = max(times[node], times[graph.source[arc]], end[arc])
    boundaries, current = [0] * graph.n_nodes, 0
    ends = graph.target
    for arc in np.lexsort([ends, graph.levels[ends], np.array(times)[ends]]).tolist():
        current = max(current, boundaries[graph.source[arc]] + int(is_word[arc]))
        boundaries[ends[arc]] = current
    return boundaries
