"""TF-IDF, where a document is a prompt together with all its responses (thesis 8.2.1)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from skprior._types import Positions
from skprior.preprocessing._keys import Keys, find
from skprior.relevance._pairs import Pairs
from skprior.relevance._texts import Bag, Texts


@dataclass(frozen=True)
class Documents:
    """Matching pairs, gathered by prompt. The most answered prompt comes first.

    Attributes
    ----------
    prompts : ndarray of shape (n_prompts,)
        Positions in ``texts``.
    answers : sparse array of shape (n_prompts, n_texts)
        How much each text counts as a response to each prompt. The prompt's average row counts 1.
    """

    texts: Texts
    prompts: Positions
    answers: csr_array

    @classmethod
    def of(cls, pairs: Pairs, weights: NDArray) -> Self:
        prompts, prompt_of = pairs.distinct[0]
        means = np.bincount(prompt_of, weights) / np.bincount(prompt_of)
        weights = (weights / means[prompt_of]).astype(np.float32)
        answers = csr_array(
            (weights, (prompt_of, pairs.responses)), (len(prompts), len(pairs.texts))
        )
        order = np.argsort(-np.bincount(prompt_of), kind="stable")
        return cls(pairs.texts, prompts[order], answers[order])

    def first(self, n_prompts: int) -> Self:
        return type(self)(self.texts, self.prompts[:n_prompts], self.answers[:n_prompts])

    def totals(self, counts: csr_array) -> csr_array:
        """From each text's counts, each document's."""
        return self.answers @ counts + counts[self.prompts]


@dataclass(frozen=True)
class Terms:
    """The terms that training met, and how many documents have each."""

    keys: Keys
    n_having: NDArray[np.int32]
    n_documents: int

    @classmethod
    def fit(cls, documents: Documents, bag: Bag) -> Self:
        n_having = np.bincount(documents.totals(bag.counts).indices, minlength=len(bag.keys))
        is_met = n_having > 0
        return cls(bag.keys[is_met], n_having[is_met].astype(np.int32), len(documents.prompts))

    @cached_property
    def rarity(self) -> NDArray[np.float32]:
        """Near 0 for a term that every document has, and 1 for one that none has."""
        rarity = np.log((self.n_documents + 1) / (np.append(self.n_having, 0) + 0.5))
        return (rarity / rarity[-1]).astype(np.float32)

    def rarity_of(self, keys: Keys) -> NDArray[np.float32]:
        return self.rarity[find(keys, self.keys)]

    def weigh(self, counts: csr_array, keys: Keys) -> csr_array:
        """Rows of unit length, in which a term that is new counts as the rarest."""
        weights = np.log1p(counts.data) * self.rarity_of(keys)[counts.indices]
        return unit_rows(csr_array((weights, counts.indices, counts.indptr), counts.shape))

    def aligned(self, rows: csr_array, keys: Keys) -> csr_array:
        """``rows``, whose columns have these ``keys``, with a column for each known term."""
        columns = find(keys, self.keys)[rows.indices]
        shape = rows.shape[0], len(self.keys) + 1
        return csr_array((rows.data, columns, rows.indptr), shape)[:, :-1]

    def vectors(self, counts: csr_array, keys: Keys) -> csr_array:
        """`weigh`, and then `aligned`."""
        return self.aligned(self.weigh(counts, keys), keys)


def unit_rows(rows: NDArray | csr_array) -> NDArray | csr_array:
    """Each row over its length. A row of zeros stays so."""
    scales = 1 / np.maximum(np.sqrt((rows * rows).sum(axis=1)), 1e-12)
    if isinstance(rows, np.ndarray):
        return rows * scales[:, None]
    scaled = rows.data * np.repeat(scales, np.diff(rows.indptr))
    return csr_array((scaled, rows.indices, rows.indptr), rows.shape)
