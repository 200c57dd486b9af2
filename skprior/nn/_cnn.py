"""A small VGG-style network."""

import math

import torch
from torch import Tensor, nn

# Height, width and channels.
ImageShape = tuple[int, ...]

_FIRST_CHANNELS = 16
_MOST_CHANNELS = 128
_FEWEST_STAGES = 2
# Stages are added until neither side is longer than this.
_LAST_SIDE = 4


def channels_first(pixels: Tensor, image_shape: ImageShape) -> Tensor:
    """Rows of pixels as ``(n_rows, channels, height, width)``, with the channels last in memory."""
    return pixels.contiguous().unflatten(1, image_shape).permute(0, 3, 1, 2)


def make_cnn(image_shape: ImageShape, generator: torch.Generator) -> nn.Module:
    """Each stage halves the sides and doubles the channels. It gives flat features."""
    *sides, n_in = image_shape
    n_stages = max(_FEWEST_STAGES, math.ceil(math.log2(max(sides) / _LAST_SIDE)))
    cnn = nn.Sequential()
    for stage in range(n_stages):
        n_out = min(_FIRST_CHANNELS * 2**stage, _MOST_CHANNELS)
        # Pooling first leaves the normalisation and the activation a quarter of the work.
        cnn.extend([_convolution(n_in, n_out, generator), nn.MaxPool2d(2, ceil_mode=True)])
        cnn.extend([nn.BatchNorm2d(n_out), nn.ReLU(inplace=True)])
        n_in = n_out
    cnn.extend([_convolution(n_in, n_in, generator), nn.BatchNorm2d(n_in), nn.ReLU(inplace=True)])
    return cnn.append(nn.Flatten()).float()


def _convolution(n_in: int, n_out: int, generator: torch.Generator) -> nn.Module:
    layer = nn.Conv2d(n_in, n_out, 3, padding=1, bias=False, device="meta")  # which draws nothing
    weight = torch.empty(layer.weight.shape, dtype=torch.float32)
    layer.weight = nn.Parameter(nn.init.kaiming_uniform_(weight, generator=generator))
    return layer
