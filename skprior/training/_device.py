"""Where training runs."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

# A process can record only one CUDA graph at a time, and other threads' work can spoil it.
_CUDA_LOCK = threading.RLock()


def resolve_device(device: str | torch.device) -> torch.device:
    """CUDA for "auto" where there is one. A device that is named must exist."""
    if device == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        probe = torch.empty(1, device=device)
        probe.cpu()  # which fails for "meta", a device that holds no numbers
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        raise ValueError(
            f"device must be 'auto' or a torch device that this machine has; got {device!r}."
        ) from error
    return probe.device


@contextmanager
def training_on(device: torch.device) -> Iterator[None]:
    """Make a CUDA ``device`` the current one, for one fit at a time."""
    if device.type != "cuda":
        yield
        return
    with _CUDA_LOCK, torch.cuda.device(device):
        yield
