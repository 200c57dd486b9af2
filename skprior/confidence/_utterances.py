"""Checking the arguments of ``fit`` and of prediction."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skprior._checks import check_weights
from skprior.confidence._labels import label_words
from skprior.confidence._lattice import Lattice
from skprior.estimators._input import check_groups
from skprior.preprocessing._ragged import Positions


@dataclass(frozen=True)
class Utterances:
    """Those that have weight and words. The arrays have a value for each."""

    lattices: list[Lattice]
    references: list[str]
    labels: list[NDArray[np.bool_]]
    weights: NDArray[np.float64]
    groups: Positions

    @classmethod
    def check(
        cls,
        lattices: Any,
        reference_texts: Any,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        listed = read_lattices(lattices)
        references = _read_references(reference_texts, lattices, len(listed))
        labels = list(map(label_words, listed, references))
        weights = check_weights(sample_weight, len(listed))
        names = np.arange(len(listed)) if groups is None else check_groups(groups, len(listed))
        if not len(kept := np.flatnonzero(weights * list(map(len, labels)))):
            raise ValueError("No lattice with any weight has a word.")
        return cls(
            [listed[own] for own in kept],
            [references[own] for own in kept],
            [labels[own] for own in kept],
            weights[kept] / weights.max(),
            np.unique(names[kept], return_inverse=True)[1],
        )

    def by_word(self) -> tuple[Positions, NDArray[np.float64], Positions]:
        """Each word's label, weight and group."""
        counts = list(map(len, self.labels))
        labels = np.concatenate(self.labels).astype(np.intp)
        return labels, self.weights.repeat(counts), self.groups.repeat(counts)


def read_lattices(lattices: Any) -> list[Lattice]:
    """From a list, a series or a mapping."""
    if isinstance(lattices, str) or not isinstance(lattices, Iterable):
        raise TypeError(
            f"lattices must be a list or a mapping of them; got one {type(lattices).__name__}."
        )
    listed = list(lattices.values() if isinstance(lattices, Mapping) else lattices)
    if not listed:
        raise ValueError("lattices must have at least one lattice; got none.")
    for row, own in enumerate(listed):
        if not isinstance(own, Lattice):
            raise TypeError(
                f"Each of lattices must be a Lattice; row {row} is a {type(own).__name__}. For an "
                "utterance with no words, use Lattice.from_words([])."
            )
    return listed


def _read_references(texts: Any, lattices: Any, n_lattices: int) -> list[str]:
    """Mappings and series are matched by name, if the lattices have names."""
    if isinstance(texts, str) or not isinstance(texts, Iterable):
        raise TypeError("reference_texts must have a string for each lattice.")
    if isinstance(lattices, Mapping) and hasattr(texts, "keys"):
        if missing := [name for name in lattices if name not in texts]:
            raise ValueError(f"reference_texts has nothing under {missing[0]!r}.")
        texts = [texts[name] for name in lattices]  # type: ignore[index]
    elif isinstance(texts, Mapping):
        raise TypeError("reference_texts may be a mapping only if lattices is one.")
    if len(listed := list(texts)) != n_lattices:
        raise ValueError(f"There are {n_lattices} lattices and {len(listed)} reference_texts.")
    for row, own in enumerate(listed):
        if not isinstance(own, str):
            raise TypeError(f"Each of reference_texts must be a string; row {row} is {own!r}.")
    return listed
