"""A recurrent network that predicts each word from those before it, and from the prompt."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from skprior._types import Positions
from skprior.nn import MLP, MLPShape, Network
from skprior.nn._layers import Dropout
from skprior.nn._network import rebuilt
from skprior.nn._recurrent import embedding, seeded
from skprior.nn._stem import BaseStem
from skprior.nn.heads import CategoricalHead
from skprior.preprocessing._ragged import Ragged

N_CONTEXT = 4
_EMBEDDING = 32
_STATE = 48
# Unit vectors would learn more slowly than the recurrent state beside them.
_TOPIC_GAIN = 3.0
_MOST_CELLS = 2**21


def contexts(words: Ragged, start: int) -> Positions:
    """The `N_CONTEXT` words before each word, with ``start`` for any before its text begins."""
    before = np.arange(len(words.values))[:, None] - np.arange(N_CONTEXT, 0, -1)
    is_real = before >= words.starts[words.owners, None]
    return np.where(is_real, words.values[before.clip(0)], start)


class Context(nn.Module):
    """Maps rows of `contexts`, each followed by its prompt's number, to a state and a topic."""

    topics: Tensor

    def __init__(
        self, n_words: int, topics: NDArray, dropout: float, generator: torch.Generator
    ) -> None:
        super().__init__()
        self.embedding = embedding(n_words + 1, _EMBEDDING, generator)
        self.lstm = seeded(nn.LSTM, generator, _EMBEDDING, _STATE, batch_first=True)
        self.dropout = Dropout(dropout, generator) if dropout else nn.Identity()
        self.register_buffer("topics", _TOPIC_GAIN * torch.tensor(topics))

    def state(self, contexts: Tensor) -> Tensor:
        return self.lstm(self.embedding(contexts))[0][:, -1]

    def forward(self, rows: Tensor) -> Tensor:
        both = self.state(rows[:, :-1]), self.topics[rows[:, -1]]
        return self.dropout(torch.cat(both, dim=1)[None])


class ContextStem(BaseStem):
    """The one member."""

    def __init__(self, context: Context) -> None:
        super().__init__([context], n_inputs=N_CONTEXT + 1)
        self.n_outputs = _STATE + context.topics.shape[1]

    def forward(self, rows: Tensor) -> Tensor:
        return self.members[0](rows[0])


def build(
    frequencies: NDArray, topics: NDArray, generator: torch.Generator, dropout: float = 0.0
) -> tuple[Network, Context]:
    """Its classes are the words, which have these ``frequencies``."""
    stem = ContextStem(context := Context(len(frequencies), topics, dropout, generator))
    backbone = MLP(MLPShape(1, stem.n_outputs, (), 0, 0, 0), generator)
    return Network(backbone, CategoricalHead(torch.tensor(frequencies)), generator, stem), context


@dataclass(frozen=True)
class LanguageModel:
    """The arguments of `build`, and the trained `Network.all_arrays`."""

    frequencies: NDArray[np.float32]
    topics: NDArray[np.float32]
    arrays: tuple[NDArray, ...]

    @cached_property
    def _built(self) -> tuple[Network, Context]:
        return rebuilt(partial(build, self.frequencies, self.topics), self.arrays)

    def _log_proba(self, features: Tensor) -> Tensor:
        network = self._built[0]
        return network.head(network.after_stem(features[None].double()), network.widening)[0]

    @cached_property
    def _gains(self) -> Tensor:
        """What each prompt adds to each word's logit, up to a constant."""
        topics = nn.functional.pad(self._built[1].topics, (_STATE, 0, 0, 1))
        log_proba = self._log_proba(topics)
        return (log_proba[:-1] - log_proba[-1]).T

    @torch.inference_mode()
    def log_likelihoods(self, words: Ragged) -> NDArray[np.float64]:
        """Of each text under each prompt.

        The prompt only adds to the logits. So the network runs once for all the prompts, and one
        product of matrices normalises every word's probabilities under each.
        """
        before = torch.from_numpy(contexts(words, start=len(self.frequencies)))
        columns = before, torch.from_numpy(words.values), torch.from_numpy(words.owners)
        gains, factors = self._gains, self._gains.exp()
        totals = gains.new_zeros(len(words), len(self.topics))
        size = 1 + _MOST_CELLS // max(gains.shape)
        for context, word, owner in zip(*(own.split(size) for own in columns), strict=True):
            states = nn.functional.pad(self._built[1].state(context), (0, self.topics.shape[1]))
            log_proba = self._log_proba(states)
            logits = log_proba.gather(1, word[:, None]) + gains[word]
            totals.index_add_(0, owner, logits - (log_proba.exp() @ factors).log())
        return totals.numpy()
