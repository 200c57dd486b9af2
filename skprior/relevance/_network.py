"""The members' readers as a stem, and the network that they feed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from skorch import NeuralNet
from skorch.callbacks import Callback
from torch import Tensor

from skprior.nn import MLP, MLPShape, Network
from skprior.nn._figures import FigureScale
from skprior.nn._network import rebuilt
from skprior.nn._stem import BaseStem
from skprior.nn.heads import CategoricalHead
from skprior.preprocessing._ragged import Ragged
from skprior.relevance._evidence import Evidence
from skprior.relevance._reader import Batch, Reader, ReaderShape, Reading


class Readers(BaseStem):
    """In training a row's one feature is its position in the evidence that is lent to this.

    Steps read the ``fresh`` evidence, which is drawn again each epoch. Members are judged on the
    ``fixed``, so that epochs can be compared.
    """

    fresh: Evidence
    fixed: Evidence
    draw: Callable[[], Evidence]

    def __init__(self, readers: list[Reader], scale: FigureScale) -> None:
        super().__init__(readers, n_inputs=1)
        self.scale, self.n_outputs = scale, readers[0].n_outputs + len(scale.mean)

    def forward(self, rows: Tensor) -> Tensor:
        evidence = self.fresh if self.training else self.fixed
        batches = (Batch(evidence[own], rows.device) for own in rows.squeeze(2).cpu().numpy())
        return torch.stack([self.read(*own).features for own in enumerate(batches)])

    def read(self, member: int, batch: Batch) -> Reading:
        reading = self.members[member](batch)
        return reading._replace(
            features=torch.cat([reading.features, self.scale(batch.figures)], 1)
        )


class FreshMismatches(Callback):
    """Has `Readers` draw its evidence again."""

    def on_epoch_begin(self, net: NeuralNet, **kwargs: Any) -> None:
        net.module_.stem.fresh = net.module_.stem.draw()


@dataclass(frozen=True)
class Design:
    """All that building the network needs."""

    n_members: int
    hidden_layer_sizes: tuple[int, ...]
    reader: ReaderShape
    scale: FigureScale

    def build(self, generator: torch.Generator, dropout: float = 0.0) -> tuple[Network, Readers]:
        readers = [Reader(self.reader, dropout, generator) for _ in range(self.n_members)]
        stem = Readers(readers, self.scale)
        shape = MLPShape(self.n_members, stem.n_outputs, self.hidden_layer_sizes, 0, 0, 0)
        head = CategoricalHead(torch.full((2,), 0.5, dtype=torch.float32))
        return Network(MLP(shape, generator), head, generator, stem), stem


@dataclass(frozen=True)
class TrainedNetwork:
    """A design, and its `Network.all_arrays`."""

    design: Design
    arrays: tuple[NDArray, ...]

    @cached_property
    def _built(self) -> tuple[Network, Readers]:
        return rebuilt(self.design.build, self.arrays)

    @torch.inference_mode()
    def read(self, batch: Batch) -> list[Reading]:
        """Each member's reading."""
        return [self._built[1].read(member, batch) for member in range(self.design.n_members)]

    @torch.inference_mode()
    def outputs(self, batch: Batch) -> Tensor:
        """Of shape (n_members, n_rows, 3)."""
        features = torch.stack([own.features for own in self.read(batch)])
        return self._built[0].after_stem(features)

    def distribution(self, outputs: Tensor) -> Any:
        """Calibrated for classes that are equally common."""
        return self._built[0].distribution(outputs)

    def on_words(self, evidence: Evidence) -> Ragged:
        """The members' mean attention over each row's response."""
        weights = torch.stack([own.on_words for own in self.read(Batch(evidence))]).double()
        return Ragged(weights.mean(0).numpy(), evidence.response_matches.lengths)

    def on_prompts(self, evidence: Evidence) -> NDArray[np.float64]:
        """Log attention, of shape (n_rows, n_members, n_neighbours + 1)."""
        readings = self.read(Batch(evidence))
        return np.stack([np.asarray(own.log_on_prompts, np.float64) for own in readings], axis=1)
