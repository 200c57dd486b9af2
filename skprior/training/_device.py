"""Where training runs, and the global state that it must sometimes borrow."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
import torch
from threadpoolctl import ThreadpoolController

# A process has one global generator. It can also record only one CUDA graph at a time, and other
# threads' work can spoil that.
_LOCK = threading.RLock()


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
    with _LOCK, torch.cuda.device(device):
        cudnn = torch.backends.cudnn
        before = cudnn.deterministic, cudnn.benchmark
        cudnn.deterministic, cudnn.benchmark = True, False  # so that one seed gives one CNN
        try:
            yield
        finally:
            cudnn.deterministic, cudnn.benchmark = before


def torch_generator(rng: np.random.Generator) -> torch.Generator:
    """One that follows from the next draw of ``rng``."""
    return torch.Generator().manual_seed(int(rng.integers(2**63)))


@contextmanager
def borrowed_randomness(
    generator: torch.Generator, device: torch.device, if_needed: bool
) -> Iterator[None]:
    """Seed torch's global generators, which users' modules draw on, and then put them back."""
    if not if_needed:
        yield
        return
    seed, on_cuda = int(torch.randint(2**62, (), generator=generator)), device.type == "cuda"
    with _LOCK, training_on(device), torch.random.fork_rng([device] if on_cuda else []):
        torch.default_generator.manual_seed(seed)
        if on_cuda:
            torch.cuda.manual_seed(seed)
        yield


@contextmanager
def scipy_on_one_thread() -> Iterator[None]:
    """Between an optimiser's steps, its idle threads spin on the cores, and halve torch's speed."""
    with _LOCK, _thread_pools().select(prefix="libscipy_openblas").limit(limits=1):
        yield


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
