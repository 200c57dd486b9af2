"""Synthetic outliers for images.

A table's samplers make images that are too easy for a CNN to tell. Most of these keep the look of
real images close up, and break it on a larger scale.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from skprior.nn import ImageShape, channels_first
from skprior.preprocessing import RowFeatures

_MOST_DRAWS = 2**15
_DRAWS_PER_IMAGE = 4
_MOST_CELLS = 2**25


def usual_image_count(features: RowFeatures) -> int:
    """How many to make."""
    return min(_MOST_DRAWS, _DRAWS_PER_IMAGE * len(features), features.affordable(_MOST_CELLS))


def corrupted_images(
    features: RowFeatures, image_shape: ImageShape, n_draws: int, rng: np.random.Generator
) -> Tensor:
    """About ``n_draws`` real images, each spoiled in one of several ways."""
    corruptions = (_shuffle_tiles, _warp, _zoom, _overlay, _blur, _add_noise)
    n_each, draws = -(-n_draws // (4 * len(corruptions))), []
    for corrupt in 4 * corruptions:  # some draw one setting for all the images of a call
        images = features[rng.integers(len(features), size=n_each)]
        draws.append(
            corrupt(channels_first(images, image_shape), rng).permute(0, 2, 3, 1).flatten(1)
        )
    return torch.cat(draws)


def _shuffle_tiles(images: Tensor, rng: np.random.Generator) -> Tensor:
    """Each tile of a grid comes from a random place in the image."""
    n_tiles = int(rng.integers(2, 6))
    offsets = _uniform(rng, -0.7, 0.7, len(images), 2, n_tiles, n_tiles)
    return _displace(images, functional.interpolate(offsets, images.shape[2:]), "nearest")


def _warp(images: Tensor, rng: np.random.Generator) -> Tensor:
    """A strong, smooth distortion."""
    offsets = _uniform(rng, -0.6, 0.6, len(images), 2, 6, 6)
    smooth = functional.interpolate(offsets, images.shape[2:], mode="bicubic")
    return _displace(images, smooth, "bilinear")


def _zoom(images: Tensor, rng: np.random.Generator) -> Tensor:
    """Turned, and shrunk among its own reflections."""
    angle, scale = _uniform(rng, 0, 2 * np.pi, len(images)), _uniform(rng, 1, 1.8, len(images))
    cos, sin, shift = scale * angle.cos(), scale * angle.sin(), _uniform(rng, -1, 1, 2, len(images))
    affine = torch.stack([cos, -sin, shift[0], sin, cos, shift[1]], dim=1).view(-1, 2, 3)
    grid = functional.affine_grid(affine, list(images.shape), align_corners=False)
    return functional.grid_sample(images, grid, "bilinear", "reflection", align_corners=False)


def _overlay(images: Tensor, rng: np.random.Generator) -> Tensor:
    """With another image, turned by a right angle."""
    other = functional.interpolate(images.roll(1, 0).rot90(1, (2, 3)), images.shape[2:])
    return torch.maximum(images, other) if rng.random() < 0.5 else (images + other) / 2


def _blur(images: Tensor, rng: np.random.Generator) -> Tensor:
    """Down to a few pixels and back, at the same contrast."""
    coarse = functional.adaptive_avg_pool2d(images, int(rng.integers(3, 7)))
    blurred = functional.interpolate(coarse, images.shape[2:], mode="bilinear")
    low, high = images.amin((2, 3), keepdim=True), images.amax((2, 3), keepdim=True)
    return torch.minimum(low + (blurred - low) * _uniform(rng, 1, 3, len(images), 1, 1, 1), high)


def _add_noise(images: Tensor, rng: np.random.Generator) -> Tensor:
    size = _uniform(rng, 1, 3, len(images), 1, 1, 1)
    return images + size * _uniform(rng, -1, 1, *images.shape)


def _displace(images: Tensor, offsets: Tensor, mode: str) -> Tensor:
    """Read each pixel from ``offsets`` away, where 2 is the whole side."""
    identity = torch.eye(2, 3, dtype=images.dtype).expand(len(images), -1, -1)
    grid = functional.affine_grid(identity, list(images.shape), align_corners=False)
    grid = grid + offsets.permute(0, 2, 3, 1)
    return functional.grid_sample(images, grid, mode, "reflection", align_corners=False)


def _uniform(rng: np.random.Generator, low: float, high: float, *shape: int) -> Tensor:
    return torch.from_numpy(rng.uniform(low, high, shape)).float()
