"""Latent semantic analysis of the known prompts (thesis 8.2.1)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.extmath import randomized_svd

from skprior._types import Positions
from skprior.relevance._terms import Documents, Terms, unit_rows
from skprior.relevance._texts import Texts


@dataclass(frozen=True)
class TopicSpace:
    """The main directions of the documents' TF-IDF, and each document's unit vector there."""

    axes: NDArray[np.float32]
    prompts: NDArray[np.float32]

    @classmethod
    def fit(cls, documents: Documents, stems: Terms, n_components: int, seed: int) -> Self:
        bag = documents.texts.stem_bag
        vectors = stems.vectors(documents.totals(bag.counts), bag.keys)
        n_components = min(n_components, *vectors.shape)
        axes = randomized_svd(vectors, n_components, random_state=seed % 2**32)[2].T
        return cls(np.ascontiguousarray(axes), unit_rows(vectors @ axes))

    def place(self, texts: Texts, which: Positions, stems: Terms) -> NDArray[np.float32]:
        """Unit vectors. A text with no known word has zeros."""
        bag = texts.stem_bag
        return unit_rows(stems.vectors(bag.counts[which], bag.keys) @ self.axes)
