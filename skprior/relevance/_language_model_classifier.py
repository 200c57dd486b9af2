"""The language-model baseline."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from skorch import History

from skprior._types import Positions
from skprior.estimators._budget import Recipe
from skprior.estimators._training_parameters import TrainingParameters
from skprior.nn.losses import CrossEntropy
from skprior.preprocessing._keys import find
from skprior.preprocessing._ragged import Ragged
from skprior.relevance._baseline import PromptClassifier
from skprior.relevance._examples import Examples
from skprior.relevance._language_model import LanguageModel, build, contexts
from skprior.relevance._terms import Documents
from skprior.relevance._texts import Texts
from skprior.training import Objective, Rows, torch_generator, train

_RECIPE = Recipe((), 0, n_steps=160, batch_size=80, learning_rate=0.01, most_epochs=20)
_MOST_WORDS = 4000


@dataclass(eq=False, repr=False, kw_only=True)
class PromptLanguageModelClassifier(TrainingParameters, PromptClassifier):
    """A baseline: a prompt-conditioned recurrent language model, and Bayes' rule (thesis 8.2.2).

    A prompt's score is the log likelihood of the response under it, and all prompts are equally
    likely beforehand. An LSTM reads the four words before each word, and the prompt's place in a
    topic space adjusts what it predicts. The 4,000 commonest words that occur twice are told
    apart. It judges only the prompts that it was fitted on.

    Parameters
    ----------
    top_k : int, default=1
        A response is relevant if its prompt is among this many best. Changing it needs no new fit.
    n_components : int, default=200
        Dimensions of the topic space, which has at most one for each prompt.
    dropout : float, default=0.1
        Share of the state and of the topic dropped in each training step.
    learning_rate : float or "auto", default="auto"
        The optimiser's peak rate, which falls to zero. "auto" is 0.01.
    weight_decay : float, default=0.1
        Decay of the output layer's weights, as in AdamW.
    batch_size : int or "auto", default="auto"
        Words in each step. "auto" grows slowly with their number.
    max_epochs : int or "auto", default="auto"
        "auto" spends a budget of steps that grows slowly with the number of words.
    early_stopping : bool, default=True
        Hold responses out, to pick the best epoch.
    validation_fraction : float or "auto", default="auto"
        Share of the responses held out. "auto" is an eighth, up to about 4,000 words.
    ood_guard : bool, default=True
        Give 0.5 to a response that has no usable words, or only repeats the prompt.
    callbacks : list of skorch callbacks, default=None
        Each fit uses copies of them.
    device : str or torch.device, default="auto"
        Where to train. "auto" is CUDA if there is one. Prediction runs on the CPU.
    random_state : int, Generator, RandomState or None, default=None
        An int gives the same model on every fit.
    verbose : int, default=0
        1 shows a progress bar, and 2 a line for each epoch.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        0 and 1, where 1 is relevant.
    prompts_ : ndarray of shape (n_prompts,)
        The known prompts, from the most answered to the least.
    history_ : skorch.History
        Losses, and what callbacks recorded, by epoch.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (2,)
        Only if X had column names.

    Examples
    --------
    >>> from skprior import PromptLanguageModelClassifier
    >>> from skprior.datasets import make_prompt_responses
    >>> X = make_prompt_responses(200, random_state=0)
    >>> model = PromptLanguageModelClassifier(random_state=0).fit(X)
    >>> model.predict_prompt(["Mostly soup and rice."]).tolist()
    ['What do you like to cook?']
    """

    dropout: float = 0.1
    weight_decay: float = 0.1

    _fitted_types: ClassVar[dict[str, Any]] = {"_model": LanguageModel, "history_": History}

    def _learn(self, examples: Examples, documents: Documents, rng: np.random.Generator) -> None:
        pairs, texts = examples.pairs, documents.texts
        if self.early_stopping and len(pairs.distinct[1][0]) < 2:
            raise ValueError("Holding rows out needs at least 2 different responses; got 1.")
        keys, counts = np.unique(
            texts.words[texts.codes.places(pairs.responses)], return_counts=True
        )
        commonest = np.argsort(-counts, kind="stable")[
            : np.clip(np.sum(counts > 1), 1, _MOST_WORDS)
        ]
        self._words = np.sort(keys[commonest])

        words, n_words = self._numbered(texts, pairs.responses), len(self._words) + 1
        order = documents.prompts.argsort()
        prompts = order[np.searchsorted(documents.prompts[order], pairs.prompts)]
        features = np.column_stack([contexts(words, start=n_words), prompts[words.owners]])
        columns = words.values, examples.weights[words.owners], examples.groups[words.owners]
        rows = Rows.of(torch.from_numpy(features), *columns)

        counts = np.bincount(words.values, minlength=n_words) + 1
        design = (counts / counts.sum()).astype(np.float32), self._space.prompts
        generator = torch_generator(rng)
        network, _ = build(*design, generator, float(self.dropout))
        objective = Objective(network.head, CrossEntropy(classifies_outliers=False), 0, False)
        self.history_ = train(network, objective, rows, [], *self._plan(_RECIPE, rows, 0, rng), rng)
        self._model = LanguageModel(*design, network.all_arrays())

    def _scores(self, texts: Texts, responses: Positions) -> NDArray:
        return self._model.log_likelihoods(self._numbered(texts, responses))

    def _numbered(self, texts: Texts, responses: Positions) -> Ragged:
        """Each word's place in the vocabulary. All other words share the place after the last."""
        words = Ragged(texts.words, texts.codes.lengths)[responses]
        return Ragged(find(words.values, self._words), words.lengths)
