"""How long each model takes on synthetic rows, and how time and memory grow."""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from benchmarks import peers
from benchmarks.journal import Figures
from benchmarks.quality import our_classifiers, our_regressors
from skprior import DeepEnsembleRegressor

_N_FEATURES = 9
_TRAINING_ROWS = 4096


def same_work(n_epochs: int) -> Figures:
    """Ten members of 2 x 64 units, on batches of 128 rows."""
    X, y = _make_rows(_TRAINING_ROWS)
    ours = DeepEnsembleRegressor(
        n_members=10,
        hidden_layer_sizes=(64, 64),
        batch_size=128,
        max_epochs=n_epochs,
        feature_embedding=None,
        n_components=1,
        ood_guard=False,
        early_stopping=False,
        random_state=0,
    )
    work = {"n_members": 10, "width": 64, "batch_size": 128, "n_epochs": n_epochs}
    calls = {
        "ensemble": partial(ours.fit, X, y),
        "skorch loop": partial(peers.skorch_loop, X, y, **work),
        "MLPRegressor loop": partial(peers.mlp_loop, X, y, **work),
    }
    return {label: {"fit": seconds} for label, seconds in _best_times(calls, rounds=3).items()}


def prediction(n_rows: int) -> Figures:
    """``predict_uncertainty`` and its like, on many float32 rows and on one."""
    models = _our_models() | {"NGBoost": peers.NGBoost(), "CatBoost": peers.VirtualEnsemble()}
    for model in models.values():
        _fit(model, _TRAINING_ROWS)
    classifier = peers.VirtualEnsemble(has_classes=True)
    models["CatBoost classifier"] = classifier.fit(*_make_rows(_TRAINING_ROWS, has_classes=True))

    def times(X: NDArray, rounds: int, repeats: int) -> dict[str, float]:
        calls = {label: partial(model.predict_uncertainty, X) for label, model in models.items()}
        return _best_times(calls, rounds, repeats)

    X, _ = _make_rows(n_rows, seed=1)
    many, one = times(X, rounds=3, repeats=2), times(X[:1], rounds=5, repeats=20)
    return {label: {"many": many[label], "one": one[label]} for label in models}


def growth(n_rows: int) -> Figures:
    """The time to fit ten times ``n_rows`` over the time to fit them. Likewise to predict."""
    figures = {}
    for label, model in _our_models().items():
        fits = _best_times({n: partial(_fit, model, n) for n in (n_rows, 10 * n_rows)}, rounds=1)
        tables = {n: _make_rows(10 * n, seed=1)[0] for n in fits}
        calls = {n: partial(model.predict_uncertainty, X) for n, X in tables.items()}
        figures[label] = {
            name: times[10 * n_rows] / times[n_rows]
            for name, times in [("fit", fits), ("predict", _best_times(calls, rounds=3))]
        }
    return figures


def memory(n_rows: int) -> Figures:
    """Peak megabytes that ``predict_uncertainty`` takes beyond its input and output."""
    figures = {}
    for label, model in _our_models().items():
        # A process's peak never falls, so each model gets a new process.
        with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as process:
            extra = process.submit(_extra_bytes, _fit(model, _TRAINING_ROWS), n_rows).result()
        figures[label] = {"memory": extra / 1e6}
    return figures


def _our_models() -> dict[str, Any]:
    regressors, classifiers = our_regressors(), our_classifiers()
    return regressors | {"ensemble classifier": classifiers.pop("ensemble")} | classifiers


def _make_rows(n_rows: int, seed: int = 0, has_classes: bool = False) -> tuple[NDArray, NDArray]:
    """Friedman's first function, with noise that varies. Classes are five bands of it."""
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, _N_FEATURES), dtype=np.float32)
    a, b, c, d, e, noise = X.T[:6]
    y = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e
    y += (0.5 + noise) * rng.standard_normal(n_rows, dtype=np.float32)
    return X, np.digitize(y, [10, 13, 16, 19]) if has_classes else y


def _fit(model: Any, n_rows: int) -> Any:
    return model.fit(*_make_rows(n_rows, has_classes=isinstance(model, ClassifierMixin)))


def _best_times(calls: Mapping[Any, Callable], rounds: int, repeats: int = 1) -> dict[Any, float]:
    """Each call's least time. They take turns, so that a busy spell slows them all."""
    best = dict.fromkeys(calls, np.inf)
    for _ in range(rounds):
        for label, call in calls.items():
            for _ in range(repeats):
                start = time.perf_counter()
                call()
                best[label] = min(best[label], time.perf_counter() - start)
    return best


def _extra_bytes(model: Any, n_rows: int) -> int:
    X = np.random.default_rng(1).random((n_rows, _N_FEATURES), dtype=np.float32)
    before = _peak_bytes()
    answer = model.predict_uncertainty(X)
    return _peak_bytes() - before - sum(part.nbytes for part in answer.values())


def _peak_bytes() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
