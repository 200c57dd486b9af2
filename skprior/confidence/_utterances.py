"""Checking the arguments of ``fit`` and of prediction."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skprior._checks import check_weights
from skprior._types import Positions
from skprior.confidence._labels import label_words
from skprior.confidence._lattice import Lattice
from skprior.estimators._input import check_groups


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
        texts = _in_order("reference_texts", reference_texts, lattices)
        references, groups = (
            _read_references(texts, len(listed)),
            _in_order("groups", groups, lattices),
        )
        labels = list(map(label_words, listed, references))
        weights = check_weights(_in_order("sample_weight", sample_weight, lattices), len(listed))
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
        if own.annotated:
            raise ValueError(
                f"Row {row} is already annotated, and would be corrected twice. Pass the "
                "recogniser's own lattices."
            )
    return listed


def _in_order(name: str, values: Any, lattices: Any) -> Any:
    """A mapping or a series is matched by name, if the lattices have names."""
    if isinstance(lattices, Mapping) and hasattr(values, "keys"):
        if missing := [key for key in lattices if key not in values]:
            raise ValueError(f"{name} has nothing under {missing[0]!r}.")
        return [values[key] for key in lattices]
    if isinstance(values, Mapping):
        raise TypeError(f"{name} may be a mapping only if lattices is one.")
    return values


def _read_references(texts: Any, n_lattices: int) -> list[str]:
    if isinstance(texts, str) or not isinstance(texts, Iterable):
        raise TypeError("reference_texts must have a string for each lattice.")
    if len(listed := list(texts)) != n_lattices:
        raise ValueError(f"There are {n_lattices} lattices and {len(listed)} reference_texts.")
    for row, own in enumerate(listed):
        if not isinstance(own, str):
            raise TypeError(f"Each of reference_texts must be a string; row {row} is {own!r}.")
    return listed
