"""Hand-made figures, as a network's inputs."""

from dataclasses import dataclass
from typing import Self

import torch
from numpy.typing import NDArray
from torch import Tensor


@dataclass(frozen=True)
class FigureScale:
    """Standardises the figures, and holds each within the range that training met."""

    low: Tensor
    high: Tensor
    mean: Tensor
    spread: Tensor

    @classmethod
    def fit(cls, figures: NDArray, usual: NDArray | slice = slice(None)) -> Self:
        """The mean and the spread are those of the ``usual`` rows."""
        values = torch.from_numpy(figures)
        mean = values[usual].nanmean(0).nan_to_num()
        values = torch.where(values.isnan(), mean, values)
        # A figure that varies only among the other rows must not become huge.
        spread = values[usual].std(0).maximum(values.std(0) / 2) + 0.01
        return cls(values.amin(0), values.amax(0), mean, spread)

    def __call__(self, figures: Tensor) -> Tensor:
        return self.standardised(figures.clamp(self.low.to(figures), self.high.to(figures)))

    def standardised(self, figures: Tensor) -> Tensor:
        """However far out they are. A gap becomes the mean."""
        return ((figures - self.mean.to(figures)) / self.spread.to(figures)).nan_to_num()
