"""The one path by which every network is trained: hold out, fit with skorch, stop, calibrate."""

from skprior.training._augmentation import AUGMENTATIONS, Augmentation
from skprior.training._batches import Rows
from skprior.training._device import (
    borrowed_randomness,
    resolve_device,
    scipy_on_one_thread,
    torch_generator,
)
from skprior.training._hold_out import Deal, Split
from skprior.training._objective import Objective
from skprior.training._train import Schedule, train

__all__ = [
    "AUGMENTATIONS",
    "Augmentation",
    "Deal",
    "Objective",
    "Rows",
    "Schedule",
    "Split",
    "borrowed_randomness",
    "resolve_device",
    "scipy_on_one_thread",
    "torch_generator",
    "train",
]
