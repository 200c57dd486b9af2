"""Naive Bayes over the known prompts."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from skprior._types import Positions
from skprior.relevance._terms import Documents, Terms, unit_rows
from skprior.relevance._texts import Bag

# An imaginary count of each term under each prompt.
_SMOOTHING = 0.02


@dataclass(frozen=True)
class NaiveBayes:
    """A term's log chance under a prompt is its gain, less the prompt's cost, up to a constant.

    Attributes
    ----------
    gains : sparse array of shape (n_terms, n_prompts)
    costs : ndarray of shape (n_prompts,)
    """

    terms: Terms
    gains: csr_array
    costs: NDArray[np.float32]

    @classmethod
    def fit(cls, documents: Documents, bag: Bag) -> Self:
        terms = Terms.fit(documents, bag)
        counts = terms.aligned(documents.totals(bag.counts.sign()), bag.keys).astype(np.float32)
        costs = np.log(counts.sum(axis=1) + _SMOOTHING * len(terms.keys))
        return cls(terms, (counts / _SMOOTHING).log1p().T.tocsr(), costs)

    def scores(self, bag: Bag, texts: Positions) -> NDArray[np.float32]:
        """Terms are far from independent, so n of them count as the root of n."""
        present = unit_rows(self.terms.aligned(bag.counts[texts].sign(), bag.keys))
        return (present @ self.gains).toarray() - np.outer(present.sum(axis=1), self.costs)
