"""Random shifts and flips of the images in a batch."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from skprior.nn import ImageShape
from skprior.preprocessing._row_features import sent

AUGMENTATIONS = ("shift", "flip")
_SHIFT_SHARE = 1 / 12


@dataclass(frozen=True)
class Augmentation:
    """A shift repeats the edge into the gap that it leaves. A flip swaps left and right."""

    image_shape: ImageShape
    shifts: bool
    flips: bool

    @classmethod
    def of(cls, names: Sequence[str], image_shape: ImageShape | None) -> Augmentation | None:
        """None if there is nothing to do."""
        if not names or image_shape is None:
            return None
        return cls(image_shape, "shift" in names, "flip" in names)

    def __call__(self, features: Tensor, rng: np.random.Generator) -> Tensor:
        """For pixels along the last axis. Each image is changed in its own way."""
        height, width, n_channels = self.image_shape
        pixels = features.reshape(-1, height * width, n_channels)

        def sources(side: int) -> np.ndarray:
            reach = max(1, round(side * _SHIFT_SHARE)) * self.shifts
            shifts = rng.integers(-reach, reach + 1, (len(pixels), 1))
            return (np.arange(side) + shifts).clip(0, side - 1)

        rows, columns = sources(height), sources(width)
        if self.flips:
            columns = np.where(rng.random((len(pixels), 1)) < 0.5, columns, columns[:, ::-1])
        places = (width * rows[:, :, None] + columns[:, None]).reshape(len(pixels), -1, 1)
        return pixels.take_along_dim(sent(places, features.device), dim=1).view(features.shape)
