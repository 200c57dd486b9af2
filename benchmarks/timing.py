"""Synthetic rows to time models on, and the gauges of time and memory."""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

N_FEATURES = 9


def make_rows(n_rows: int, seed: int = 0, has_classes: bool = False) -> tuple[NDArray, NDArray]:
    """Friedman's first function, with noise that varies. Classes are five bands of it."""
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, N_FEATURES), dtype=np.float32)
    a, b, c, d, e, noise = X.T[:6]
    y = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e
    y += (0.5 + noise) * rng.standard_normal(n_rows, dtype=np.float32)
    return X, np.digitize(y, [10, 13, 16, 19]) if has_classes else y


def best_times(calls: Mapping[Any, Callable], rounds: int, repeats: int = 1) -> dict[Any, float]:
    """Each call's least time. They take turns, so that a busy spell slows them all."""
    best = dict.fromkeys(calls, np.inf)
    for _ in range(rounds):
        for label, call in calls.items():
            for _ in range(repeats):
                start = time.perf_counter()
                call()
                best[label] = min(best[label], time.perf_counter() - start)
    return best


def least_time(call: Callable, budget: float = 0.2) -> float:
    """Of as many calls as fit in ``budget`` seconds, and at least one."""
    least = np.inf
    while budget > 0:
        seconds = best_times({0: call}, rounds=1)[0]
        least, budget = min(least, seconds), budget - seconds
    return least


def in_new_process(function: Callable, *arguments: Any) -> Any:
    """A process's peak memory never falls, so each measurement needs its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as process:
        return process.submit(function, *arguments).result()


def peak_bytes() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
