"""Where training runs."""

import torch


def resolve_device(device: str | torch.device) -> torch.device:
    """CUDA for "auto" where there is one. A device that is named must exist."""
    if device == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=device).device
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        raise ValueError(
            f"device must be 'auto' or a torch device that this machine has; got {device!r}."
        ) from error
