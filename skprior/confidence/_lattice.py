"""The one type for a recogniser's output."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skprior._checks import blaming, check_number
from skprior._types import Floats, Positions
from skprior.confidence._graph import Graph, ShapeError
from skprior.confidence._slots import slots_of, total_at

# Recognisers' own rounding takes a posterior a little past 1.
MOST_CONFIDENCE = 1.01
LEAST_POSTERIOR = 1e-40
# Beyond it, rounding would swamp the differences between paths.
_LARGEST_SCORE = 1e12
_BY_ARC = ("words", "start", "end", "acoustic", "language", "confidence", "units")


@dataclass(frozen=True, eq=False, repr=False)
class Lattice:
    """The word sequences that a recogniser considered, as paths of arcs through a graph.

    A 1-best list has one path, and a confusion network is a chain with rival arcs at each link.
    The readers make lattices, as do `from_words` and `from_slots`. Each parameter up to ``units``
    has a value for each arc, and becomes a read-only array.

    Parameters
    ----------
    source, target : array-like of int
        Nodes, numbered from 0. One has no arc into it, and one has none out of it.
    words : array-like of str
        "" is no word, as for silence.
    start, end : array-like of float, default=nan
        In seconds.
    acoustic, language : array-like of float, default=0.0
        Natural logs. A path's weight is the sum of ``acoustic_scale * acoustic + language``.
    confidence : array-like of float, default=None
        The chance that the word is right. None means `word_posteriors`, or NaN for a 1-best list.
    units : sequence of sequences of (str, float), default=None
        Each word's letters or phones with their durations, if the recogniser gave those.
    acoustic_scale : float, default=1.0
    verbatim : bool, default=True
        False if the recogniser leaves out hesitations and broken words.
    channel : str, default="1"
        For CTM files.
    annotated : bool, default=False
        True once `~skprior.WordConfidenceEstimator.annotate` has replaced confidences.

    Examples
    --------
    >>> from skprior.confidence import Lattice
    >>> lattice = Lattice.from_slots([{"these": 0.6, "this": 0.4}, {"are": 0.9}, {"to": 0.3}])
    >>> lattice.text
    'these are'
    >>> lattice.best_path().confidence.round(2)
    array([0.6, 0.9])
    """

    source: Any
    target: Any
    words: Any
    _: KW_ONLY
    start: Any = np.nan
    end: Any = np.nan
    acoustic: Any = 0.0
    language: Any = 0.0
    confidence: Any = None
    units: Any = None
    acoustic_scale: float = 1.0
    verbatim: bool = True
    channel: str = "1"
    annotated: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.words, str) or not all(isinstance(own, str) for own in self.words):
            raise TypeError("words must be a string for each arc.")
        self._freeze("words", list(map(str, self.words)), object)
        for name in ("source", "target"):
            nodes = self._freeze(name, getattr(self, name))
            self._require(
                name, np.isin(nodes, np.arange(len(nodes) + 1)), "number the nodes from 0"
            )
            self._freeze(name, nodes, np.intp)
        for name in ("acoustic", "language"):
            is_usable = np.abs(self._freeze(name, getattr(self, name))) < _LARGEST_SCORE
            self._require(name, is_usable, "be finite, and below 1e12 in size")
        for name in ("start", "end"):
            self._require(name, ~np.isinf(self._freeze(name, getattr(self, name))), "be finite")
        self._require("end", ~(self.end < self.start), "not be before start")
        check_number("acoustic_scale", self.acoustic_scale, zero=True)
        units = [()] * len(self.words) if self.units is None else self.units
        self._freeze("units", np.fromiter(map(tuple, units), object), object)
        are_timed = [all(0 <= seconds < np.inf for _, seconds in own) for own in self.units]
        self._require("units", np.array(are_timed, bool), "have durations of 0 or more")

        _ = self.graph.levels
        given = self.confidence
        if given is None:
            given = np.nan if self.is_linear else self.word_posteriors()
        chances = self._freeze("confidence", given)
        self._require("confidence", ~((chances < 0) | (chances > MOST_CONFIDENCE)), "be 0 to 1")
        self._freeze("confidence", chances.clip(max=1))

    @classmethod
    def from_words(cls, words: Sequence[str], **values: Any) -> Lattice:
        """A 1-best list. ``values`` are other parameters, such as ``start`` and ``confidence``."""
        return cls(np.arange(len(words)), 1 + np.arange(len(words)), words, **values)

    @classmethod
    def from_slots(
        cls, slots: Sequence[Mapping[str, float]], times: ArrayLike | None = None
    ) -> Lattice:
        """A confusion network, from the posteriors of each slot's rival words.

        What they leave of 1 goes to no word. ``times`` are the ``len(slots) + 1`` boundaries.
        """
        edges = np.full(len(slots) + 1, np.nan) if times is None else np.asarray(times, float)
        if edges.shape != (len(slots) + 1,):
            raise ValueError(f"times must have shape ({len(slots) + 1},); got {edges.shape}.")
        return cls._of_slots(
            [
                {word: (chance, *edges[n : n + 2], ()) for word, chance in own.items()}
                for n, own in enumerate(slots)
            ]
        )

    @property
    def is_linear(self) -> bool:
        """Whether it has only one path."""
        return len(self.words) == self.graph.n_nodes - 1

    @property
    def text(self) -> str:
        """The words of the best path."""
        return " ".join(self.words[self.best_arcs()])

    def posteriors(self, acoustic_scale: float | None = None) -> Floats:
        """Each arc's share of the weight of all paths, by forward-backward.

        A smaller ``acoustic_scale`` than the lattice's own spreads them more evenly.
        """
        if acoustic_scale is None:
            return self._posteriors.copy()
        return self.graph.posteriors(self.weights(acoustic_scale))

    def word_posteriors(self, acoustic_scale: float | None = None) -> Floats:
        """Each arc's posterior, added to those of the same word's other arcs at its midpoint."""
        own, kinds = self.posteriors(acoustic_scale), np.unique(self.words, return_inverse=True)[1]
        return np.fmax(total_at(self.start, self.end, own, kinds), own).clip(max=1)

    def weights(self, acoustic_scale: float | None = None) -> Floats:
        """Each arc's log weight."""
        scale = self.acoustic_scale if acoustic_scale is None else acoustic_scale
        check_number("acoustic_scale", scale, zero=True)
        return scale * self.acoustic + self.language

    def best_arcs(self) -> Positions:
        """Which arcs hold the words of the best path, in order."""
        return self._best_path[self.words[self._best_path] != ""]

    def best_path(self) -> Lattice:
        """The words of the path of greatest weight, as a 1-best list."""
        arcs = self.best_arcs()
        return self._only(arcs, np.arange(len(arcs)), 1 + np.arange(len(arcs)))

    def prune(self, min_posterior: float) -> Lattice:
        """Without the arcs that are less likely than this, and any that then lead nowhere.

        The best path always stays, and so do the words' confidences.
        """
        check_number("min_posterior", min_posterior, zero=True, below=1)
        is_kept = self._posteriors >= min_posterior
        is_kept[self._best_path] = True
        # A node is still reached if some path to it has no dropped arc.
        before, after = (
            self.graph.best_arcs(np.where(is_kept, 0.0, -1.0), way)[0] for way in (False, True)
        )
        arcs = np.flatnonzero(is_kept & (before[self.source] == 0) & (after[self.target] == 0))
        ends = np.unique([self.source[arcs], self.target[arcs]], return_inverse=True)[1]
        return self._only(arcs, *ends)

    def to_confusion_network(self) -> Lattice:
        """With rival words gathered into slots, and each word's posteriors there summed.

        Every path keeps its words' order, and a word keeps the times of its likeliest arc.
        """
        if self.is_linear:
            return self
        slots: dict[int, dict[str, tuple]] = {}
        slot_of = slots_of(self.graph, self.words, self.start, self.end, self._posteriors)
        for arc in np.argsort(-self._posteriors, kind="stable"):
            if word := self.words[arc]:
                slot = slots.setdefault(slot_of[arc], {})
                total, *rest = slot.get(word, (0, self.start[arc], self.end[arc], self.units[arc]))
                slot[word] = (total + self._posteriors[arc], *rest)
        ordered = [slots[number] for number in sorted(slots)]
        return self._of_slots(ordered, verbatim=self.verbatim, channel=self.channel)

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.source, self.target)

    @cached_property
    def _posteriors(self) -> Floats:
        return self.graph.posteriors(self.weights())

    @cached_property
    def _best_path(self) -> Positions:
        return self.graph.best_path(self.weights())

    @classmethod
    def _of_slots(cls, slots: list[dict[str, tuple]], **others: Any) -> Lattice:
        """Each word has a posterior, a start, an end and units."""
        arcs = []
        for number, slot in enumerate(slots):
            total = sum(own[0] for own in slot.values())
            if not total <= MOST_CONFIDENCE:
                raise ValueError(f"A slot's posteriors must sum to 1 at most; got {total}.")
            if total < 1 - 1e-9:
                rest = 1 - total + slot.get("", [0])[0]
                slot = slot | {"": (rest, *next(iter(slot.values()), [0, np.nan, np.nan])[1:3], ())}
            arcs += [(number, number + 1, word, *values) for word, values in slot.items()]
        source, target, words, chances, start, end, units = (
            zip(*arcs, strict=True) if arcs else [()] * 7
        )
        language = np.log(np.maximum(chances, LEAST_POSTERIOR))
        others |= {"start": start, "end": end, "confidence": chances, "units": units}
        return cls(source, target, words, language=language, **others)

    def _only(self, arcs: Positions, source: Positions, target: Positions) -> Lattice:
        values = {name: getattr(self, name)[arcs] for name in _BY_ARC}
        return replace(self, source=source, target=target, **values)

    def _freeze(self, name: str, values: Any, dtype: Any = np.float64) -> NDArray:
        with blaming(name):
            array = np.array(values, dtype)
        if array.shape not in [(), (len(self.words),)]:
            raise ValueError(f"{name} must have shape ({len(self.words)},); got {array.shape}.")
        object.__setattr__(self, name, np.broadcast_to(array, len(self.words)))
        return getattr(self, name)

    def _require(self, name: str, is_good: NDArray[np.bool_], rule: str) -> None:
        if not is_good.all():
            arc = int(is_good.argmin())
            raise ShapeError(f"{name} must {rule}; arc {arc} has {getattr(self, name)[arc]}.", arc)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Lattice.__init__(self, **state)

    def __repr__(self) -> str:
        text = self.text if len(self.text) <= 50 else f"{self.text[:47]}..."
        return f"<Lattice of {len(self.words)} arcs: {text!r}>"
