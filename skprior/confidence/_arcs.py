"""What one lattice says about each of its arcs."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from skprior._types import Floats, Positions
from skprior.confidence._calibration import log_odds
from skprior.confidence._lattice import Lattice
from skprior.confidence._slots import total_at
from skprior.confidence._words import parts

# Less likely arcs would have next to no attention, and are most of a raw lattice.
_LEAST_POSTERIOR = 0.005
_SHORTEST = 0.02
_NEARBY = 10
# A word that survives so much more weight on the sound does not rest on the language model.
_SHARPER = 3
# The first figures describe a word as any recogniser would, and are what the guard watches.
N_WATCHED = 4


@dataclass(frozen=True)
class Arcs:
    """``best`` are the arcs of the best path's words. A figure that is not known is NaN."""

    lattice: Lattice
    best: Positions
    spellings: list[str]
    posteriors: Floats
    figures: NDArray[np.float32]

    @classmethod
    def of(cls, lattice: Lattice, reads_rivals: bool) -> Self:
        """Of the likely arcs, or else of the best path alone."""
        is_pruned = reads_rivals and not lattice.is_linear
        lattice = lattice.prune(_LEAST_POSTERIOR) if is_pruned else lattice.best_path()
        best, posteriors = lattice.best_arcs(), lattice.posteriors()
        spellings = [" ".join(parts(word)) for word in lattice.words]
        own = _of_words(lattice, spellings)
        rivals = _against_rivals(lattice, posteriors) if reads_rivals else []
        on_path = _on_path(lattice, best, spellings) + means_nearby(own[:N_WATCHED] + rivals, best)
        columns = [*own, *rivals, by_arc(on_path, best, len(spellings))]
        figures = np.column_stack(columns).astype(np.float32)
        return cls(lattice, best, spellings, posteriors, figures)


def _of_words(lattice: Lattice, spellings: list[str]) -> list[NDArray]:
    seconds, letters = lattice.end - lattice.start, np.fromiter(map(len, spellings), np.float64)
    return [
        log_odds(lattice.confidence),
        np.log(seconds + _SHORTEST),
        np.log1p(letters),
        np.log((seconds + _SHORTEST) / (letters + 1)),
        lattice.confidence,
        np.isnan(lattice.confidence),
        np.isnan(seconds),
        seconds < _SHORTEST,
        lattice.words == "",
    ]


def _against_rivals(lattice: Lattice, posteriors: Floats) -> list[NDArray]:
    """With the entropy of the words at the arc's midpoint, and the chance that there is none."""

    def at_midpoint(values: Floats) -> Floats:
        return total_at(lattice.start, lattice.end, values, np.zeros(len(values), np.intp))

    frames = (lattice.end - lattice.start + _SHORTEST) / _SHORTEST
    surprise = -np.log(np.fmax(lattice.confidence, posteriors).clip(1e-9))
    return [
        log_odds(posteriors),
        log_odds(lattice.word_posteriors(_SHARPER * lattice.acoustic_scale)),
        np.arcsinh(lattice.acoustic / frames),
        at_midpoint(posteriors * surprise),
        at_midpoint(posteriors * (lattice.words == "")),
        np.log1p(at_midpoint(np.ones(len(posteriors)))),
    ]


def _on_path(lattice: Lattice, best: Positions, spellings: list[str]) -> list[NDArray]:
    """Each word beside its neighbours."""
    place, confidence = np.arange(len(best)), lattice.confidence[best]
    said = np.array(spellings, object)[best]
    gaps = np.log1p((lattice.start[best[1:]] - lattice.end[best[:-1]]).clip(0) / 0.1)
    return [
        np.ones(len(best)),
        place == 0,
        place == len(best) - 1,
        np.append(0, gaps),
        np.append(gaps, 0),
        np.append(0.5, confidence[:-1]),
        np.append(confidence[1:], 0.5),
        np.log(_sums_nearby(np.ones(len(best)))),
        np.append(False, said[1:] == said[:-1]),
    ]


def by_arc(of_words: list[NDArray], best: Positions, n_arcs: int) -> NDArray:
    """Columns for the words of the best path, with zeros for all the other arcs."""
    figures = np.zeros((n_arcs, len(of_words)))
    figures[best] = np.column_stack(of_words)
    return figures


def means_nearby(columns: list[NDArray], best: Positions) -> list[NDArray]:
    """Over the words around each. Errors come in stretches, which few examples would not teach."""
    return [_sums_nearby(own[best]) / _sums_nearby(np.ones(len(best))) for own in columns]


def _sums_nearby(values: NDArray) -> NDArray:
    return np.convolve(values, np.ones(2 * _NEARBY + 1))[_NEARBY:-_NEARBY]
