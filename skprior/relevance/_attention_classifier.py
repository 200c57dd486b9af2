"""The attention model of prompt-response relevance."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from skprior.distributions import CategoricalEnsemble
from skprior.distributions._blocks import Blocks
from skprior.estimators._contract import UncertaintyClassifier
from skprior.ood._guard import joined_weight, outlier_likeness
from skprior.relevance._attention_fitting import AttentionFitting
from skprior.relevance._meanings import Meanings
from skprior.relevance._pairs import Pairs, pairs_by_block, read_prompts
from skprior.relevance._reader import Batch
from skprior.relevance._texts import WORD

# The prior's, for a new prompt, if there were too few to rehearse that.
_UNTRIED_WEIGHT = 0.7


@dataclass(eq=False, repr=False, kw_only=True)
class RelevanceAttentionClassifier(AttentionFitting, UncertaintyClassifier):
    """Is this response about this prompt, and can the model tell? (Thesis 8.3.)

    An ensemble of recurrent networks attends over the words of both texts. It is also told which
    words they share, and what earlier responses to the prompt were like. Training often hides
    those, so it learns what to do with a prompt that it has never seen.
    `predict_distribution` returns a `~skprior.distributions.CategoricalEnsemble`.

    Parameters
    ----------
    encoder : str or path, default="lstm"
        "lstm" learns from X alone. The name or the folder of a Hugging Face model adds what that
        encoder makes of the texts. It is not trained further, and is stored with the estimator.
    hierarchical : bool, default=True
        Also attend over the known prompts. `predict_prompt_uncertainty` needs it.
    off_topic_rate : float, default=0.5
        The share of off-topic responses that the probabilities assume, whatever y's share was.
        Changing it needs no new fit.
    n_members : int, default=5
        Number of networks.
    hidden_layer_sizes : sequence of int or "auto", default="auto"
        Units in each hidden layer after the attention. "auto" is (64,).
    dropout : float, default=0.2
        Share of the recurrent network's inputs and outputs dropped in each training step.
    learning_rate : float or "auto", default="auto"
        The optimiser's peak rate, which falls to zero. "auto" is 0.01.
    weight_decay : float, default=0.2
        Decay of the hidden layers' weights, as in AdamW.
    batch_size : int or "auto", default="auto"
        Pairs in each step. "auto" grows slowly with their number.
    max_epochs : int or "auto", default="auto"
        "auto" spends a budget of steps that grows slowly with the number of pairs.
    early_stopping : bool, default=True
        Hold rows out, to pick the best epoch and calibrate. False calibrates only on ``X_val``.
    validation_fraction : float or "auto", default="auto"
        Share of the rows that each network holds out. "auto" is an eighth for most data.
    ood_guard : bool, default=True
        Mix in a fixed prior: wholly for a response that has no usable words or only repeats the
        prompt, mostly for an unknown language, and a little for a new prompt.
    ood_weight : float or "auto", default="auto"
        Weight of the loss on ``X_ood``. "auto" is 1.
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
    history_ : skorch.History
        Losses, and what callbacks recorded, by epoch.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (2,)
        Only if X had column names.

    Examples
    --------
    >>> from skprior import RelevanceAttentionClassifier
    >>> from skprior.datasets import make_prompt_responses
    >>> X = make_prompt_responses(200, random_state=0)
    >>> model = RelevanceAttentionClassifier(n_members=2, max_epochs=4, random_state=0).fit(X)
    >>> prompt = "What do you like to cook?"
    >>> model.predict([(prompt, "Mostly soup and rice."), (prompt, "I take the bus or a train.")])
    array([1, 0])
    >>> model.predict_proba([(prompt, ""), (prompt, prompt)])
    array([[0.5, 0.5],
           [0.5, 0.5]])
    """

    def predict_prompt_uncertainty(self, prompts: ArrayLike) -> Bunch:
        """Say how unlike the known prompts each prompt is, before it has any response.

        These are the entropies of the members' attention over the 32 nearest known prompts
        (eq. 8.30 to 8.32). The attention that goes to none of them is mixed in as the prior.

        Parameters
        ----------
        prompts : array-like of str, of shape (n_prompts,)

        Returns
        -------
        sklearn.utils.Bunch
            Arrays ``total``, ``data`` and ``knowledge`` in nats, of shape (n_prompts,). ``data``
            is high for a prompt between known ones, and ``knowledge`` for one far from them all.
        """
        check_is_fitted(self)
        if not (n_known := self._network.design.reader.n_prompts):
            raise ValueError("predict_prompt_uncertainty needs a fit with hierarchical=True.")
        prompts = read_prompts(prompts)
        blocks = pairs_by_block(np.column_stack([prompts, np.full_like(prompts, "")]))
        attention = np.concatenate(
            [self._network.on_prompts(self._evidence(pairs)[0]) for pairs in blocks]
        )
        on_known, on_none = attention[..., :-1], np.exp(attention[..., -1]).mean(axis=1)
        return CategoricalEnsemble(on_known[..., : max(n_known, 2)], on_none).uncertainty()

    def attention(self, X: ArrayLike) -> list[Bunch]:
        """Say how much each word of each response was attended to, on average over the members.

        `skprior.plotting.AttentionDisplay` draws it.

        Parameters
        ----------
        X : data frame or list of pairs, of shape (n_rows, 2)

        Returns
        -------
        list of sklearn.utils.Bunch
            For each row its ``prompt``, the response's ``words`` as they were written, and an
            array of their ``weights``, which sum to 1 unless there are no words.
        """
        cells = self._read(X)
        blocks = (self._network.on_words(self._evidence(own)[0]) for own in pairs_by_block(cells))
        weights = (own for block in blocks for own in block.split())
        return [
            Bunch(prompt=prompt, words=(words := WORD.findall(text)), weights=own[: len(words)])
            for (prompt, text), own in zip(cells, weights, strict=True)
        ]

    def _relevance(self, X: Any) -> NDArray[np.float64]:
        return self.predict_proba(X)[:, 1]

    def _blocks(self, X: ArrayLike) -> Blocks:
        cells = self._read(X)
        self._check_off_topic_rate()
        return Blocks(len(cells), map(self._predict, pairs_by_block(cells)))

    def _predict(self, pairs: Pairs) -> CategoricalEnsemble:
        evidence, meanings = self._evidence(pairs)
        return self._judge(pairs, meanings, self._network.outputs(Batch(evidence)))

    @torch.inference_mode()
    def _judge(
        self, pairs: Pairs, meanings: Meanings | None, outputs: Tensor
    ) -> CategoricalEnsemble:
        even = self._network.distribution(outputs)
        # Training weighs the classes equally, so Bayes' rule needs only the assumed shares.
        logits = even.logits + np.log([self.off_topic_rate, 1 - self.off_topic_rate])
        if self._guard is None:
            return CategoricalEnsemble(logits)

        doubts = [self._guard.weight(pairs, meanings), self._weight_for_new_prompts(pairs)]
        if self._saw_outliers:
            doubts.append(joined_weight(np.zeros(1), outlier_likeness(outputs, len(outputs))))
        return CategoricalEnsemble(logits, 1 - np.prod(np.subtract(1, doubts), axis=0))

    def _weight_for_new_prompts(self, pairs: Pairs) -> NDArray[np.float64]:
        """As if one more known prompt had been unlike the rest, if training tried new ones at all.

        The prior has even odds, so it is scaled down where those would swamp the rarer class.
        """
        (prompts, prompt_of), n_known = pairs.distinct[0], len(self._memory.prompts)
        is_new = self._memory.place_of(pairs.texts, prompts)[prompt_of] == n_known
        rarer = min(self.off_topic_rate, 1 - self.off_topic_rate)
        return is_new * (2 * rarer / (n_known + 1) if self._met_new_prompts else _UNTRIED_WEIGHT)
