"""The nearest-neighbour baseline."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from skprior._checks import check_count
from skprior._types import Positions
from skprior.nn._tiles import in_blocks
from skprior.relevance._baseline import PromptClassifier
from skprior.relevance._examples import Examples
from skprior.relevance._terms import Documents
from skprior.relevance._texts import Texts

# A response whose cosine is within this of the last neighbour's has part of a vote, so that
# neither the order of the training rows nor rounding settles a tie.
_TIE = 0.02
_MOST_COSINES = 2**22
_LOG_ODDS_OF_ALL_VOTES = 3.0


@dataclass(eq=False, repr=False, kw_only=True)
class PromptKNNClassifier(PromptClassifier):
    """A baseline: nearest neighbours after latent semantic analysis (thesis 8.2.1).

    A prompt's score is its share of the training responses that are nearest to the response, plus
    the response's cosine with all of that prompt's text. It judges only the prompts that it was
    fitted on.

    Parameters
    ----------
    top_k : int, default=1
        A response is relevant if its prompt is among this many best. Changing it needs no new fit.
    n_neighbors : int, default=6
        Training responses that vote.
    n_components : int, default=200
        Dimensions of the topic space, which has at most one for each prompt.
    ood_guard : bool, default=True
        Give 0.5 to a response that has no usable words, or only repeats the prompt.
    random_state : int, Generator, RandomState or None, default=None
        Of the singular value decomposition.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        0 and 1, where 1 is relevant.
    prompts_ : ndarray of shape (n_prompts,)
        The known prompts, from the most answered to the least.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (2,)
        Only if X had column names.

    Examples
    --------
    >>> from skprior import PromptKNNClassifier
    >>> from skprior.datasets import make_prompt_responses
    >>> model = PromptKNNClassifier(random_state=0).fit(make_prompt_responses(200, random_state=0))
    >>> model.predict_prompt(["Mostly soup and rice."]).tolist()
    ['What do you like to cook?']
    """

    n_neighbors: int = 6

    _fitted_types: ClassVar[dict[str, Any]] = {"_votes": csr_array}

    def _learn(self, examples: Examples, documents: Documents, rng: np.random.Generator) -> None:
        responses = examples.pairs.distinct[1][0]
        self._points = self._space.place(documents.texts, responses, self._stems)
        self._votes = documents.answers.T.tocsr()[responses]
        self._n_neighbors = min(int(self.n_neighbors), len(responses))

    def _scores(self, texts: Texts, responses: Positions) -> NDArray:
        points = self._space.place(texts, responses, self._stems)
        blocks = in_blocks(points, 1 + _MOST_COSINES // len(self._points))
        shares = np.concatenate(list(map(self._shares_of_votes, blocks)))
        return _LOG_ODDS_OF_ALL_VOTES * (shares + points @ self._space.prompts.T)

    def _shares_of_votes(self, points: NDArray) -> NDArray:
        cosines = points @ self._points.T
        last = np.partition(cosines, -self._n_neighbors)[:, -self._n_neighbors]
        rows, columns = np.nonzero(cosines > last[:, None] - _TIE)
        say = np.minimum(1 + (cosines[rows, columns] - last[rows]) / _TIE, 1)
        votes = (csr_array((say, (rows, columns)), cosines.shape) @ self._votes).toarray()
        return votes / votes.sum(axis=1, keepdims=True)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_count("n_neighbors", self.n_neighbors)
