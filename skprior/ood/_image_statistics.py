"""A few numbers for each image, in whose terms it is familiar or not.

Pixel by pixel, any two images are far apart. These do not depend on where things are in the image,
and they grow as its pixels do.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from skprior.nn import ImageShape, channels_first
from skprior.preprocessing import RowFeatures
from skprior.preprocessing._scaler import compressed
from skprior.preprocessing._table import block_positions

_N_SCALES = 3
# In the pixels' standard deviations. The brightest pixel, for one, may never vary.
_LEAST_SPREAD = 0.02
_DEVIATIONS_PER_SPREAD = 2.0


@dataclass(frozen=True)
class ImageView:
    """Takes pixels to statistics that are scaled as a table's features are."""

    image_shape: ImageShape
    centre: Tensor
    spread: Tensor

    @classmethod
    def fit(cls, rows: RowFeatures, image_shape: ImageShape) -> tuple[ImageView, Tensor]:
        """And the view of ``rows``."""
        positions = np.arange(len(rows))
        blocks = (rows[positions[own]] for own in block_positions(*rows.shape))
        statistics = torch.cat([_statistics(block, image_shape) for block in blocks])
        centre = statistics.median(0).values
        deviation = (statistics - centre).abs().kthvalue(math.ceil(0.8 * len(rows)), 0).values
        view = cls(image_shape, centre, _DEVIATIONS_PER_SPREAD * (deviation + _LEAST_SPREAD))
        return view, view._scaled(statistics)

    def __call__(self, pixels: Tensor) -> Tensor:
        return self._scaled(_statistics(pixels, self.image_shape))

    def _scaled(self, statistics: Tensor) -> Tensor:
        return compressed((statistics - self.centre) / self.spread)


def _statistics(features: Tensor, image_shape: ImageShape) -> Tensor:
    """For each channel: its level and range, and its contrast and roughness at several scales."""
    images = channels_first(features, image_shape).contiguous()
    pixels = images.flatten(2)
    statistics = [pixels.mean(2), pixels.amin(2), pixels.amax(2)]
    for _ in range(_N_SCALES):
        statistics.append(images.flatten(2).std(2, correction=0))
        for axis in (2, 3):
            steps = images.diff(dim=axis, prepend=images.narrow(axis, 0, 1)).flatten(2)
            statistics += [steps.abs().mean(2), steps.square().mean(2).sqrt()]
        images = functional.avg_pool2d(images, 2, ceil_mode=True)
    return torch.cat(statistics, dim=1)
