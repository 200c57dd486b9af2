"""Many lattices as arrays, from which the network takes a few pieces at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from skprior._types import Positions
from skprior.confidence._arcs import Arcs
from skprior.preprocessing._keys import Keys
from skprior.preprocessing._ragged import Ragged

# A lattice is cut where its paths pass a multiple of this many arcs, so that a training step on a
# few words never has to read an hour of speech.
PIECE_LEVELS = 128
MOST_LETTERS = 24
N_SYMBOLS = 128


class Part(NamedTuple):
    """One lattice's share of `Pieces`, with its own numbers for its nodes and pieces."""

    figures: NDArray[np.float32]
    words: Keys
    log_posteriors: NDArray
    nodes: Positions
    steps: Positions
    piece_of: Positions
    best: Positions
    symbols: NDArray[np.uint8]
    seconds: NDArray[np.float32]

    @classmethod
    def of(cls, arcs: Arcs, words: Keys, more_figures: NDArray) -> Self:
        lattice = arcs.lattice
        ends = np.column_stack([lattice.source, lattice.target])
        levels = lattice.graph.levels[ends]
        piece_of = levels[:, 0] // PIECE_LEVELS
        # A node that two pieces share becomes one in each.
        nodes = np.unique(ends + lattice.graph.n_nodes * piece_of[:, None], return_inverse=True)[1]
        levels = (levels - PIECE_LEVELS * piece_of[:, None]).clip(max=PIECE_LEVELS)
        steps = np.column_stack([levels[:, 1] - 1, levels[:, 0].max() - levels[:, 0]])
        figures, log_posteriors = (
            np.hstack([arcs.figures, more_figures]),
            np.log(arcs.posteriors + 1e-9),
        )
        return cls(
            figures, words, log_posteriors, nodes, steps, piece_of, arcs.best, *_letters(arcs)
        )


@dataclass(frozen=True)
class Pieces:
    """Arrays by arc, and then from ``best`` on, by word of the best paths.

    Attributes
    ----------
    nodes : ndarray of shape (n_arcs, 2)
        Sources and targets.
    steps : ndarray of shape (n_arcs, 2)
        When each arc is read, going forward and going backward. All the arcs into a node are read
        in one step, and before any arc out of it.
    arcs : Ragged
        Those of each piece.
    symbols, seconds : ndarray of shape (n_words, MOST_LETTERS)
        Each letter's number, or 0 for none; and its duration, or 0 if that is not known.
    """

    figures: NDArray[np.float32]
    words: Keys
    log_posteriors: NDArray[np.float32]
    nodes: Positions
    steps: Positions
    piece_of: Positions
    arcs: Ragged
    best: Positions
    symbols: NDArray[np.uint8]
    seconds: NDArray[np.float32]

    @classmethod
    def joined(cls, parts: Sequence[Part]) -> Self:
        shifted, n_nodes, n_pieces, n_arcs = [], 0, 0, 0
        for own in parts:
            moved = own.nodes + n_nodes, own.piece_of + n_pieces, own.best + n_arcs
            shifted.append(own._replace(nodes=moved[0], piece_of=moved[1], best=moved[2]))
            n_nodes, n_pieces, n_arcs = (
                moved[0].max() + 1,
                moved[1].max() + 1,
                n_arcs + len(own.words),
            )
        arrays = dict(
            zip(Part._fields, map(np.concatenate, zip(*shifted, strict=True)), strict=True)
        )
        arrays["log_posteriors"] = arrays["log_posteriors"].astype(np.float32)
        piece_of = arrays["piece_of"]
        return cls(**arrays, arcs=Ragged(piece_of.argsort(kind="stable"), np.bincount(piece_of)))


def _letters(arcs: Arcs) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """The recogniser's own units where it gave any, and otherwise the word's letters."""
    symbols = np.zeros((len(arcs.best), MOST_LETTERS), np.uint8)
    seconds = np.zeros(symbols.shape, np.float32)
    for row, arc in enumerate(arcs.best):
        units = arcs.lattice.units[arc] or [(own, 0) for own in arcs.spellings[arc] or " "]
        for place, (label, duration) in enumerate(units[:MOST_LETTERS]):
            number = int.from_bytes(label.encode(errors="replace"))
            symbols[row, place], seconds[row, place] = 1 + number % (N_SYMBOLS - 1), duration
    return symbols, seconds
