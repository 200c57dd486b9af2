"""One member's reading of a pair: the attention models of thesis 8.3, given matches too."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from skprior.nn._layers import Dropout
from skprior.nn._recurrent import BiLSTM, LengthBatches, embedding, seeded
from skprior.preprocessing._ragged import Ragged
from skprior.preprocessing._row_features import sent
from skprior.relevance._evidence import Evidence, Vocabulary

_EMBEDDING = 16
_STATE = 16
_ATTENTION = 16
_SEARCH = 8
# Attention over words starts by favouring the rare ones that match, this much.
_SALIENCE = 0.7
# Attention over prompts starts by following their likeness, this sharply.
_SHARPNESS = 10.0


@dataclass(frozen=True)
class ReaderShape:
    """``n_prompts`` is 0 if there is no attention over the known prompts."""

    n_words: int
    n_prompts: int
    n_matches: int
    n_likenesses: int
    n_supports: int

    @classmethod
    def of(cls, vocabulary: Vocabulary, evidence: Evidence, hierarchical: bool) -> Self:
        n_prompts = len(vocabulary.prompts) if hierarchical else 0
        measured = evidence.prompt_matches.values, evidence.likeness, evidence.support
        return cls(len(vocabulary.words), n_prompts, *(own.shape[-1] for own in measured))


class Layout(NamedTuple):
    """One side of some rows: for each word of each row, its row and where its state lies."""

    rows: Tensor
    states: Tensor
    matches: Tensor


class Batch:
    """`Evidence` as tensors, laid out once for all the members that read it."""

    def __init__(self, evidence: Evidence, device: torch.device | str = "cpu") -> None:
        def send(values: NDArray) -> Tensor:
            return sent(np.ascontiguousarray(values), device)

        def lay_out(side: int, matches: Ragged) -> Layout:
            states = words.places(evidence.texts[:, side])
            return Layout(*map(send, (matches.owners, states, matches.values)))

        words, prompts = evidence.words, evidence.texts[:, 0]
        self.words, self.rarity = send(words.values), send(evidence.rarity.values)
        self.by_length = LengthBatches.of(words.lengths, device)
        self.first_words = send(words.starts[prompts])
        self.last_words = send((words.starts + words.lengths - 1)[prompts])
        self.sides = lay_out(0, evidence.prompt_matches), lay_out(1, evidence.response_matches)
        self.figures, self.neighbours = send(evidence.figures), send(evidence.neighbours)
        self.likeness, self.support = send(evidence.likeness), send(evidence.support)


class Reading(NamedTuple):
    """Features for the classifier, and the attention that led to them."""

    features: Tensor
    on_words: Tensor
    log_on_prompts: Tensor | None


class Reader(nn.Module):
    """Encodes each distinct text once, and then attends over each row's prompt and response."""

    def __init__(self, shape: ReaderShape, dropout: float, generator: torch.Generator) -> None:
        super().__init__()
        self.embedding = embedding(shape.n_words + 1, _EMBEDDING, generator)
        self.lstm = BiLSTM(_EMBEDDING + 1, _STATE, generator)
        self.dropout = Dropout(dropout, generator) if dropout else nn.Identity()
        self.search = PromptAttention(shape, generator) if shape.n_prompts else None
        n_prompt = 2 * _STATE + (_SEARCH if self.search else 0)
        self.sides = nn.ModuleList(
            WordAttention(n_prompt, shape.n_matches, generator) for _ in range(2)
        )
        self.n_outputs = 2 * _ATTENTION + (shape.n_supports + 1 if self.search else 0)

    def forward(self, batch: Batch) -> Reading:
        rarity = batch.rarity.unsqueeze(1)
        words = self.dropout(self.embedding(batch.words)[None])[0]
        states = self.lstm(torch.cat([words, rarity], dim=1), batch.by_length)
        # Eq. 8.20: where each direction ends.
        ends = states[batch.last_words, :_STATE], states[batch.first_words, _STATE:]
        prompt, features, log_on_prompts = torch.cat(ends, dim=1), [], None
        if self.search is not None:
            log_on_prompts, recalled, support = self.search(prompt, batch)
            prompt = torch.cat([prompt, recalled], dim=1)
            features.append(support)
        prompt = self.dropout(prompt[None])[0]
        states = torch.cat([self.dropout(states[None])[0], rarity], dim=1)
        (asked, _), (said, on_words) = (
            attend(prompt, states, layout)
            for attend, layout in zip(self.sides, batch.sides, strict=True)
        )
        return Reading(torch.cat([*features, asked, said], dim=1), on_words, log_on_prompts)


