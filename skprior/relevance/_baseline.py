"""Relevance by asking which known prompt a response answers (thesis 8.2)."""

from __future__ import annotations

import warnings
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, logit
from sklearn.utils.validation import check_is_fitted

from skprior._checks import check_count
from skprior._types import Positions
from skprior.nn._tiles import in_blocks
from skprior.preprocessing._keys import find
from skprior.relevance._base import PairClassifier
from skprior.relevance._examples import Examples
from skprior.relevance._lsa import TopicSpace
from skprior.relevance._pairs import Pairs, pairs_by_block, read_responses
from skprior.relevance._terms import Documents, Terms
from skprior.relevance._texts import Texts

_MOST_SCORES = 2**22


@dataclass(eq=False, repr=False, kw_only=True)
class PromptClassifier(PairClassifier):
    """A response is relevant if its prompt is among the ``top_k`` that suit it best."""

    top_k: int = 1
    n_components: int = 200

    _fitted_types: ClassVar[dict[str, Any]] = {"_stems": Terms, "_space": TopicSpace}

    @abstractmethod
    def _learn(self, examples: Examples, documents: Documents, rng: np.random.Generator) -> None:
        """From the matching pairs."""

    @abstractmethod
    def _scores(self, texts: Texts, responses: Positions) -> NDArray:
        """How well each of ``prompts_`` suits each response, on the scale of log odds."""

    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn each prompt's responses. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X : data frame or list of pairs, of shape (n_rows, 2)
            A prompt, and then a response. A response may be missing, and of any length.
        y : array-like of shape (n_rows,), default=None
            1 for a relevant pair, and 0 for one to leave out. None means that all are relevant.
        sample_weight : array-like of shape (n_rows,), default=None
            Relative weights. Rows of zero weight are left out entirely.

        Returns
        -------
        self
        """
        with self._all_or_nothing():
            examples, seed = self._start(X, y, sample_weight).matching, self._draw_seed()
            documents, texts = examples.documents, examples.pairs.texts
            self.prompts_ = np.array([texts.strings[own] for own in documents.prompts], object)
            self._check_top_k()
            self._prompt_keys = texts.keys(documents.prompts)
            self._stems = Terms.fit(documents, texts.stem_bag)
            self._space = TopicSpace.fit(documents, self._stems, int(self.n_components), seed)
            self._learn(examples, documents, np.random.default_rng(seed))
        return self

    def decision_function(self, X: ArrayLike) -> NDArray[np.float64]:
        """By how much each row's prompt is within the ``top_k``, of shape (n_rows,).

        It is 0 where the model cannot tell, as for a prompt that it was not fitted on.
        """
        cells = self._read(X)
        self._check_top_k()
        blocks = map(self._margins, pairs_by_block(cells))
        margins, is_known = map(np.concatenate, zip(*blocks, strict=True))
        if not is_known.all():
            warnings.warn(
                f"{type(self).__name__} cannot judge a prompt that it was not fitted on, such as "
                f"row {is_known.argmin()}'s, and gives {np.sum(~is_known)} rows a probability of "
                "0.5. RelevanceAttentionClassifier can.",
                stacklevel=2,
            )
        return margins

    def predict(self, X: ArrayLike) -> NDArray[np.intp]:
        """1 for each relevant pair and 0 for any other, of shape (n_rows,)."""
        return (self.decision_function(X) > 0).astype(np.intp)

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """The logistic of `decision_function`, of shape (n_rows, 2). It is not calibrated."""
        return expit(np.outer(self.decision_function(X), [-1, 1]))

    def predict_prompt(self, responses: ArrayLike) -> NDArray[np.object_]:
        """The text of the known prompt that suits each response best, of shape (n_responses,).

        It is None for a response that has no usable words.
        """
        check_is_fitted(self)
        responses, best = read_responses(responses), []
        for pairs in pairs_by_block(np.column_stack([np.full_like(responses, ""), responses])):
            places = np.concatenate([scores.argmax(axis=1) for _, scores in self._scored(pairs)])
            is_blank = self._guard.weight(pairs) == 1 if self._guard else False
            best.append(np.where(is_blank, np.array(None), self.prompts_[places]))
        return np.concatenate(best)

    def _relevance(self, X: Any) -> NDArray[np.float64]:
        return self.decision_function(X)

    def _margins(self, pairs: Pairs) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """For each row of a block, and whether its prompt is known."""
        order, (prompts, prompt_of) = self._prompt_keys.argsort(), pairs.distinct[0]
        place = find(pairs.texts.keys(prompts), self._prompt_keys[order])[prompt_of]
        is_known, own = place < len(order), order.take(place, mode="clip")
        margins = np.empty(len(pairs))
        for rows, scores in self._scored(pairs):
            given = np.arange(len(rows)), own[rows]
            margins[rows], scores[given] = scores[given], -np.inf
            margins[rows] -= np.partition(scores, -self.top_k)[:, -self.top_k]
        if self._guard:
            weight = self._guard.weight(pairs)
            rows = np.flatnonzero(weight)
            margins[rows] = logit(0.5 + (1 - weight[rows]) * (expit(margins[rows]) - 0.5))
        return margins * is_known, is_known

    def _scored(self, pairs: Pairs) -> Iterator[tuple[Positions, NDArray]]:
        """A few rows at a time, with their scores."""
        for rows in in_blocks(np.arange(len(pairs)), 1 + _MOST_SCORES // len(self.prompts_)):
            responses, response_of = pairs[rows].distinct[1]
            yield rows, self._scores(pairs.texts, responses)[response_of]

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_count("n_components", self.n_components)

    def _check_top_k(self) -> None:
        check_count("top_k", self.top_k)
        if self.top_k >= len(self.prompts_):
            raise ValueError(
                f"top_k must be below the number of prompts with a relevant response, which is "
                f"{len(self.prompts_)}; got {self.top_k}."
            )
