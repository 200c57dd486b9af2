"""What a set of matching pairs says about words, and about the prompts that it has."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import log_softmax

from skprior._types import Positions
from skprior.preprocessing._keys import Keys, find
from skprior.relevance._meanings import KnownMeanings, Meanings
from skprior.relevance._naive_bayes import NaiveBayes
from skprior.relevance._terms import Documents, Terms
from skprior.relevance._texts import Texts

# Every response is compared with every known prompt. Those answered least are taken as new.
MOST_KNOWN_PROMPTS = 2000
# What turns each kind of score into a log likelihood.
_PHRASE_SCALE, _GRAM_SCALE, _DOCUMENT_SCALE, _MEANING_SCALE = 2.0, 1.0, 30.0, 20.0
_LEAST_SUPPORT = -10.0


class Recall(NamedTuple):
    """Texts against the known prompts. Each array is (n_texts, n_known) or a stack of those.

    Attributes
    ----------
    profile
        The cosine with each document.
    scores
        For prompts, several measures of likeness. For responses, several estimates of the
        support for each prompt: ``log P(response | prompt) / P(response)``.
    """

    profile: NDArray[np.float32]
    scores: NDArray[np.float32]


@dataclass(frozen=True)
class Memory:
    """The known prompts are in the order of their keys. Sparse tables have a column for each.

    Attributes
    ----------
    prompts, n_answers : ndarray of shape (n_known,)
    titles, documents : sparse array of shape (n_stems, n_known)
        TF-IDF of each prompt alone, and with its responses.
    """

    words: Terms
    stems: Terms
    grams: Terms
    prompts: Keys
    n_answers: NDArray[np.float32]
    titles: csr_array
    documents: csr_array
    by_phrases: NaiveBayes
    by_grams: NaiveBayes
    meanings: KnownMeanings | None

    @classmethod
    def fit(cls, documents: Documents, meanings: Meanings | None) -> Self:
        texts, known = documents.texts, documents.first(MOST_KNOWN_PROMPTS)
        keys = texts.keys(known.prompts)
        known = Documents(texts, known.prompts[keys.argsort()], known.answers[keys.argsort()])
        stem_bag = texts.stem_bag
        stems = Terms.fit(documents, stem_bag)
        return cls(
            words=Terms.fit(documents, texts.word_bag),
            stems=stems,
            grams=Terms.fit(documents, texts.gram_bag),
            prompts=np.sort(keys),
            n_answers=known.answers.sum(axis=1),
            titles=stems.vectors(stem_bag.counts[known.prompts], stem_bag.keys).T.tocsr(),
            documents=stems.vectors(known.totals(stem_bag.counts), stem_bag.keys).T.tocsr(),
            by_phrases=NaiveBayes.fit(known, texts.phrase_bag),
            by_grams=NaiveBayes.fit(known, texts.gram_bag),
            meanings=KnownMeanings.fit(known, meanings) if meanings else None,
        )

    def place_of(self, texts: Texts, prompts: Positions) -> Positions:
        """Among the known prompts. A new one is placed after the last."""
        return find(texts.keys(prompts), self.prompts)

    def typicality(self, stems: Keys, places: Positions) -> NDArray[np.float32]:
        """Each stem's weight in the document at its place, over its greatest in any; or 0."""
        rows, shares = find(stems, self.stems.keys), np.zeros(len(stems), np.float32)
        if (is_known := (rows < len(self.stems.keys)) & (places < len(self.prompts))).any():
            rows = rows[is_known]
            shares[is_known] = self.documents[rows, places[is_known]] / self._peaks[rows]
        return shares

    @cached_property
    def _peaks(self) -> NDArray[np.float32]:
        return self.documents.max(axis=1).toarray().clip(1e-9)

    def recall_prompts(self, texts: Texts, prompts: Positions, meanings: Meanings | None) -> Recall:
        vectors = self.stems.vectors(texts.stem_bag.counts[prompts], texts.stem_bag.keys)
        likeness = [(vectors @ table).toarray() for table in (self.documents, self.titles)]
        if meanings and self.meanings:
            likeness.append(meanings.of_texts[prompts] @ self.meanings.prompts.T)
        return Recall(likeness[0], np.stack(likeness, axis=-1))

    def recall_responses(
        self, texts: Texts, responses: Positions, meanings: Meanings | None
    ) -> Recall:
        vectors = self.stems.vectors(texts.stem_bag.counts[responses], texts.stem_bag.keys)
        profile = (vectors @ self.documents).toarray()
        scores = [
            _DOCUMENT_SCALE * profile,
            _PHRASE_SCALE * self.by_phrases.scores(texts.phrase_bag, responses),
            _GRAM_SCALE * self.by_grams.scores(texts.gram_bag, responses),
        ]
        if meanings and self.meanings:
            scores.append(_MEANING_SCALE * meanings.of_texts[responses] @ self.meanings.responses.T)
        prior = np.log(self.n_answers / self.n_answers.sum())
        support = [log_softmax(own + prior, axis=1) - prior for own in scores]
        return Recall(profile, np.stack(support, axis=-1).clip(_LEAST_SUPPORT).astype(np.float32))