class WordAttention(nn.Module):
    """Eq. 8.22 to 8.24, with terms for how well the other text matches each word."""

    def __init__(self, n_prompt: int, n_matches: int, generator: torch.Generator) -> None:
        super().__init__()
        self.of_prompt = seeded(nn.Linear, generator, n_prompt, _ATTENTION, bias=False)
        self.of_state = seeded(nn.Linear, generator, 2 * _STATE + 1, _ATTENTION)
        self.of_matches = seeded(nn.Linear, generator, 2 * n_matches, _ATTENTION, bias=False)
        self.score = seeded(nn.Linear, generator, _ATTENTION, 1, bias=False)
        self.salience = nn.Parameter(torch.full((n_matches, 1), _SALIENCE, dtype=torch.float32))

    def forward(self, prompt: Tensor, states: Tensor, layout: Layout) -> tuple[Tensor, Tensor]:
        """Each row's summary, and each word's weight in it."""
        rows, rarity = layout.rows, states[:, -1:].detach().index_select(0, layout.states)
        rare_matches = 3 * rarity * layout.matches
        hidden = torch.tanh(
            self.of_prompt(prompt).index_select(0, rows)
            + self.of_state(states).index_select(0, layout.states)
            + self.of_matches(torch.cat([layout.matches, rare_matches], dim=1))
        )
        # Bounded, so that the softmax needs no maximum for each row.
        weights = (self.score(hidden) + rare_matches @ self.salience).clamp(-30, 30).exp()
        totals = weights.new_zeros(len(prompt), 1).index_add(0, rows, weights)
        weights = weights / totals.index_select(0, rows)
        summary = hidden.new_zeros(len(prompt), _ATTENTION).index_add(0, rows, weights * hidden)
        return summary, weights.squeeze(1)


class PromptAttention(nn.Module):
    """Eq. 8.27 and 8.28, over the nearest known prompts and then over "none of them"."""

    def __init__(self, shape: ReaderShape, generator: torch.Generator) -> None:
        super().__init__()
        self.known = embedding(shape.n_prompts + 1, _SEARCH, generator)
        self.query = seeded(nn.Linear, generator, 2 * _STATE, _SEARCH)
        self.sharpness = nn.Parameter(torch.ones(shape.n_likenesses, dtype=torch.float32))
        self.none = nn.Parameter(torch.tensor(0.5, dtype=torch.float32))

    def forward(self, prompt: Tensor, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """Log attention, the prompt that it makes, and the response's support for that."""
        known = self.known(batch.neighbours.clamp(min=0))
        scores = (known @ self.query(prompt).unsqueeze(2)).squeeze(2)
        scores = scores + _SHARPNESS * (batch.likeness @ self.sharpness - self.none)
        scores = scores.masked_fill(batch.neighbours < 0, -1e4)
        log_attention = nn.functional.pad(scores, (0, 1)).log_softmax(1)
        attention = log_attention.exp()
        recalled = (attention[:, None, :-1] @ known).squeeze(1)
        # The response's likelihood under the mixture. With no known prompt, its support is 0.
        support = nn.functional.pad(batch.support, (0, 0, 0, 1)) + log_attention.unsqueeze(2)
        return log_attention, recalled, torch.cat([support.logsumexp(1) / 3, attention[:, -1:]], 1)
