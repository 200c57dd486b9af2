"""The members' readings of some words as a stem, and the network that they feed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from skprior._types import Positions
from skprior.confidence._lattice_rnn import LatticeRNN, Levels
from skprior.confidence._pieces import N_SYMBOLS, Pieces
from skprior.nn import MLP, MLPShape, Network
from skprior.nn._figures import FigureScale
from skprior.nn._layers import Dropout
from skprior.nn._network import rebuilt
from skprior.nn._recurrent import embedding, seeded
from skprior.nn._stem import BaseStem
from skprior.nn.heads import CategoricalHead
from skprior.preprocessing._keys import Keys, find
from skprior.preprocessing._row_features import sent

_WORD_VECTOR = 4
_STATE = 12
_LETTER_VECTOR = 8


@dataclass(frozen=True)
class Design:
    """All that building the network needs. ``words`` are those that have their own vector."""

    n_members: int
    hidden_layer_sizes: tuple[int, ...]
    scale: FigureScale
    words: Keys
    graphemes: bool
    share_right: float

    def build(self, generator: torch.Generator, dropout: float = 0.0) -> tuple[Network, "Readers"]:
        stem = Readers(self, [Reader(self, dropout, generator) for _ in range(self.n_members)])
        shape = MLPShape(self.n_members, stem.n_outputs, self.hidden_layer_sizes, 0, 0, 0)
        shares = torch.tensor([1 - self.share_right, self.share_right], dtype=torch.float32)
        backbone = MLP(shape, generator, dropout=dropout)
        return Network(backbone, CategoricalHead(shares), generator, stem), stem


class Batch:
    """The pieces that hold some words, as tensors."""

    def __init__(
        self, design: Design, pieces: Pieces, words: Positions, device: torch.device | str = "cpu"
    ) -> None:
        wanted = pieces.best[words]
        arcs = np.sort(pieces.arcs[np.unique(pieces.piece_of[wanted])].values)
        self.wanted = sent(np.searchsorted(arcs, wanted), device)
        self.figures = design.scale(sent(pieces.figures[arcs], device))
        self.words = sent(find(pieces.words[arcs], design.words), device)
        self.log_posteriors = sent(pieces.log_posteriors[arcs], device)
        self.levels = Levels.of(pieces.nodes[arcs], pieces.steps[arcs], device)
        self.symbols = sent(pieces.symbols[words], device).long()
        self.seconds = sent(pieces.seconds[words], device)


class Graphemes(nn.Module):
    """Attention over a word's letters, each with the one before it and its duration."""

    def __init__(self, generator: torch.Generator) -> None:
        super().__init__()
        self.letters = embedding(N_SYMBOLS, _LETTER_VECTOR, generator)
        self.hidden = seeded(nn.Linear, generator, 2 * _LETTER_VECTOR + 1, _LETTER_VECTOR)
        self.score = seeded(nn.Linear, generator, _LETTER_VECTOR, 1)

    def forward(self, symbols: Tensor, seconds: Tensor) -> Tensor:
        letters, lengths = self.letters(symbols), (seconds / 0.05).log1p().unsqueeze(2)
        before = nn.functional.pad(letters, (0, 0, 1, -1))
        hidden = self.hidden(torch.cat([letters, before, lengths], dim=2)).tanh()
        scores = self.score(hidden).masked_fill(symbols.unsqueeze(2) == 0, -1e4)
        return (scores.softmax(1) * hidden).sum(1)


class Reader(nn.Module):
    """One member's features for each word: its own figures, its context, and its letters."""

    def __init__(self, design: Design, dropout: float, generator: torch.Generator) -> None:
        super().__init__()
        n_inputs = len(design.scale.mean) + _WORD_VECTOR
        self.words = embedding(len(design.words) + 1, _WORD_VECTOR, generator)
        self.rnn = LatticeRNN(n_inputs, _STATE, generator)
        self.graphemes = Graphemes(generator) if design.graphemes else None
        self.dropout = Dropout(dropout, generator) if dropout else nn.Identity()
        self.n_outputs = n_inputs + 4 * _STATE + _LETTER_VECTOR * design.graphemes

    def forward(self, batch: Batch) -> Tensor:
        x = torch.cat([batch.figures, self.dropout(self.words(batch.words)[None])[0]], dim=1)
        learned = [self.rnn(x, batch.log_posteriors, batch.levels, batch.wanted)]
        if self.graphemes is not None:
            learned.append(self.graphemes(batch.symbols, batch.seconds))
        context = self.dropout(torch.cat(learned, dim=1)[None])[0]
        return torch.cat([x.index_select(0, batch.wanted), context], dim=1)


class Readers(BaseStem):
    """In training a row's one feature is its position among the words of the ``pieces`` lent."""

    pieces: Pieces

    def __init__(self, design: Design, readers: list[Reader]) -> None:
        super().__init__(readers, n_inputs=1)
        self.design, self.n_outputs = design, readers[0].n_outputs

    def forward(self, rows: Tensor) -> Tensor:
        by_member = zip(self.members, rows.squeeze(2).cpu().numpy(), strict=True)
        return torch.stack(
            [read(Batch(self.design, self.pieces, words, rows.device)) for read, words in by_member]
        )


@dataclass(frozen=True)
class TrainedNetwork:
    """A design, and its `Network.all_arrays`."""

    design: Design
    arrays: tuple[NDArray, ...]

    @cached_property
    def _built(self) -> tuple[Network, Readers]:
        return rebuilt(self.design.build, self.arrays)

    @torch.inference_mode()
    def logits(self, pieces: Pieces) -> NDArray[np.float64]:
        """Calibrated, and of shape (n_words, n_members, 2)."""
        (network, stem), batch = (
            self._built,
            Batch(self.design, pieces, np.arange(len(pieces.best))),
        )
        outputs = network.after_stem(torch.stack([read(batch) for read in stem.members]))
        return network.distribution(outputs).logits  # type: ignore[attr-defined]
