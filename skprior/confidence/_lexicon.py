"""What the training utterances say about each word."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from skprior.confidence._arcs import Arcs, by_arc, means_nearby
from skprior.confidence._words import tokens
from skprior.preprocessing._keys import Keys, find, keys_of, paired

# Stands before an utterance's first word, and after its last.
_EDGE = " "


@dataclass(frozen=True)
class Counts:
    """How often each of the sorted ``keys`` occurred."""

    keys: Keys
    counts: NDArray[np.int64]

    @classmethod
    def of(cls, keys: Sequence[Keys]) -> Self:
        distinct, counts = np.unique(np.concatenate(keys), return_counts=True)
        return cls(distinct, np.append(counts, 0))

    def __getitem__(self, keys: Keys) -> NDArray[np.int64]:
        return self.counts[find(keys, self.keys)]


@dataclass(frozen=True)
class Lexicon:
    """Words as they were ``heard``, ``right`` and really ``said``, and pairs that were said."""

    heard: Counts
    right: Counts
    said: Counts
    said_pairs: Counts

    @classmethod
    def fit(cls, utterances: Sequence[Sequence[Keys]]) -> Self:
        """From each one's `counted_terms`."""
        return cls(*map(Counts.of, zip(*utterances, strict=True)))

    def figures(self, arcs: Arcs, words: Keys) -> NDArray[np.float32]:
        """For each arc, whose spellings have these keys."""
        heard, right, said = self.heard[words], self.right[words], self.said[words]
        edge = keys_of([_EDGE])
        path = np.concatenate([edge, words[arcs.best], edge])
        in_order = self.said_pairs[paired(path[:-1], path[1:])]
        ratios = (right + 1) / (heard - right + 1), (said + 0.5) / (heard + 0.5)
        own = [*np.log(ratios), np.log1p(said), said == 0]
        pairs = [
            own
            for counts in (in_order[:-1], in_order[1:])
            for own in (np.log1p(counts), counts > 0)
        ]
        on_path = (
            pairs
            + means_nearby(own, arcs.best)
            + means_nearby(pairs[1:2], np.arange(len(arcs.best)))
        )
        return np.column_stack([*own, by_arc(on_path, arcs.best, len(words))]).astype(np.float32)


def counted_terms(arcs: Arcs, reference: str, labels: NDArray[np.bool_]) -> list[Keys]:
    """What one utterance adds to each of a `Lexicon`'s counts."""
    heard = keys_of(arcs.spellings[own] for own in arcs.best)
    said = keys_of([_EDGE, *tokens(reference.split()), _EDGE])
    return [heard, heard[labels], said, paired(said[:-1], said[1:])]
